import { streamedText } from '../test/support/caller.mjs';
import { CHUNKS, STEP_COST } from './agents.mjs';
import { PEER_COST } from './peer.mjs';

const TERMINAL = {
  'session.completed': 'COMPLETED',
  'session.failed': 'FAILED',
  'session.canceled': 'CANCELED',
  'session.refused': 'REJECTED',
};
const ALL_CHUNKS = Array.from({ length: CHUNKS }, (_, chunk) => `${chunk},`).join('');

const ofType = (events, type) => events.filter((event) => event.type === type);

const nanoIn = (events, type) => ofType(events, type).reduce((sum, { data }) => sum + data.costNano, 0);

function artifactText(events, id) {
  const chunks = ofType(events, 'artifact.emitted').filter(({ data }) => data.id === id);
  return chunks.reduce((text, { data }) => (data.append ? text : '') + data.parts[0].text, '');
}

function expectedOutput({ kind, word }) {
  if (kind === 'question') return `${word} more`;
  return kind.endsWith('delegation') ? `completed ${word}` : word;
}

/** A delivery may come twice, so a receiver goes by its id. */
function* checkWebhook(deliveries) {
  const frames = [...new Map(deliveries.map(({ id, body }) => [id, body])).values()];
  if (streamedText(frames, 'chunks') !== ALL_CHUNKS) yield 'a webhook missed a chunk, or got them out of order';
  if (frames.at(-1)?.statusUpdate?.status.state !== 'TASK_STATE_COMPLETED') yield 'a webhook was not told the end';
}

function* checkTask(told, sessions, { attempts, openedAtPeer, delivered }) {
  if (told.errors.length > 0) yield `unexpected error: ${told.errors[0]}`;
  if (sessions.length !== 1 || told.ids.some((id) => id !== sessions[0].id))
    return yield `lost or doubled: it has ${sessions.length} sessions`;

  const [{ id, events }] = sessions;
  const endings = events.filter(({ type }) => type in TERMINAL);
  if (told.gaveUp || endings.length === 0) return yield 'stuck';
  if (endings.length > 1) return yield 'more than one terminal event';
  const state = TERMINAL[endings[0].type];
  if (told.endings.some((ending) => ending !== state))
    yield `undone: its client was told ${told.endings}, and the journal says ${state}`;
  if (state !== 'COMPLETED' && !(state === 'CANCELED' && told.kind.startsWith('canceled')))
    yield `ended ${state}: ${endings[0].data.reason}`;
  if (state === 'COMPLETED' && artifactText(events, 'output') !== expectedOutput(told))
    yield `wrong output: ${artifactText(events, 'output')}`;

  const chunks = artifactText(events, 'chunks');
  const isWhole = state !== 'COMPLETED' || !/stream|blocking/.test(told.kind) || chunks === ALL_CHUNKS;
  const wasToldAll = told.kind !== 'stream' || told.streamed.at(-1) === ALL_CHUNKS;
  if (!isWhole || !wasToldAll || ![chunks, ...told.streamed].every((text) => ALL_CHUNKS.startsWith(text)))
    yield 'a chunk was missed or doubled';

  const steps = ofType(events, 'step.completed');
  for (const { at, data } of steps) {
    if (attempts[`${id}-${data.op}`].some((beganAt) => beganAt > at))
      yield `step ${data.op} ran again after it was recorded`;
  }
  const charged = nanoIn(events, 'spend.metered');
  if (state === 'COMPLETED' && charged !== steps.length * STEP_COST * 1e9)
    yield `charged ${charged} nano-dollars for ${steps.length} steps`;
  if (openedAtPeer[told.word] > 1) yield 'started twice at the peer';
  const reported = nanoIn(events, 'spend.reported');
  if (reported !== (openedAtPeer[told.word] ? PEER_COST * 1e9 : 0))
    yield `the peer's claim came to ${reported} nano-dollars`;
  if (told.kind === 'webhook') yield* checkWebhook(delivered[told.word] ?? []);
}

function* checkUsage({ sessions, usage: { summary, reported } }) {
  const events = sessions.flatMap((session) => session.events);
  const shown = [
    summary.total_tasks,
    ...[summary, reported].map(({ total_cost_usd }) => Math.round(total_cost_usd * 1e9)),
  ];
  const journaled = [sessions.length, nanoIn(events, 'spend.metered'), nanoIn(events, 'spend.reported')];
  if (String(shown) !== String(journaled))
    yield `/usage shows ${shown} as tasks, metered and reported spend, and the journal has ${journaled}`;
}

/** Compares what clients were told with the journal. Returns a line for each promise that was broken. */
export function check(evidence) {
  const byWord = new Map();
  for (const session of evidence.sessions) {
    const { word } = session.events[0].data.goal.parts[0].data;
    byWord.set(word, [...(byWord.get(word) ?? []), session]);
  }
  return [
    ...evidence.told.flatMap((told) =>
      [...checkTask(told, byWord.get(told.word) ?? [], evidence)].map(
        (problem) => `${told.word} (${told.kind}): ${problem}`,
      ),
    ),
    ...checkUsage(evidence),
    ...(evidence.verify.code === 0 ? [] : [`verify failed: ${evidence.verify.output.trim()}`]),
  ];
}
