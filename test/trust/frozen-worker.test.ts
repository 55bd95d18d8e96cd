import pg from 'pg';
import { expect, it, onTestFinished } from 'vitest';
import { outputOf } from '../support/caller.mjs';
import { trustSettings } from '../support/pki.mjs';
import { deployForTest, onPostgres } from '../support/suites.mjs';

const agents = {
  'acme/desk': async (run, { gate, hit }) => {
    await gate('once');
    const charge = () => {
      console.log('charging');
      return hit('charged');
    };
    return String(await run.step('charge', charge));
  },
};

const BLOCKED = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

onPostgres('a frozen worker', () => {
  it('does not wake to begin a step that was recorded elsewhere', async () => {
    const deployment = await deployForTest({
      env: { ...(await trustSettings('acme.test')), LEGATION_REPLICA_TIMEOUT_SECONDS: '3' },
      tenants: { acme: { agents: { desk: { kind: 'worker' } } } },
    });
    const frozen = await deployment.addWorker(agents);
    const caller = await deployment.server.caller('desk');
    const { id } = await caller.start('Go');
    await deployment.probe.reached('once');

    // The step's start cannot be committed until the worker is frozen, so the go-ahead waits in its socket.
    const blocker = new pg.Client(deployment.database.url);
    onTestFinished(() => blocker.end());
    await blocker.connect();
    await blocker.query('BEGIN');
    await blocker.query('SELECT FROM sessions FOR UPDATE');
    deployment.probe.open('once');
    await expect.poll(() => deployment.sql(BLOCKED)).not.toEqual([]);
    frozen.child.kill('SIGSTOP');
    await blocker.query('COMMIT');

    await deployment.addWorker(agents);
    expect(outputOf(await caller.settled(id))).toBe('1');
    frozen.child.kill('SIGCONT');
    await expect.poll(() => frozen.output.match(/"connected"/g)).toHaveLength(2);
    expect(frozen.output).not.toContain('charging');
  });
});
