import { Command, CommandHandler } from '@nestjs/cqrs';
import { Refusal } from '../../../platform/refusal.js';
import type { EventData } from '../model/events.js';
import { expiry } from '../model/schedule.js';
import type { SessionRef } from '../model/scope.js';
import type { Session } from '../model/session.js';
import { Dispatcher } from '../ownership/dispatcher.js';
import { SessionStore } from '../store/session-store.js';

type Decision = EventData['call.decided'];

/** Approves or denies one call of a session that waits for it. The same decision may be repeated. */
export class DecideCall extends Command<Session> {
  constructor(
    readonly ref: SessionRef,
    readonly decision: Decision,
  ) {
    super();
  }
}

@CommandHandler(DecideCall)
export class DecideCallHandler {
  constructor(
    private readonly store: SessionStore,
    private readonly dispatcher: Dispatcher,
  ) {}

  async execute({ ref, decision }: DecideCall): Promise<Session> {
    for (;;) {
      const { draft, past } = await this.store.load(ref);
      const { session } = draft;
      const earlier = past.find(({ type, data }) => type === 'call.decided' && data.op === decision.op);
      if (earlier?.type === 'call.decided') {
        if (earlier.data.approved === decision.approved) return session;
        throw new Refusal('conflict', `That call has already been ${earlier.data.approved ? 'approved' : 'denied'}`);
      }
      if (session.state !== 'awaiting_approval' || !session.undecided.has(decision.op))
        throw new Refusal('conflict', `The session is not waiting for a decision on call ${decision.op}`);

      const expired = expiry(session, Date.now());
      draft.add([expired ?? { type: 'call.decided', data: decision }]);
      if (!(await this.store.writer(draft).begin()) || expired) continue;
      this.dispatcher.poke();
      return session;
    }
  }
}
