import { Command, CommandHandler } from '@nestjs/cqrs';
import { retryThroughOutages } from '../../../platform/database/outage.js';
import { Lifecycle } from '../../../platform/lifecycle.js';
import { KeyedLimit } from '../../../platform/limits/keyed-limit.js';
import type { Stream } from '../../journal/chain.js';
import type { SessionEvent } from '../model/events.js';
import { unsettledCalls } from '../model/schedule.js';
import { isTerminal, type Session } from '../model/session.js';
import { SessionStore } from '../store/session-store.js';

/** Records spend, or the end of a call, that came after a session's terminal event. */
export class SettleSession extends Command<void> {
  constructor(
    readonly stream: Stream,
    readonly events: SessionEvent[],
  ) {
    super();
  }
}

@CommandHandler(SettleSession)
export class SettleSessionHandler {
  /** One at a time for each session, so that they do not keep conflicting with each other. */
  private readonly turns = new KeyedLimit(1);

  constructor(
    private readonly store: SessionStore,
    private readonly lifecycle: Lifecycle,
  ) {}

  execute({ stream, events }: SettleSession): Promise<void> {
    return this.turns.run(stream.id, () =>
      retryThroughOutages(() => this.settle(stream, events), this.lifecycle.closing),
    );
  }

  private async settle(stream: Stream, events: SessionEvent[]): Promise<void> {
    for (let written = false; !written;) {
      const { draft } = await this.store.load(stream);
      draft.add(stillOwed(draft.session, events));
      // It waits out an outage with the same batch, so that spend is recorded once whether or not a try got through.
      written = draft.unsentEvents.length === 0 || (await this.store.writer(draft).begin(Infinity)) !== undefined;
    }
  }
}

/** A call's owner and a job may both settle it. */
function stillOwed(session: Session, events: SessionEvent[]): SessionEvent[] {
  if (!isTerminal(session)) return [];
  const open = [...unsettledCalls(session), ...session.stepsInFlight];
  return events.filter(({ data }) => !('op' in data) || open.includes(data.op));
}
