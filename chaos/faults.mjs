import { setTimeout as sleep } from 'node:timers/promises';

export const REPLICA_TIMEOUT_SECONDS = 3;

/** Each ends with everything running again. */
export const FAULTS = {
  async 'kill -9, and restart at once'({ replica }) {
    await replica.restart('SIGKILL');
  },
  async 'kill -9, and stay down'({ replica }) {
    await replica.kill('SIGKILL');
    await sleep((REPLICA_TIMEOUT_SECONDS + 2) * 1000);
    await replica.start();
  },
  async SIGSTOP({ replica, random }) {
    replica.process.child.kill('SIGSTOP');
    await sleep((REPLICA_TIMEOUT_SECONDS + 2 + random() * 2) * 1000);
    replica.process.child.kill('SIGCONT');
  },
  async SIGTERM({ replica }) {
    await replica.restart('SIGTERM');
  },
  async 'cut connections'({ deployment }) {
    for (let round = 0; round < 5; round++) {
      await deployment.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'legation%'",
      );
      await sleep(150);
    }
  },
  async 'restart Postgres'({ cluster, random }) {
    await cluster.halt(random() < 0.5 ? 'fast' : 'immediate');
    await sleep(random() * 2000);
    await cluster.start();
  },
};
