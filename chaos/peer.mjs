import { startMockPeer, status } from '../test/support/mock-peer.mjs';

export const PEER_COST = 0.03;
const DURATION_MS = { delegation: 150, 'long delegation': 2500, 'canceled delegation': 3000 };

/** A peer that takes its time, and opens one task for each message id. */
export async function startPeer() {
  const tasks = new Map();
  const view = ({ id, contextId, word, doneAt, canceled, message }) => {
    const state = canceled ? 'CANCELED' : Date.now() >= doneAt ? 'COMPLETED' : 'WORKING';
    const artifacts = state === 'COMPLETED' ? [{ artifactId: 'a', parts: [{ text: word }] }] : [];
    const metadata = state === 'WORKING' ? undefined : { swarmkit: { run_id: id, usage: { cost_usd: PEER_COST } } };
    return { id, contextId, status: status(state), artifacts, history: [message], metadata };
  };
  const peer = await startMockPeer({
    SendMessage: ({ params: { message } }) => {
      const { messageId: id, contextId } = message;
      const { kind, word } = message.parts[0].data;
      if (!tasks.has(id)) tasks.set(id, { id, contextId, word, message, doneAt: Date.now() + DURATION_MS[kind] });
      return { task: view(tasks.get(id)) };
    },
    GetTask: ({ params }) => view(tasks.get(params.id)),
    ListTasks: ({ params }) => ({
      tasks: [...tasks.values()].filter(({ contextId }) => contextId === params.contextId).map(view),
    }),
    CancelTask: ({ params }) => view(Object.assign(tasks.get(params.id), { canceled: true })),
  });
  return { ...peer, openedFor: () => [...tasks.values()].map(({ word }) => word) };
}
