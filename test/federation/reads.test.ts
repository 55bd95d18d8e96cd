import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { collect, stateOf } from '../support/caller.mjs';
import { done, startMockPeer } from '../support/mock-peer.mjs';
import { until } from '../support/net.mjs';
import { postgresBinaries, query, startPostgres } from '../support/postgres.mjs';
import { deployForFile, deployForTest, onOwnPostgres, onPostgres } from '../support/suites.mjs';

const scopes = ['tasks:write', 'tasks:read', 'runs:read'];
const peer = await startMockPeer({
  SendMessage: () => ({
    task: {
      ...done({ text: 'PRIVATE reply' }),
      metadata: { swarmkit: { run_id: 'r', usage: { input_tokens: 7, cost_usd: 0.3 } } },
    },
  }),
});
const worker = {
  tools: ['a2a:peer'],
  code: async (run) => {
    const { spends = [], delegate, fail } = run.input.parts[0].data;
    run.progress('PRIVATE progress');
    await run.step('PRIVATE step', () => spends.forEach(run.spend) ?? 'PRIVATE result');
    if (delegate) await run.call('a2a:peer', { message: 'PRIVATE argument' });
    if (fail) throw new Error('PRIVATE stack');
    return 'PRIVATE output';
  },
};
const tenant = {
  clients: { partner: { scopes }, other: { scopes }, admin: { scopes: ['tenant:admin'] }, blind: {} },
  peers: { peer: { cardUrl: peer.cardUrl } },
  agents: { worker, second: worker },
};
const deployment = await deployForFile({ tenants: { acme: tenant, globex: tenant, billing: tenant } });
const { server } = deployment;
const operator = deployment.env.LEGATION_ADMIN_TOKEN;
const [partner, admin] = [await server.caller('worker'), await server.token('acme.admin')];
const get = (path, token = partner.token, from = server) => from.request('GET', path, { token });
const read = async (...args) => (await get(...args)).body;
const dime = { model: 'small', inputTokens: 10, outputTokens: 2, cachedTokens: 4, costUsd: 0.1 };

/** Reads on from `feed.cursor` until there is no more for now. */
async function drain(feed, path, token, from) {
  for (let more = true; more;) {
    const page = await read(`${path}&after=${feed.cursor ?? ''}`, token, from);
    feed.ids.push(...page.events.map(({ event_id }) => event_id));
    [feed.cursor, more] = [page.next_cursor, page.has_more];
  }
  return feed.ids;
}

describe("a run's record", async () => {
  const { id } = await partner.send({ goal: 'PRIVATE goal', spends: [dime], delegate: true, fail: true });

  it('shows its caller states, usage and hops, and no content', async () => {
    const { events } = await read(`/events?run_id=${id}`);
    const types = [
      'session.accepted',
      'session.started',
      'spend.metered',
      'call.started',
      'a2a.remote_usage',
      'call.completed',
      'session.failed',
    ];
    expect(events.map(({ event_type }) => event_type)).toEqual(types);
    expect(events[2]).toMatchObject({ run_id: id, agent_id: 'worker', payload: { model: 'small', cost_usd: 0.1 } });
    expect(await read(`/audit?run_id=${id}`)).toEqual(events.toReversed());
    for (const path of ['/events', '/events?types=step.completed,a2a.progress', '/audit', `/runs/${id}/tree`])
      expect((await get(path)).text).not.toContain('PRIVATE');
  });

  it("shows the tenant's admin, and the operator, all of it", async () => {
    const { text } = await get(`/events?run_id=${id}`, admin);
    for (const what of ['goal', 'progress', 'step', 'result', 'argument', 'reply', 'stack'])
      expect(text).toContain(`PRIVATE ${what}`);
    expect((await get(`/events?run_id=${id}`, operator)).text).toBe(text);
    expect(await read('/audit?tenant=acme&types=admin.changed&limit=1', operator)).toMatchObject([
      { run_id: null, payload: { actor: { kind: 'operator' } } },
    ]);
  });

  it.each(['acme.other', 'globex.partner', 'globex.admin'])('is to %s as one that does not exist', async (clientId) => {
    const token = await server.token(clientId);
    for (const path of ['/events?run_id=ID', '/audit?run_id=ID', '/usage/ID', '/runs/ID/tree']) {
      const [real, unknown] = await Promise.all([id, randomUUID()].map((run) => get(path.replace('ID', run), token)));
      expect([real.status, real.text]).toEqual([unknown.status, unknown.text]);
    }
    expect((await get('/events', token)).text + (await get('/audit', token)).text).not.toContain(id);
    expect((await read('/usage', token)).summary.total_tasks).toBe(0);
  });

  it('pages in both directions, and echoes the cursor on an empty page', async () => {
    const all = (await read(`/events?run_id=${id}`)).events;
    const feed = { ids: [] };
    expect(await drain(feed, `/events?run_id=${id}&limit=2`)).toEqual(all.map(({ event_id }) => event_id));
    expect(await read(`/events?run_id=${id}&after=${feed.cursor}`)).toEqual({
      events: [],
      next_cursor: feed.cursor,
      has_more: false,
    });
    expect(await read(`/audit?agent_id=worker&before=${all[2].cursor}`)).toEqual([all[1], all[0]]);
  });

  it.each([
    ['/events?after=nonsense', 400, 'after'],
    ['/events?limit=1001', 400, 'limit'],
    ['/events?types=%00', 400, 'types'],
    ['/audit?agent_id=%00', 400, 'agent_id'],
    ['/usage?from=2026-02-30', 400, 'from'],
    ['/usage?from=2026-02-02&to=2026-01-01', 400, 'is before from'],
    ['/usage?group_by=colour', 400, 'group_by'],
    ['/usage?tenant=globex', 404, 'no such tenant'],
    ['/usage/%00', 404, 'no such run'],
  ])('refuses %s', async (path, status, cause) => {
    expect(await read(path)).toMatchObject({ status, detail: expect.stringContaining(cause) });
  });

  it('needs the scope, and from the operator a tenant', async () => {
    expect([
      (await get('/events', null)).status,
      (await get('/events', await server.token('acme.blind'))).status,
    ]).toEqual([401, 403]);
    expect((await read('/usage', operator)).errors).toMatchObject([{ field: 'tenant' }]);
  });
});

describe('usage', async () => {
  const token = await server.token('billing.admin');
  const [first, second] = [
    await server.caller('billing/worker'),
    await server.caller('billing/second', 'billing.other'),
  ];
  const odd = { model: 'odd\u0000\u001b[2J', inputTokens: 1, outputTokens: 1 };
  await first.send({ spends: [dime, dime] });
  await first.settled((await first.start({ spends: [dime, odd], fail: true })).id);
  await first.send({}, { metadata: { swarmkit: { budget: { max_turns: 0 } } } });
  const between = new Date(Date.now() + 1).toISOString();
  const [{ task }] = await collect(second.sendStreaming({ spends: [dime], delegate: true }));

  it('counts tasks and metered spend, with reported spend beside it', async () => {
    expect(await read('/usage', token)).toEqual({
      summary: {
        total_tasks: 3,
        total_calls: 5,
        total_input_tokens: 41,
        total_output_tokens: 9,
        total_cache_tokens: 16,
        total_cost_usd: 0.4,
        unpriced_calls: 1,
      },
      by_model: [
        { model: 'odd\ufffd\u001b[2J', calls: 1, input_tokens: 1, output_tokens: 1, cost_usd: null, unpriced_calls: 1 },
        { model: 'small', calls: 4, input_tokens: 40, output_tokens: 8, cost_usd: 0.4, unpriced_calls: 0 },
      ],
      reported: {
        total_cost_usd: 0.3,
        by_peer: [{ peer: 'peer', calls: 1, input_tokens: 7, output_tokens: 0, cost_usd: 0.3 }],
      },
    });
    expect((await read('/usage', first.token)).summary).toMatchObject({ total_tasks: 2, total_cost_usd: 0.3 });
    expect(await read(`/usage/${task.id}`, token)).toMatchObject({
      total_cost_usd: 0.1,
      reported: { total_cost_usd: 0.3 },
    });
  });

  it('groups, and takes dates and times', async () => {
    expect((await read('/usage?group_by=client,agent', token)).groups).toMatchObject([
      { client: 'other', agent: 'second', tasks: 1, cost_usd: 0.1, reported: { cost_usd: 0.3 } },
      { client: 'partner', agent: 'worker', tasks: 2, cost_usd: 0.3, reported: { cost_usd: 0 } },
    ]);
    const { groups: days } = await read('/usage?group_by=day', token);
    const costOf = async (range) => (await read(`/usage?${range}`, token)).summary.total_cost_usd;
    expect(await costOf(`from=${days[0].day}&to=${days.at(-1).day}`)).toBe(0.4);
    expect([await costOf(`to=${between}`), await costOf(`from=${between}`), await costOf('to=2020-01-01')]).toEqual([
      0.3, 0.1, 0,
    ]);
  });

  it('is printed by the CLI, like logs and traces, with no control character', async () => {
    const printed = async (...args) => {
      const { code, output } = await deployment.cli(args);
      expect([code, /[^\P{Cc}\n]/u.test(output)]).toEqual([0, false]);
      return output;
    };
    expect(await printed('usage', '--tenant', 'billing', '--group-by', 'model')).toMatch(
      /odd.\\u001b\[2J[^]*total +3 +5 +41 +9 +\$0\.4000 +\$0\.3000/,
    );
    expect(await printed('usage', task.id)).toMatch(/- +peer .* \$0\.3000/);
    expect(await printed('logs', task.id, '--follow')).toMatch(
      /session\.accepted[^]*a2a\.remote_usage[^]*session\.completed\s*$/,
    );
    expect(await printed('trace', task.id)).toMatch(
      /billing\/second +completed[^]*└─ peer +completed .* \$0\.3000 .* not shown/,
    );
    expect(await deployment.cli(['logs', randomUUID()])).toMatchObject({
      code: 1,
      output: expect.stringContaining('There is no such run'),
    });
  });
});

onPostgres("a tenant's events", () => {
  it('are not paged past one that commits late', async () => {
    const feed = { ids: [] };
    const caller = await server.caller('globex/worker', 'globex.other');
    const slow = new pg.Client(deployment.database.url);
    await slow.connect();
    onTestFinished(() => slow.end());
    const first = await caller.send({});
    await slow.query('BEGIN');
    await slow.query(
      `INSERT INTO journal (stream_id, seq, tenant_id, caller_id, at, version, type, key_id, hash, payload, era)
       SELECT stream_id, 99, tenant_id, caller_id, at, version, type, key_id, hash, payload, era FROM journal WHERE stream_id = $1 AND seq = 2`,
      [first.id],
    );
    const second = await caller.send({});
    expect((await drain(feed, '/events?limit=2', caller.token)).join()).not.toContain(second.id);
    await slow.query('COMMIT');
    await until(async () => (await drain(feed, '/events?limit=2', caller.token)).length >= 7);
    expect(feed.ids.map((id) => id.replace(first.id, 'first').replace(second.id, 'second'))).toEqual([
      'first-1',
      'first-2',
      'first-7',
      'first-99',
      'second-1',
      'second-2',
      'second-7',
    ]);
  });
});

onPostgres("a run's cursor", () => {
  it('misses nothing that is written after a restore to before it', async () => {
    const { id } = await partner.send({});
    const [, tx] = Buffer.from((await read(`/events?run_id=${id}`)).next_cursor, 'base64url')
      .toString()
      .split(' ');
    const ofLostFuture = Buffer.from(`1 ${tx} ${id} 40`).toString('base64url');
    expect((await read(`/events?run_id=${id}&after=${ofLostFuture}`)).events.at(-1).event_type).toBe(
      'session.completed',
    );
  });
});

onOwnPostgres('a cursor', () => {
  it('misses nothing after a restore into a cluster with lower transaction ids', { timeout: 90_000 }, async () => {
    const [old, fresh] = await Promise.all([startPostgres(), startPostgres()]);
    onTestFinished(() => Promise.all([old.remove(), fresh.remove()]));
    await query(old.url, 'DO $$ BEGIN FOR i IN 1..5000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$');
    const { server, database, env } = await deployForTest({ cluster: old.url, tenants: { acme: tenant } });
    const caller = await server.caller('worker');
    const feed = { ids: [] };
    const before = await caller.send({});
    await until(async () => (await drain(feed, '/events?limit=2', caller.token, server)).length === 3);
    const unread = await caller.send({});
    await server.kill('SIGTERM');

    const input = execFileSync(join(postgresBinaries(), 'pg_dump'), [database.url]);
    execFileSync(join(postgresBinaries(), 'psql'), ['-q', '-v', 'ON_ERROR_STOP=1', fresh.url], { input });
    env.DATABASE_URL = fresh.url;
    await server.start();
    await until(async () => (await drain(feed, '/events?limit=2', caller.token, server)).length === 6);
    const after = await caller.send({});
    expect(stateOf(after)).toBe('COMPLETED');
    await until(async () => (await drain(feed, '/events?limit=2', caller.token, server)).length >= 9);
    expect(feed.ids).toEqual([before, unread, after].flatMap(({ id }) => [1, 2, 7].map((seq) => `${id}-${seq}`)));
  });
});
