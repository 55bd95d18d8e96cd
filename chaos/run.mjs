import { createHash } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Deployment } from '../test/support/deployment.mjs';
import { startReceiver } from '../test/support/receiver.mjs';
import { listen, until } from '../test/support/net.mjs';
import { startPostgres } from '../test/support/postgres.mjs';
import { agentsReportingTo } from './agents.mjs';
import { KINDS, playTask } from './clients.mjs';
import { FAULTS, REPLICA_TIMEOUT_SECONDS } from './faults.mjs';
import { startPeer } from './peer.mjs';

const UNSETTLED = `
  SELECT FROM sessions WHERE state NOT IN ('completed', 'failed', 'canceled') OR due_at IS NOT NULL
  UNION ALL SELECT FROM webhooks WHERE state = 'active'`;

/** The seed fixes the faults and each task's choices. How they interleave is up to the machine. */
function randomFrom(seed) {
  let count = 0;
  return () => createHash('sha256').update(`${seed}/${count++}`).digest().readUInt32BE() / 2 ** 32;
}

async function readSessions(deployment) {
  const sessions = await deployment.sql(`
    SELECT stream_id AS id, json_agg(json_build_object('type', type, 'at', extract(epoch FROM at) * 1000, 'data', payload::json) ORDER BY seq) AS events
    FROM journal GROUP BY stream_id`);
  return sessions.filter(({ events }) => events[0].type === 'session.accepted');
}

/** Plays at least `tasks` tasks and every kind of fault once. `plant` may damage the database before it is read. */
export async function runChaos({ tasks, clients, seed, plant, report = () => {} }) {
  const cleanUps = [];
  try {
    const cluster = await startPostgres({ fsync: true });
    cleanUps.push(cluster.remove);
    const attempts = {};
    const witness = await listen(async (request, response) => {
      const attempt = await json(request).catch(() => undefined);
      if (attempt) (attempts[attempt.key] ??= []).push(attempt.beganAt);
      response.end();
    });
    const peer = await startPeer();
    const refusals = randomFrom(`${seed}/receiver`);
    const receiver = await startReceiver(() => (refusals() < 0.02 ? 503 : 200));
    cleanUps.push(witness.close, peer.close, receiver.close);

    const deployment = await Deployment.create({
      cluster: cluster.url,
      env: {
        LEGATION_REPLICA_TIMEOUT_SECONDS: String(REPLICA_TIMEOUT_SECONDS),
        LEGATION_PARK_SECONDS: '1',
        LEGATION_WEBHOOK_ALLOW: '127.0.0.1',
        LEGATION_REQUESTS_PER_MINUTE: '1000000',
      },
      tenants: { acme: { peers: { peer: { cardUrl: peer.cardUrl } }, agents: agentsReportingTo(witness.url) } },
    });
    cleanUps.push(() => deployment.remove());
    await Promise.all([deployment.addReplica(), deployment.addReplica()]);
    const callers = await Promise.all(deployment.servers.map((server) => server.caller('mixed')));

    const told = [];
    const faults = [];
    let begun = 0;
    let halted = false;
    const goesOn = () => !halted && (begun < tasks || faults.length < Object.keys(FAULTS).length);
    const client = async () => {
      while (goesOn()) {
        const word = `task-${begun++}`;
        const random = randomFrom(`${seed}/${word}`);
        told.push(
          await playTask({
            word,
            kind: KINDS[Math.floor(random() * KINDS.length)],
            callers,
            random,
            webhookUrl: receiver.url,
          }),
        );
      }
    };
    const saboteur = async () => {
      const random = randomFrom(seed);
      for (let untried = []; goesOn();) {
        if (untried.length === 0) untried = Object.keys(FAULTS);
        const [name] = untried.splice(Math.floor(random() * untried.length), 1);
        await sleep(500 + random() * 1500);
        await FAULTS[name]({ replica: deployment.servers[Math.floor(random() * 3)], deployment, cluster, random });
        faults.push(name);
        report(`${told.length} tasks done; ${name}`);
      }
    };
    await Promise.all([saboteur().finally(() => (halted = true)), ...Array.from({ length: clients }, client)]);

    // Whatever is still open after this is reported by the checker.
    await until(async () => (await deployment.sql(UNSETTLED)).length === 0, 'all to settle', 70_000).catch(
      () => undefined,
    );
    await plant?.(deployment);
    const openedAtPeer = {};
    for (const word of peer.openedFor()) openedAtPeer[word] = (openedAtPeer[word] ?? 0) + 1;
    const delivered = {};
    for (const { path, headers, body } of receiver.tries.filter(({ status }) => status === 200))
      (delivered[path.slice(1)] ??= []).push({ id: headers['legation-delivery'], body });
    const errors = deployment.servers
      .flatMap(({ log }) => log.split('\n'))
      .filter((line) => /"level":"(error|fatal)"/.test(line));
    return {
      told,
      faults,
      attempts,
      openedAtPeer,
      delivered,
      errors,
      sessions: await readSessions(deployment),
      usage: (
        await deployment.server.request('GET', '/usage?tenant=acme', { token: deployment.env.LEGATION_ADMIN_TOKEN })
      ).body,
      verify: await deployment.cli(['verify']),
    };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
