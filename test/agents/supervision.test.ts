import { afterAll, describe, expect, it } from 'vitest';
import { stateOf, textOf } from '../support/caller.mjs';
import { startMcpServer } from '../support/mcp-server.mjs';
import { calling, modelAgent, startModelServer } from '../support/model-server.mjs';
import { deployForFile } from '../support/suites.mjs';

const [models, mcp] = [await startModelServer(), await startMcpServer({ look: () => 'HIDDEN result' })];
afterAll(() => Promise.all([models.close(), mcp.close()]));
const { server } = await deployForFile({
  tenants: {
    acme: {
      clients: { partner: { scopes: ['tasks:write', 'tasks:read', 'runs:read'] } },
      mcpServers: { hidden: { url: mcp.url } },
    },
  },
});
const agentOf = (turns, spec) => modelAgent(server, models, turns, { tools: ['mcp:hidden'], ...spec });
const look = (args) => calling(['mcp_hidden_look', args]);
const endingOf = (task) => [stateOf(task), task.metadata.legation.reason];

describe('a stall', () => {
  it('is a call made a third time, in whatever order its arguments are, which is not run', async () => {
    const before = mcp.calls.length;
    const agent = await agentOf([look({ a: 1, b: 2 }), look({ b: 2, a: 1 })], { onStall: 'fail' });
    expect(endingOf(await agent.send('Go'))).toEqual(['FAILED', 'The agent stalled: it keeps repeating a call']);
    expect([agent.requests.length, mcp.calls.length - before]).toEqual([3, 2]);
  });

  it.each([
    ['calls that alternate', [1, 2, 1, 2, 1].map((page) => look({ page })), 'repeating', 5],
    ['calls that all fail', ['a', 'b', 'c'].map((name) => calling([name])), 'no progress', 3],
    ['empty answers', [' '], 'no progress', 3],
    ['fifty turns with no answer', Array.from({ length: 60 }, (_, page) => look({ page })), 'no progress', 50],
  ])('is also %s', async (_name, turns, reason, requests) => {
    const agent = await agentOf(turns, { onStall: 'fail' });
    expect([...endingOf(await agent.send('Go')), agent.requests.length]).toEqual([
      'FAILED',
      expect.stringContaining(reason),
      requests,
    ]);
  });

  it('is put to the caller under ask', async () => {
    const agent = await agentOf([look(), look(), look(), 'Done another way'], { onStall: 'ask' });
    const asked = await agent.send('Go');
    expect([stateOf(asked), textOf(asked.status.message)]).toEqual([
      'INPUT_REQUIRED',
      expect.stringContaining('stalled'),
    ]);
    expect(stateOf(await agent.send('Try the archive', { taskId: asked.id }))).toBe('COMPLETED');
    expect(agent.requests[3].body.messages.at(-1)).toEqual({ role: 'user', content: 'Try the archive' });
  });

  it('has the model plan again, until its replans are exhausted', async () => {
    const mending = await agentOf([look(), look(), look(), 'Done another way']);
    expect(stateOf(await mending.send('Go'))).toBe('COMPLETED');
    expect(mending.requests[3].body.messages.at(-1).content).toContain('different plan');

    const stubborn = await agentOf([look()], { maxReplans: 1 });
    expect([...endingOf(await stubborn.send('Go')), stubborn.requests.length]).toEqual([
      'FAILED',
      expect.stringContaining('replans exhausted'),
      6,
    ]);
  });
});

describe('a rubric', () => {
  const rubric = ['HIDDEN price', 'HIDDEN date'];
  const gap = '{"missing":[2]}';

  it('sends the model back with its gaps, and the new answer replaces the old', async () => {
    const agent = await agentOf(['Draft', gap, 'Final', '{"missing":[]}'], { rubric });
    const task = await agent.send('Go');
    expect([stateOf(task), textOf(task.artifacts[0]), task.metadata.legation.partial]).toEqual([
      'COMPLETED',
      'Final',
      undefined,
    ]);
    expect(agent.requests[2].body.messages.at(-1).content).toMatch(/^[^-]*- HIDDEN date\n[^-]*$/);
    expect(task.metadata.swarmkit.usage.cost_usd).toBe(0.018);
  });

  it.each([gap, 'Looks fine to me', '{"missing":[7]}'])(
    'ends as coverage exhausted on the verdict %s',
    async (verdict) => {
      const agent = await agentOf(['Draft', verdict, 'Draft', verdict], { rubric, maxRevisions: 1 });
      expect(endingOf(await agent.send('Go'))).toEqual(['FAILED', expect.stringContaining('coverage exhausted')]);
    },
  );

  it.each([{ maxRevisions: 0 }, { budget: { maxTurns: 2 } }, { budget: { maxTurns: 1 } }])(
    'completes as partial under acceptPartial, with %j',
    async (limit) => {
      const task = await (await agentOf(['Draft', gap], { rubric, acceptPartial: true, ...limit })).send('Go');
      expect([stateOf(task), textOf(task.artifacts[0]), task.metadata.legation.partial]).toEqual([
        'COMPLETED',
        'Draft',
        true,
      ]);
    },
  );

  it('is shown to no caller, and nor are the instructions or the tools', async () => {
    const agent = await agentOf([look({ key: 'HIDDEN argument' }), 'Draft', gap], {
      rubric,
      instructions: 'HIDDEN orders',
      maxRevisions: 0,
    });
    const task = await agent.send('Go');
    const paths = [
      '/a2a/catalog',
      `/events?run_id=${task.id}`,
      `/audit?run_id=${task.id}`,
      `/runs/${task.id}/tree`,
      `/usage/${task.id}`,
    ];
    const reads = await Promise.all(paths.map((path) => server.request('GET', path, { token: agent.token })));
    expect(reads.map(({ status }) => status)).toEqual(paths.map(() => 200));
    expect(
      JSON.stringify([task, await agent.rpc('GetExtendedAgentCard', {}), reads.map(({ text }) => text)]),
    ).not.toMatch(/hidden/i);
    expect((await server.session(task.id)).outcome.detail).toBe('- HIDDEN date');
  });
});
