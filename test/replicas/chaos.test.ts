import { beforeAll, expect, it } from 'vitest';
import { check } from '../../chaos/checker.mjs';
import { runChaos } from '../../chaos/run.mjs';
import { onOwnPostgres } from '../support/suites.mjs';

onOwnPostgres('a short run of chaos', () => {
  let evidence;
  beforeAll(async () => void (evidence = await runChaos({ tasks: 200, clients: 24, seed: 'short' })), 300_000);

  it('breaks no promise', () => {
    expect(check(evidence)).toEqual([]);
    expect(evidence.sessions.some(({ events }) => events.some(({ data }) => data.cause === 'crash'))).toBe(true);
  });

  const isChunk = ({ data }) => data.id === 'chunks';

  it.each([
    [
      'missed a chunk',
      (deliveries) => deliveries.filter(({ body }) => body.artifactUpdate?.artifact.parts[0].text !== '3,'),
    ],
    ['not told the end', (deliveries) => deliveries.filter(({ body }) => !body.statusUpdate?.metadata)],
  ])('would have caught a webhook that %s', (problem, spoil) => {
    const { word } = evidence.told.find(({ kind }) => kind === 'webhook');
    const delivered = { ...evidence.delivered, [word]: spoil(evidence.delivered[word]) };
    expect(check({ ...evidence, delivered })).toEqual([expect.stringContaining(problem)]);
  });

  it.each([
    ['lost or doubled', ({ copy, session }) => copy.sessions.splice(copy.sessions.indexOf(session), 1)],
    ['stuck', ({ session }) => session.events.pop()],
    ['more than one terminal event', ({ session }) => session.events.push(session.events.at(-1))],
    ['undone', ({ told }) => told.endings.push('CANCELED')],
    ['ran again after it was recorded', ({ copy, session }) => copy.attempts[`${session.id}-1`].push(Date.now())],
    ['missed or doubled', ({ session }) => session.events.splice(session.events.findLastIndex(isChunk), 1)],
    ['missed or doubled', ({ told }) => told.streamed.unshift('0,1,1,')],
    ['charged', ({ session }) => session.events.push(session.events.find(({ type }) => type === 'spend.metered'))],
    ['started twice at the peer', ({ copy, told }) => (copy.openedAtPeer[told.word] = 2)],
    ["the peer's claim", ({ session }) => session.events.push({ type: 'spend.reported', data: { costNano: 1 } })],
    ['/usage shows', ({ copy }) => (copy.usage.summary.total_cost_usd += 0.01)],
    ['verify failed', ({ copy }) => (copy.verify.code = 1)],
  ])('would have caught a planted fault: %s', (problem, plant) => {
    const copy = structuredClone(evidence);
    const told = copy.told.find(({ kind }) => kind === 'stream');
    plant({ copy, told, session: copy.sessions.find(({ id }) => id === told.ids[0]) });
    expect(check(copy)).toContainEqual(expect.stringContaining(problem));
  });
});
