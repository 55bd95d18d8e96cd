import type { Json } from '../../../sdk/index.js';
import { type Allowance, isNoUsage } from './budget.js';
import type { SessionEvent, StoredCallResult } from './events.js';

/** All that the journal knows of one tool call. */
export interface CallRecord {
  op: number;
  tool: string;
  request: Json;
  refusal?: string;
  startedAt: number;
  asked: Allowance;
  /** What it may spend. Absent while it waits for its share, and when nothing limits it. */
  allowance?: Allowance;
  notes: { kind: string; note: Json }[];
  result?: StoredCallResult;
}

export function recordCall(calls: Map<number, CallRecord>, event: SessionEvent, at: number): void {
  if (event.type === 'call.started') {
    const { op, tool, request, refusal, asked } = event.data;
    calls.set(op, { op, tool, request, refusal, asked, startedAt: at, notes: [] });
  }
  const call = 'op' in event.data ? calls.get(event.data.op) : undefined;
  if (!call) return;
  if (event.type === 'call.allowed') call.allowance = event.data.allowance;
  if (event.type === 'call.noted') call.notes.push({ kind: event.data.kind, note: event.data.note });
  if (event.type === 'call.completed') call.result = event.data.result;
}

export function callsOf(events: readonly (SessionEvent & { at: number })[]): Map<number, CallRecord> {
  const calls = new Map<number, CallRecord>();
  for (const event of events) recordCall(calls, event, event.at);
  return calls;
}

type Call = Pick<CallRecord, 'op' | 'tool'>;

function claimOf({ op, tool }: Call, { usage }: StoredCallResult): SessionEvent[] {
  return usage && !isNoUsage(usage) ? [{ type: 'spend.reported', data: { op, tool, ...usage } }] : [];
}

export function completionOf(call: Call, { result, leftOpen }: { result: StoredCallResult; leftOpen?: string }) {
  const completed: SessionEvent<'call.completed'> = { type: 'call.completed', data: { op: call.op, result, leftOpen } };
  return { completed, events: [...claimOf(call, result), completed] };
}

/** For a call that outlived its session. */
export function settlementOf(call: Call, result: StoredCallResult): SessionEvent[] {
  return [...claimOf(call, result), { type: 'call.settled', data: { op: call.op, status: result.status } }];
}

export function emptyResult(status: StoredCallResult['status'], reason: string): StoredCallResult {
  return { status, text: '', parts: [], reason };
}
