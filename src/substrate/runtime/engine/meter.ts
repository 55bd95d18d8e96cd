import { z } from 'zod';
import { describe, violationsOf } from '../../../platform/refusal.js';
import type { Budget } from '../../../sdk/index.js';
import {
  exhausted,
  isUnlimited,
  less,
  MAX_TOKENS,
  MAX_USD,
  stricter,
  toBudget,
  toNano,
  type Allowance,
} from '../../sessions/model/budget.js';
import { budgetFailure, failure, type MeteredSpend } from '../../sessions/model/events.js';
import { budgetLeft } from '../../sessions/model/schedule.js';
import type { RemoteStage } from '../model/remote.js';
import { CapWatch } from './cap-watch.js';
import type { Host } from './host.js';
import { currentStep } from './step-scope.js';
import { meteredEvent, type Tenure } from './tenure.js';

const tokens = z.int().min(0).max(MAX_TOKENS);

const SPEND = z.object({
  model: z.string().max(256).optional(),
  inputTokens: tokens,
  outputTokens: tokens,
  cachedTokens: tokens.optional(),
  costUsd: z.number().min(0).max(MAX_USD).optional(),
});

export function parseSpend(given: unknown): Omit<MeteredSpend, 'step'> {
  const parsed = SPEND.safeParse(given);
  if (!parsed.success) throw new TypeError(`run.spend: ${describe(violationsOf(parsed.error))}`);
  const { costUsd, ...counts } = parsed.data;
  return { ...counts, costNano: costUsd === undefined ? undefined : toNano(costUsd) };
}

/** Spend, and what is left of the budget. */
export class Meter {
  private spendToSkip = 0;
  /** Earlier readings, the next one last. */
  private readonly readings: Allowance[] = [];

  private readonly cap: CapWatch | undefined;

  constructor(
    host: Host,
    private readonly tenure: Tenure,
  ) {
    this.cap = host.capRoom && new CapWatch(host, host.capRoom);
    for (const event of host.past) {
      if (event.type === 'spend.metered' && event.data.step === undefined) this.spendToSkip++;
      if (event.type === 'budget.read') this.readings.push(event.data.left);
    }
    this.readings.reverse();
  }

  get recorded(): RemoteStage['recorded'] {
    return { readings: this.readings.toReversed(), spends: this.spendToSkip };
  }

  budgetLeft(): Allowance {
    return this.lessHeld(budgetLeft(this.tenure.session, Date.now()));
  }

  /** Of the budget and of the caller's spend caps. */
  left(): Allowance {
    return this.lessHeld(stricter(budgetLeft(this.tenure.session, Date.now()), { costNano: this.cap?.leftNano }));
  }

  /** Whether a cap, and not the run's own budget, sets the cost that is left. */
  get isCapped(): boolean {
    return (this.cap?.leftNano ?? Infinity) < (budgetLeft(this.tenure.session, Date.now()).costNano ?? Infinity);
  }

  /** Before work starts: fails the session, and throws, if other sessions have used up a cap meanwhile. */
  async confirmCap(): Promise<void> {
    if (!this.cap) return;
    await this.cap.confirm();
    if (!this.tenure.live || !this.admit({ costNano: this.lessHeld({ costNano: this.cap.leftNano }).costNano }))
      throw this.tenure.reason;
  }

  /** The agent may branch on a reading, so a replay must be given the same one. */
  read(): Budget {
    const left = this.budgetLeft();
    if (isUnlimited(left) || currentStep(this.tenure)) return toBudget(left);
    const earlier = this.readings.pop();
    if (!earlier) this.tenure.write([{ type: 'budget.read', data: { left } }]);
    return toBudget(earlier ?? left);
  }

  /** Fails the session, and returns false, if nothing is left. */
  admit(left = this.left()): boolean {
    const dimension = exhausted(left);
    if (!dimension) return true;
    const capped = left.costNano === 0 && this.lessHeld({ costNano: this.cap?.leftNano }).costNano === 0 && this.cap;
    this.tenure.end(
      capped ? failure('spend_cap', capped.reason) : budgetFailure(dimension),
      left.wallClockMs === 0 ? 'deadline' : 'ended',
    );
    return false;
  }

  spend(given: unknown): void {
    this.record(parseSpend(given));
  }

  record(turn: Omit<MeteredSpend, 'step'>): void {
    const step = currentStep(this.tenure)?.op;
    if (step === undefined && this.spendToSkip > 0) return void this.spendToSkip--;

    const spend = { ...turn, step };
    const before = this.left();
    const held = step === undefined ? undefined : this.tenure.heldSpend.get(step);
    if (held) held.push(spend);
    else this.tenure.writeOrSettle([meteredEvent(spend)]);
    if (this.tenure.live && !this.admit(before)) throw this.tenure.reason;
    // A reading that fails is made again before the next step or call.
    this.cap?.refresh().catch(() => undefined);
  }

  private lessHeld(allowance: Allowance): Allowance {
    const held = [...this.tenure.heldSpend.values()].flat();
    const costNano = held.reduce((sum, spend) => sum + (spend.costNano ?? 0), 0);
    return less(allowance, { costNano, turns: held.length });
  }
}
