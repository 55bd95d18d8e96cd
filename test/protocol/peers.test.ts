import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { outputOf } from '../support/caller.mjs';
import { startMockPeer, task } from '../support/mock-peer.mjs';
import { freePort } from '../support/net.mjs';
import { WAYS } from '../support/official-clients.mjs';
import { startSdkPeer } from '../support/sdk-peers.mjs';
import { deployForFile } from '../support/suites.mjs';

const converse = async (run) => {
  const { message = 'Hello', ...args } = run.input.parts[0].data;
  let result = await run.call('a2a:peer', { message, ...args });
  if (result.status === 'input_required')
    result = await run.call('a2a:peer', { message: `blue, since you ask "${result.prompt}"`, taskId: result.taskId });
  return { data: result };
};
const far = async (run, { gate }) => {
  run.spend({ inputTokens: 1, outputTokens: 2, costUsd: 0.5 });
  if (run.input.text === 'hang') await run.step('hang', () => gate(run.id, run.signal));
  return run.input.parts;
};
const { server } = await deployForFile({
  wellKnown: 'globex/far',
  env: { LEGATION_GRPC_PORT: String(await freePort()) },
  tenants: {
    acme: {
      peers: { peer: { cardUrl: 'http://127.0.0.1:1/replaced-by-each-test' } },
      agents: { converse: { tools: ['a2a:peer'], code: converse } },
    },
    globex: { agents: { far } },
  },
});
const caller = await server.caller('converse');
const call = async (args = {}) => outputOf(await caller.send(args));

async function usePeer(starting, row) {
  const peer = await starting;
  onTestFinished(peer.close);
  await server.put('/acme/peers/peer', { cardUrl: peer.cardUrl, ...row });
  return peer;
}

describe.each(WAYS)('a peer that offers only $version over $binding', (way) => {
  it.each([true, false])(
    'on the official server is asked, answered and followed (streaming: %s)',
    async (streaming) => {
      const agent = async ({ text, isAnswer, setStatus, emit }) => {
        if (!isAnswer) return setStatus('INPUT_REQUIRED', 'Which?');
        await sleep(100);
        emit('It is ');
        emit(text, true);
        setStatus('COMPLETED');
      };
      await usePeer(startSdkPeer({ ...way, agent, streaming }));
      expect(await call()).toMatchObject({ status: 'completed', text: 'It is blue, since you ask "Which?"' });
      // The 0.3 server fails inside its own error path when a stream over HTTP+JSON names an unknown task.
      expect(await call({ taskId: 'lost' })).toMatchObject({
        status: 'failed',
        reason: expect.stringMatching(/not found|toJson/i),
      });
    },
  );

  it('gets our credential, parts and cancel, and gives its usage', async () => {
    const { supportedInterfaces: all } = (await server.request('GET', '/.well-known/agent-card.json')).body;
    const supportedInterfaces = all.filter(
      (offer) => offer.protocolBinding === way.binding && offer.protocolVersion === way.version,
    );
    await server.put('/acme/credentials/globex', { type: 'bearer', token: await server.token('globex.partner') });
    await usePeer(startMockPeer({ card: () => ({ supportedInterfaces, capabilities: { streaming: true } }) }), {
      credential: 'globex',
    });

    const message = [{ text: 'a' }, { data: { b: [1, null] } }, { url: 'http://127.0.0.1/c', mediaType: 'image/png' }];
    const usage = { inputTokens: 1, outputTokens: 2, costUsd: 0.5 };
    expect(await call({ message })).toMatchObject({ status: 'completed', parts: message, usage });
    const late = await call({ message: 'hang', timeoutMs: 1500 });
    expect(late).toMatchObject({ status: 'timeout', usage });
    expect((await server.session(late.taskId, 'globex')).state).toBe('canceled');

    await server.put('/acme/credentials/globex', { type: 'bearer', token: 'not-a-token' });
    expect((await call()).status).toBe('auth_required');
  });
});

describe('a peer that bends the specification', () => {
  it.each([
    [
      'a task without its wrapper',
      { id: 't', status: { state: 'completed' }, artifacts: [{ parts: [{ type: 'text', text: 'Yes' }] }] },
    ],
    [
      'proto names and numbers',
      {
        task: {
          id: 't',
          context_id: 'c',
          status: { state: 3 },
          artifacts: [{ artifact_id: 'a', parts: [{ text: 'Yes' }] }],
        },
      },
    ],
    ['a status message that is a string', { task: { id: 't', status: { state: 'COMPLETED', message: 'Yes' } } }],
    [
      'the answer only in its history',
      { task: task('COMPLETED', { history: [{ role: 'agent', parts: [{ text: 'Yes' }] }] }) },
    ],
    ['a bare message', { role: 'agent', parts: [{ kind: 'text', text: 'Yes' }] }],
  ])('is understood when it sends %s', async (_what, result) => {
    await usePeer(startMockPeer({ SendMessage: () => result }));
    expect(await call()).toMatchObject({ status: 'completed', text: 'Yes' });
  });

  it('is sent a plain message if it says that it streams, and does not', async () => {
    const card = ({ standard }) => ({ ...standard, capabilities: { streaming: true } });
    await usePeer(startMockPeer({ card, SendMessage: () => ({ task: task('COMPLETED', { text: 'Yes' }) }) }));
    expect(await call()).toMatchObject({ status: 'completed', text: 'Yes' });
  });
});
