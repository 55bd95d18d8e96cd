import { z } from 'zod';
import { isRecord } from '../../platform/json.js';
import { invalid, violationsOf } from '../../platform/refusal.js';
import type { JsonObject } from '../../sdk/index.js';
import {
  addUsage,
  type Allowance,
  isNoUsage,
  isUnlimited,
  MAX_TOKENS,
  toAllowance,
  toBudget,
  toNano,
  toUsd,
  type Usage,
} from '../../substrate/sessions/model/budget.js';
import { isTerminal, type Session } from '../../substrate/sessions/model/session.js';

const error = 'must be a number, zero or more';
const amount = z.number({ error }).min(0, { error }).nullish();

const BUDGET = z.object(
  { max_cost_usd: amount, max_turns: amount, max_wall_clock_minutes: amount },
  { error: 'must be an object' },
);

/** Splits a caller's message metadata into its budget and what the agent sees. */
export function splitMetadata(metadata: JsonObject | undefined): { budget?: Allowance; rest?: JsonObject } {
  if (!isRecord(metadata?.swarmkit) || metadata.swarmkit.budget === undefined) return { rest: metadata };
  const {
    swarmkit: { budget, ...otherKeys },
    ...rest
  } = metadata as { swarmkit: JsonObject };
  const parsed = BUDGET.safeParse(budget ?? {});
  if (!parsed.success) {
    const at = (field: string) => ['message.metadata.swarmkit.budget', field].filter(Boolean).join('.');
    throw invalid(violationsOf(parsed.error).map(({ field, message }) => ({ field: at(field), message })));
  }
  return {
    budget: toAllowance({
      maxCostUsd: parsed.data.max_cost_usd ?? undefined,
      maxTurns: parsed.data.max_turns ?? undefined,
      maxWallClockMinutes: parsed.data.max_wall_clock_minutes ?? undefined,
    }),
    rest: Object.keys(otherKeys).length > 0 ? { ...rest, swarmkit: otherKeys } : rest,
  };
}

/** For a message to a peer. */
export function budgetMetadata(allowance: Allowance | undefined): JsonObject {
  if (!allowance || isUnlimited(allowance)) return {};
  const { maxCostUsd, maxTurns, maxWallClockMinutes } = toBudget(allowance);
  const budget = { max_cost_usd: maxCostUsd, max_turns: maxTurns, max_wall_clock_minutes: maxWallClockMinutes };
  return { swarmkit: { budget: budget as JsonObject } };
}

function wireUsage({ inputTokens, outputTokens, costNano }: Usage): JsonObject {
  return { input_tokens: inputTokens, output_tokens: outputTokens, cost_usd: toUsd(costNano) };
}

/** What a terminal task says of its run. `swarmkit.usage` includes what was delegated, so a budget holds across hops. */
export function runMetadata(session: Session): JsonObject | undefined {
  if (!isTerminal(session)) return undefined;
  const { id, metered, reported, outcome } = session;
  const total = addUsage(metered, reported);
  return {
    swarmkit: { run_id: id, ...(!isNoUsage(total) && { usage: wireUsage(total) }) },
    legation: {
      usage: { metered: wireUsage(metered), reported: wireUsage(reported) },
      ...(outcome?.reason !== undefined && { reason: outcome.reason }),
      ...(outcome?.partial && { partial: true }),
    },
  };
}

const claimed = z.number().min(0).default(0);

const CLAIM = z.object({
  swarmkit: z.object({ usage: z.object({ input_tokens: claimed, output_tokens: claimed, cost_usd: claimed }) }),
});

/** What a peer's task says it spent. A claim that is negative or not a number is no claim; a huge one is capped. */
export function claimedUsage(metadata: unknown): Usage | undefined {
  const usage = CLAIM.safeParse(metadata).data?.swarmkit.usage;
  const tokens = (count: number) => Math.min(Math.round(count), MAX_TOKENS);
  return (
    usage && {
      inputTokens: tokens(usage.input_tokens),
      outputTokens: tokens(usage.output_tokens),
      costNano: toNano(usage.cost_usd),
    }
  );
}
