import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Caller, outputOf, stateOf } from '../support/caller.mjs';
import { Deployment } from '../support/deployment.mjs';
import { codeIn } from '../support/manual.mjs';
import { until } from '../support/net.mjs';
import { postgresBinaries, query, startPostgres } from '../support/postgres.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { CLI } from '../support/server.mjs';
import { onOwnPostgres } from '../support/suites.mjs';
import { pagersOf, readOn } from './cursors.mjs';

const agents = {
  quick: async (run) => {
    await run.step('work', () => run.spend({ inputTokens: 1, outputTokens: 1, costUsd: 0.25 }));
    return run.input.text;
  },
  asking: async (run) => (await run.ask('Which?')).text,
  slow: async (run, { hit, gate }) => {
    await run.step('before the backup', () => hit('recorded'));
    const attempt = await run.step('across it', ({ idempotencyKey }) => hit(idempotencyKey).then(() => gate('held')));
    for (let chunk = 0; chunk < 8; chunk++) await run.emit(attempt, { id: 'attempt', append: true });
    return attempt;
  },
};

const USE_UP_IDS = 'DO $$ BEGIN FOR i IN 1..50000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$';
const EVENT_IDS = "SELECT stream_id || '-' || seq AS id FROM journal WHERE tenant_id = (SELECT id FROM tenants)";
const UNFINISHED = "SELECT FROM sessions WHERE state <> 'completed'";

onOwnPostgres('a backup taken under load, and restored into a new cluster', () => {
  const cleanUps = [];
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  let deployment, server, restoredUrl, receiver, pagers, printed, inBackup, feed;
  const callers = {};
  const tasks = {};
  const early = {};
  const late = {};
  const load = { acknowledged: [], beforeBackup: 0, goesOn: true };
  const tokens = [];

  const journaled = async () => (await query(restoredUrl, EVENT_IDS)).map(({ id }) => id);
  const deliveries = (path) => receiver.tries.filter((tried) => tried.path === path && tried.status === 200);
  const hasEnded = ({ body }) => (body.task ?? body.statusUpdate)?.status.state === 'TASK_STATE_COMPLETED';

  async function runManual(heading) {
    const script = `legation() { "$NODE" "$CLI" "$@"; }\n${codeIn('backups.md', heading)}`;
    const PATH = postgresBinaries() + delimiter + process.env.PATH;
    const env = { ...deployment.env, PATH, CLI, NODE: process.execPath };
    return (await promisify(execFile)('bash', ['-ec', script], { env, cwd: deployment.directory })).stdout;
  }

  async function populate() {
    for (const agent of Object.keys(agents)) callers[agent] = await server.caller(agent);
    const notifying = (path) => ({ taskPushNotificationConfig: { url: receiver.url + path } });
    for (let count = 0; count < 3; count++) {
      tokens.push(await server.operate('POST', '/tenants/acme/tokens', { client: 'partner' }));
      tasks.unheard = await callers.quick.send('Early', {}, notifying(`/unheard/${count}`));
    }
    tasks.erased = await callers.quick.send('Forget me');
    tasks.paused = await callers.asking.send('Go');
    tasks.running = await callers.slow.send('Go', {}, { ...notifying('/running'), returnImmediately: true });
    await deployment.probe.reached('held');
    await until(() => deliveries('/running').length > 0);
    pagers = pagersOf(server, { caller: callers.quick, runId: tasks.running.id });
    for (const [name, pager] of Object.entries(pagers)) {
      await until(async () => (early[name] = await pager(2)).hasMore, `a second page of ${name}`);
      early[name].all = (await readOn(pager)).ids;
    }
  }

  async function backUpUnderLoad() {
    const client = async () => {
      while (load.goesOn) load.acknowledged.push((await callers.quick.send('Load')).id);
    };
    const clients = Promise.all([client(), client(), client()]);
    await until(() => load.acknowledged.length >= 20);
    feed = await pagers['/events'](100);
    load.beforeBackup = load.acknowledged.length;
    await runManual('Backing up');
    load.goesOn = false;
    await clients;
  }

  /** All of this is lost. */
  async function goOnAfterBackup() {
    deployment.probe.open('held');
    await until(() => deliveries('/running').some(hasEnded));
    await server.operate('DELETE', `/tenants/acme/tokens/${tokens[0].id}`);
    await server.operate('POST', '/tenants/acme/erasures', { contextId: tasks.erased.contextId });
    for (let count = 0; count < 2; count++) tasks.lost = await callers.quick.send('Lost');
    await until(async () => {
      late['/events'] = await readOn(pagers['/events']);
      return late['/events'].ids.some((id) => id.startsWith(tasks.lost.id));
    });
    late['/events of a run'] = await readOn(pagers['/events of a run']);
    for (const name of ['/audit', 'ListTasks', 'sessions']) late[name] = await pagers[name](1);
    const { ids } = await readOn(pagers['the audit export']);
    late['the audit export'] = await pagers['the audit export'](ids.length - 1);
  }

  beforeAll(async () => {
    const [old, fresh] = await Promise.all([startPostgres(), startPostgres()]);
    let isRestored = false;
    receiver = await startReceiver(({ path }) => (path === '/running' || isRestored ? 200 : 503));
    cleanUps.push(old.remove, fresh.remove, receiver.close);
    await query(old.url, USE_UP_IDS);
    deployment = await Deployment.create({
      cluster: old.url,
      tenants: { acme: { agents } },
      env: { LEGATION_WEBHOOK_ALLOW: '127.0.0.1', LEGATION_REQUESTS_PER_MINUTE: '1000000' },
    });
    cleanUps.push(() => deployment.remove());
    ({ server } = deployment);

    await populate();
    await backUpUnderLoad();
    await goOnAfterBackup();
    await server.kill('SIGKILL');

    await query(fresh.url, 'CREATE ROLE keeper LOGIN');
    await query(fresh.url, 'CREATE DATABASE kept OWNER keeper');
    restoredUrl = Object.assign(new URL(fresh.url), { username: 'keeper', pathname: 'kept' }).href;
    deployment.env.DATABASE_URL = restoredUrl;
    printed = await runManual('Restoring');
    inBackup = new Set(await journaled());
    // A try that the backup caught under way is repeated when its lease runs out, which would take 25 seconds.
    await query(restoredUrl, "UPDATE webhooks SET due_at = now() WHERE state = 'active'");
    isRestored = true;
    await server.start();

    tasks.answered = await callers.asking.send('That one', { taskId: tasks.paused.id });
    tasks.later = await callers.quick.send('Later');
    await until(async () => (await query(restoredUrl, UNFINISHED)).length === 0, 'every session to end');
    await until(async () => (await readOn(pagers['/events'])).ids.length === (await journaled()).length);
  });

  it('has lower transaction ids than its journal, and verifies before and after it is used', async () => {
    const [{ lower }] = await query(restoredUrl, 'SELECT pg_current_xact_id() < max(tx) AS lower FROM journal');
    expect(lower).toBe(true);
    expect(printed).toContain('all intact');
    expect((await server.operate('POST', '/verify')).problems).toEqual([]);
  });

  it('has each task that was acknowledged before it, charged once, and none from after it', async () => {
    const { ids } = await readOn(pagers.ListTasks);
    expect(ids).toEqual(expect.arrayContaining(load.acknowledged.slice(0, load.beforeBackup)));
    expect(ids).not.toContain(tasks.lost.id);
    const token = deployment.env.LEGATION_ADMIN_TOKEN;
    const { body } = await server.request('GET', '/usage?tenant=acme', { token });
    expect(body.summary.total_cost_usd).toBe(ids.length * 0.25);
  });

  it('takes the old tokens and secrets, and brings back what was revoked or erased since', async () => {
    const all = [callers.quick.token, await server.token(), ...tokens.map(({ token }) => token)];
    for (const token of all)
      expect(outputOf(await new Caller(callers.quick.url, token).get(tasks.erased.id))).toBe('Forget me');
  });

  it('resumes a paused session', () => {
    expect([stateOf(tasks.paused), outputOf(tasks.answered)]).toEqual(['INPUT_REQUIRED', 'That one']);
  });

  it('recovers a running session, and repeats only the step that it lacks, under the same key', async () => {
    const { id } = tasks.running;
    expect(outputOf(await callers.slow.get(id))).toBe('2');
    expect([deployment.probe.count('recorded'), deployment.probe.count(`${id}-2`)]).toEqual([1, 2]);
  });

  it('delivers the webhooks that were pending', async () => {
    await expect
      .poll(() => [0, 1, 2].filter((count) => deliveries(`/unheard/${count}`).some(hasEnded)))
      .toHaveLength(3);
  });

  it('gives no new delivery the id of one that it has forgotten', async () => {
    await expect.poll(() => deliveries('/running').filter(hasEnded)).toHaveLength(2);
    const bodies = new Map(deliveries('/running').map(({ headers, raw }) => [headers['legation-delivery'], raw]));
    expect(
      deliveries('/running').filter(({ headers, raw }) => bodies.get(headers['legation-delivery']) !== raw),
    ).toEqual([]);
  });

  it('goes on from a cursor taken under the load, to every event of the journal', async () => {
    const { ids } = await readOn(pagers['/events'], feed.next);
    expect([...feed.ids, ...ids].sort()).toEqual((await journaled()).sort());
  });

  it.each(['/events', '/events of a run', 'the audit export', 'agents', 'tokens', 'webhooks'])(
    'goes on from an earlier cursor of %s, to what is new',
    async (name) => {
      const { ids } = await readOn(pagers[name], early[name].next);
      const read = [...early[name].ids, ...ids];
      expect(read).toEqual((await readOn(pagers[name])).ids);
      expect(read).toEqual(expect.arrayContaining(early[name].all));
    },
  );

  it.each(['/audit', 'ListTasks', 'sessions'])('goes on from an earlier cursor of %s, to the oldest', async (name) => {
    const { ids } = await readOn(pagers[name], early[name].next);
    expect([...early[name].ids, ...ids]).toEqual(early[name].all);
  });

  it.each(['/events', '/events of a run'])('gives a later cursor of %s just what is new', async (name) => {
    const written = (await readOn(pagers[name])).ids.filter((id) => !inBackup.has(id));
    expect(written).not.toEqual([]);
    expect((await readOn(pagers[name], late[name].next)).ids).toEqual(written);
  });

  it('gives a later cursor of the audit export just what is new', async () => {
    const { ids } = await readOn(pagers['the audit export'], late['the audit export'].next);
    expect(ids).toEqual([`${tasks.later.id}-1`]);
  });

  it('gives a later cursor of /audit all that the backup holds', async () => {
    const kept = (await readOn(pagers['/audit'])).ids.filter((id) => inBackup.has(id));
    expect(kept).not.toEqual([]);
    expect((await readOn(pagers['/audit'], late['/audit'].next)).ids).toEqual(kept);
  });

  it.each(['ListTasks', 'sessions'])('gives a later cursor of %s all that has not changed since', async (name) => {
    const changed = new Set((await journaled()).filter((id) => !inBackup.has(id)).map((id) => id.slice(0, 36)));
    const unchanged = (await readOn(pagers[name])).ids.filter((id) => !changed.has(id));
    expect(unchanged).not.toEqual([]);
    expect((await readOn(pagers[name], late[name].next)).ids).toEqual(unchanged);
  });

  it('starts no server without its master key', async () => {
    const { code, output } = await deployment.cli(['serve'], {
      LEGATION_MASTER_KEY: Buffer.alloc(32).toString('base64'),
    });
    expect([code, output]).toEqual([1, expect.stringContaining('LEGATION_MASTER_KEY')]);
  });
});
