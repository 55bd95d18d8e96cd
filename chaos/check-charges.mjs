import { COSTS } from './agents.mjs';
import { endingIn } from './check-webhook.mjs';
import { nanoIn, ofType, toNano } from './events.mjs';
import { PEER_COST } from './peer.mjs';

/** The fewest and the most times that each of the agent's charges may be in the journal. */
function chargesDue({ id, events }, { attempts, faults }) {
  const due = { first: [0, 0], middle: [0, 0], between: [0, 0] };
  for (const { data: step } of ofType(events, 'step.started')) {
    const endedBy = (type) => ofType(events, type).find(({ data }) => data.op === step.op);
    const began = attempts[`${id}-${step.op}`] ?? [];
    const settledAt = endedBy('step.settled')?.at;
    // What a step has spent by a cancel is owed too, unless a fault took the process that knew of it.
    const wasHeardOut =
      began.length === 1 && settledAt && !faults.some(({ from, to }) => from <= settledAt && to >= events[0].at);
    due[step.name] = [endedBy('step.completed') || wasHeardOut ? 1 : 0, Math.min(began.length, 1)];
  }
  // A cancel may fall between the first step and the spend that follows it.
  const wentOn = events.some(({ type }) => /^(artifact.emitted|call.started|session.asked)$/.test(type));
  due.between = [wentOn ? 1 : 0, due.first[1]];
  return due;
}

export function* checkCharges(told, session, state, evidence) {
  const { events } = session;
  const charges = ofType(events, 'spend.metered').map(({ data }) => data);
  for (const [name, [fewest, most]] of Object.entries(chargesDue(session, evidence))) {
    const times = charges.filter(({ model }) => model === name).length;
    if (times < fewest || times > most) yield `charged ${times} times for "${name}"`;
  }
  if (charges.some(({ model, costNano }) => costNano !== toNano(COSTS[model]))) yield 'charged a wrong amount';

  const reported = nanoIn(events, 'spend.reported');
  if (reported !== (evidence.openedAtPeer[told.word] ? toNano(PEER_COST) : 0))
    yield `the peer's claim came to ${reported} nano-dollars`;

  // The usage of a canceled task may still grow.
  if (state !== 'COMPLETED') return;
  const pushed = (evidence.delivered[told.word] ?? []).flatMap(({ body }) => endingIn(body) ?? []);
  const bills = [...told.bills, ...pushed.map(({ metadata }) => metadata?.swarmkit?.usage?.cost_usd)];
  if (bills.some((bill) => toNano(bill) !== nanoIn(events, 'spend.metered') + reported))
    yield `its caller was billed ${bills}, which is not what the journal has`;
}

/** `usage` is read from the totals of each day, and `ledger` is the sum of the entries behind them. */
export function* checkUsage({ sessions, usage: { summary, reported }, ledger }) {
  const events = sessions.flatMap((session) => session.events);
  const journaled = [sessions.length, nanoIn(events, 'spend.metered'), nanoIn(events, 'spend.reported')];
  const sums = {
    '/usage': [summary.total_tasks, toNano(summary.total_cost_usd), toNano(reported.total_cost_usd)],
    'the ledger': [ledger.tasks, ledger.metered, ledger.reported],
  };
  for (const [source, shown] of Object.entries(sums)) {
    if (String(shown) !== String(journaled))
      yield `${source} shows ${shown} as tasks, metered and reported spend, and the journal has ${journaled}`;
  }
}
