import { request } from 'node:http';
import { describe, expect, it } from 'vitest';
import { collect, messageOf, outputOf, stateOf, textOf } from '../support/caller.mjs';
import { until } from '../support/net.mjs';
import { deployForFile, deployForTest, onPostgres } from '../support/suites.mjs';

const gated = async (run, { gate }) => run.step('wait', () => gate(run.input.text));
const asker = async (run) => (await run.ask('Well?')).text;

const chained = async (run) => {
  const next = run.input.text - 1;
  return next < 0 ? '0' : `${run.input.text} ${(await run.call(`a2a:link-${next}`, { message: String(next) })).text}`;
};
const eachLink = (make) => Object.fromEntries([0, 1, 2, 3, 4].map((link) => [`link-${link}`, make(link)]));

const deployment = await deployForFile({
  env: {
    LEGATION_MAX_REPLICA_SESSIONS: '3',
    LEGATION_MAX_TENANT_SESSIONS: '2',
    LEGATION_MAX_TENANT_QUEUE: '6',
    LEGATION_MAX_TENANT_STREAMS: '2',
    LEGATION_MAX_REPLICA_STREAMS: '3',
    LEGATION_SLOW_READER_SECONDS: '1',
    LEGATION_TOKEN_REQUESTS_PER_MINUTE: '30',
  },
  tenants: {
    acme: {
      clients: { slow: { requestsPerMinute: 3 }, looping: {} },
      credentials: { self: { type: 'bearer', token: 'replaced-below' } },
      peers: eachLink(() => ({ cardUrl: 'http://127.0.0.1:1/replaced-below' })),
      agents: {
        gated,
        asker,
        ...eachLink((link) => ({ tools: link > 0 ? [`a2a:link-${link - 1}`] : [], code: chained })),
        torrent: async (run) => {
          for (let chunk = 0; chunk < 240; chunk++) await run.emit('x'.repeat(100_000), { id: 'x' });
        },
      },
    },
    globex: { agents: { gated, asker } },
    initech: { agents: { gated } },
  },
});
const { server, probe } = deployment;
const [acme, globex, initech] = await Promise.all(
  ['acme', 'globex', 'initech'].map((tenant) => server.caller(`${tenant}/gated`)),
);

async function startAll(caller, names) {
  const tasks = [];
  for (const name of names) tasks.push({ ...(await caller.start(name)), name, caller });
  return tasks;
}

async function finishAll(tasks) {
  for (const { name } of tasks) probe.open(name);
  return Promise.all(tasks.map(async ({ caller, id }) => stateOf(await caller.settled(id))));
}

describe('rates', () => {
  it('stop a client at its own, and no other', async () => {
    const slow = await server.caller('gated', 'acme.slow');
    for (let count = 0; count < 3; count++) await slow.rpc('ListTasks');
    const refused = await slow.post({});
    expect([refused.status, (await refused.json()).error.message]).toEqual([
      429,
      "More requests than the rate limit of 3 a minute (the client's requestsPerMinute)",
    ]);
    expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(0);
    expect(await acme.rpc('ListTasks')).toHaveProperty('tasks');
  });

  it('stop guessing at the token endpoint, and no other client', async () => {
    for (let count = 0; count < 30; count++)
      await expect(server.token('acme.looping', { secret: 'guess' })).rejects.toThrow('invalid_client');
    await expect(server.token('acme.looping')).rejects.toThrow('LEGATION_TOKEN_REQUESTS_PER_MINUTE');
    expect(await server.token('acme.other')).toMatch(/^eyJ/);
  });
});

describe('the queue', () => {
  it('holds what a tenant may not run yet, up to its limit, and starts it in order', async () => {
    const tasks = await startAll(acme, ['q1', 'q2', 'q3', 'q4', 'q5', 'q6', 'q7']);
    expect(tasks.map(stateOf)).toEqual(['WORKING', 'WORKING', ...Array(5).fill('SUBMITTED')]);
    const burst = await Promise.all(Array.from({ length: 5 }, () => acme.start('q8')));
    expect(burst.filter((task) => stateOf(task) === 'SUBMITTED').length).toBeLessThanOrEqual(1);
    expect(textOf(burst.find((task) => stateOf(task) === 'REJECTED').status.message)).toBe(
      "The tenant's queue is at its limit of 6 (LEGATION_MAX_TENANT_QUEUE)",
    );

    await acme.cancel(tasks[2].id);
    probe.open('q1');
    await probe.reached('q4');
    expect(['q3', 'q5', 'q6'].map(probe.count)).toEqual([0, 0, 0]);
    expect(await finishAll(tasks)).toEqual(['COMPLETED', 'COMPLETED', 'CANCELED', ...Array(4).fill('COMPLETED')]);
    await finishAll(burst.map((task) => ({ ...task, name: 'q8', caller: acme })));
  });

  it('gives a free slot to the tenant that runs the least, not to the flood that came first', async () => {
    const flood = await startAll(acme, ['f1', 'f2', 'f3', 'f4', 'f5']);
    const others = [...(await startAll(globex, ['g1'])), ...(await startAll(initech, ['i1']))];
    expect(others.map(stateOf)).toEqual(['WORKING', 'SUBMITTED']);
    probe.open('f1');
    await probe.reached('i1');
    expect(probe.count('f3')).toBe(0);
    expect(new Set(await finishAll([...flood, ...others]))).toEqual(new Set(['COMPLETED']));
  });

  it('does not deadlock agents that delegate to the same server', async () => {
    const [fourth, third] = [await server.caller('link-4'), await server.caller('link-3')];
    await server.put('/acme/credentials/self', { type: 'bearer', token: fourth.token });
    for (const link of Object.keys(eachLink(String)))
      await server.put(`/acme/peers/${link}`, {
        cardUrl: `${server.url}/a2a/acme/${link}/.well-known/agent-card.json`,
        credential: 'self',
      });
    expect((await Promise.all([fourth.send('4'), third.send('3')])).map(outputOf)).toEqual(['4 3 2 1 0', '3 2 1 0']);
  });
});

describe('streams', () => {
  it('are capped for a tenant and for the replica, and a closed one frees its place', async () => {
    const [ours, theirs] = [await server.caller('asker'), await server.caller('globex/asker')];
    const [our, their] = [await ours.send('x'), await theirs.send('x')];
    const open = async (caller, { id }) => {
      const stream = caller.subscribe(id);
      await stream.next();
      return stream;
    };
    const streams = [await open(ours, our), await open(ours, our)];
    await expect(collect(ours.sendStreaming('refused', { contextId: 'refused' }))).rejects.toMatchObject({
      status: 429,
      message: expect.stringContaining('LEGATION_MAX_TENANT_STREAMS'),
    });
    expect((await ours.rpc('ListTasks', { contextId: 'refused' })).totalSize).toBe(0);
    streams.push(await open(theirs, their));
    await expect(open(theirs, their)).rejects.toMatchObject({
      status: 429,
      message: expect.stringContaining('LEGATION_MAX_REPLICA_STREAMS'),
    });

    await Promise.all(streams.map((stream) => stream.return()));
    await (await until(() => open(theirs, their).catch(() => false))).return();
  });

  it('drop a reader that has stopped reading, and the task finishes all the same', async () => {
    const torrent = await server.caller('torrent');
    const headers = { authorization: `Bearer ${torrent.token}`, 'a2a-version': '1.0' };
    const stalled = request(torrent.url, { method: 'POST', headers })
      .on('error', () => undefined)
      .on('response', (response) => response.pause());
    stalled.end(
      JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendStreamingMessage', params: { message: messageOf('x') } }),
    );
    await server.process.printed('reader was too slow');
    stalled.destroy();
    await expect.poll(async () => (await torrent.rpc('ListTasks')).tasks.map(stateOf)).toEqual(['COMPLETED']);
  });
});

onPostgres('a queue with several replicas', () => {
  it('is served by whichever has room', async () => {
    const shared = await deployForTest({
      env: { LEGATION_MAX_REPLICA_SESSIONS: '1' },
      tenants: { acme: { agents: { gated } } },
    });
    const caller = await shared.server.caller('gated');
    expect((await startAll(caller, ['first', 'second'])).map(stateOf)).toEqual(['WORKING', 'SUBMITTED']);
    await shared.addReplica();
    await shared.probe.reached('second');
  });
});
