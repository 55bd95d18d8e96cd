import pg from 'pg';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { collect, outputOf, stateOf, streamedText } from '../support/caller.mjs';
import { codeIn } from '../support/manual.mjs';
import { carriesPreparedStatements, PGBOUNCER, startPgBouncer } from '../support/pgbouncer.mjs';
import { query, startPostgres } from '../support/postgres.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { deployForTest, onOwnPostgres } from '../support/suites.mjs';

const POOL = 3;
const SETTINGS = `
  SELECT current_setting('enable_seqscan') AS scans, current_setting('jit') AS jit,
    current_setting('idle_in_transaction_session_timeout') AS idle`;

const agents = {
  desk: async (run, { gate }) => {
    await run.step('work', () => run.spend({ inputTokens: 1, outputTokens: 1, costUsd: 0.25 }));
    const { text } = await run.ask('Which?');
    await run.step('wait', () => gate(text));
    for (const chunk of [...text]) await run.emit(chunk, { id: 'letters', append: true });
    return text;
  },
};

let cluster;

/** Two replicas that start together on an empty database, and reach it through PgBouncer. */
async function deployBehind(ini: string, { listensDirectly }) {
  const deployment = await deployForTest({
    cluster: cluster.url,
    tenants: { acme: { agents } },
    env: {
      LEGATION_DATABASE_POOL: String(POOL),
      LEGATION_WEBHOOK_ALLOW: '127.0.0.1',
      LEGATION_REPLICA_TIMEOUT_SECONDS: '3',
    },
    start: false,
  });
  const { port, pathname } = new URL(deployment.database.url);
  const pooler = await startPgBouncer(ini.replace('port=5432', `port=${port} dbname=${pathname.slice(1)}`));
  onTestFinished(pooler.stop);
  deployment.env.DATABASE_URL = pooler.url;
  // PgBouncer does not know this role, so its connections do not come through the pool.
  if (listensDirectly)
    deployment.env.LEGATION_DATABASE_LISTEN_URL = deployment.database.url.replace('postgres@', 'listener@');
  await Promise.all([deployment.server.start(), deployment.addReplica()]);
  return deployment;
}

async function expectToServe(deployment) {
  const { servers, probe } = deployment;
  const [one, two] = await Promise.all(servers.map((server) => server.caller('desk')));
  const receiver = await startReceiver();
  onTestFinished(receiver.close);

  probe.open('many');
  const answered = async (_, index) => {
    const [first, second] = index % 2 ? [one, two] : [two, one];
    const { id } = await first.send('Go', {}, { taskPushNotificationConfig: { url: receiver.url } });
    return streamedText(await collect(second.sendStreaming('many', { taskId: id })), 'letters');
  };
  expect(await Promise.all(Array.from({ length: 20 }, answered))).toEqual(Array(20).fill('many'));
  await expect.poll(() => receiver.states().filter((state) => state === 'TASK_STATE_COMPLETED')).toHaveLength(20);

  const [moved, canceled] = await Promise.all([one.send('Go'), one.send('Go')]);
  await Promise.all([one.start('moved', { taskId: moved.id }), one.start('never', { taskId: canceled.id })]);
  await Promise.all([probe.reached('moved'), probe.reached('never')]);
  expect(stateOf(await two.cancel(canceled.id))).toBe('CANCELED');
  await servers[0].kill('SIGTERM');
  probe.open('moved');
  expect(outputOf(await two.settled(moved.id))).toBe('moved');

  const token = deployment.env.LEGATION_ADMIN_TOKEN;
  const { body: usage } = await servers[1].request('GET', '/usage?tenant=acme', { token });
  expect(usage.summary).toMatchObject({ total_tasks: 22, total_cost_usd: 5.5 });
  expect((await servers[1].operate('POST', '/verify')).problems).toEqual([]);
  expect(servers.flatMap(({ log }) => log.match(/.*"level":"(error|fatal)".*/g) ?? [])).toEqual([]);
}

onOwnPostgres('PgBouncer', () => {
  it.runIf(process.env.REQUIRE_POSTGRES)('is installed', () => expect(PGBOUNCER).toBeDefined());

  describe.skipIf(!PGBOUNCER)('in front of two replicas', () => {
    const manual = codeIn('backups.md', 'PgBouncer');
    beforeAll(async () => {
      cluster = await startPostgres();
      await query(cluster.url, 'CREATE ROLE listener LOGIN');
      return cluster.remove;
    });

    it('needs only enough connections in session mode', async () => {
      const ini = `[databases]\nlegation = host=127.0.0.1 port=5432 pool_size=${2 * (POOL + 2)}\n[pgbouncer]\npool_mode = session`;
      await expectToServe(await deployBehind(ini, { listensDirectly: false }));
    });

    it.runIf(PGBOUNCER && carriesPreparedStatements())('serves in transaction mode, from 1.21', async () => {
      const deployment = await deployBehind(`${manual}default_pool_size = 4`, { listensDirectly: true });
      await expect
        .poll(() => deployment.sql("SELECT FROM pg_stat_activity WHERE usename = 'listener'"))
        .toHaveLength(2);
      await expectToServe(deployment);
    });

    it("gives a connection Legation's own settings, by the manual's connect_query", async () => {
      const ini = manual
        .replace('port=5432', `port=${new URL(cluster.url).port} dbname=postgres`)
        .replace(/^max_prepared_statements.*/m, '');
      const pooler = await startPgBouncer(ini);
      onTestFinished(pooler.stop);

      const { dataSourceOptions } = await import('../../src/platform/database/data-source.js');
      const direct = new pg.Pool({ ...dataSourceOptions({ url: cluster.url }).extra, connectionString: cluster.url });
      const { rows } = await direct.query(SETTINGS).finally(() => direct.end());
      expect(await query(cluster.url, SETTINGS)).not.toEqual(rows);
      expect(await query(pooler.url, SETTINGS)).toEqual(rows);
    });
  });
});
