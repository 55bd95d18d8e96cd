import { Command, CommandHandler, QueryBus } from '@nestjs/cqrs';
import { Settings } from '../../../platform/config/settings.js';
import { invalidField, Refusal } from '../../../platform/refusal.js';
import { LoadAgentVersion } from '../../agents/queries/load-agent-version.js';
import type { Message } from '../model/content.js';
import { dedupeKeyOf } from '../model/dedupe.js';
import type { Actor } from '../model/events.js';
import { checkIntake, journalFull } from '../model/intake.js';
import { expiry } from '../model/schedule.js';
import type { SessionRef } from '../model/scope.js';
import { fold, isTerminal, type Session } from '../model/session.js';
import { Capacity } from '../ownership/capacity.js';
import { Dispatcher } from '../ownership/dispatcher.js';
import { Runner } from '../ownership/runner.js';
import { SessionStore, type Loaded } from '../store/session-store.js';

/** Refused as a `conflict` unless the session has an open question, or this answer is a repeat. */
export class AnswerSession extends Command<Session> {
  constructor(
    readonly ref: SessionRef,
    readonly answer: { by: Actor; message: Message; contextId?: string },
  ) {
    super();
  }
}

@CommandHandler(AnswerSession)
export class AnswerSessionHandler {
  constructor(
    private readonly store: SessionStore,
    private readonly runner: Runner,
    private readonly capacity: Capacity,
    private readonly dispatcher: Dispatcher,
    private readonly queries: QueryBus,
    private readonly settings: Settings,
  ) {}

  async execute({ ref, answer }: AnswerSession): Promise<Session> {
    for (;;) {
      const session = await this.tryAnswer(await this.store.load(ref), answer);
      if (session) return session;
    }
  }

  /** Resolves to undefined if the session changed meanwhile. */
  private async tryAnswer({ draft, past }: Loaded, { by, message, contextId }: AnswerSession['answer']) {
    const { session } = draft;
    const { tenantId, agent } = session;
    const { limits } = this.settings;
    if (contextId !== undefined && contextId !== session.contextId) {
      throw invalidField('message.contextId', 'is not the context of that task');
    }
    const version = await this.queries.execute(new LoadAgentVersion(tenantId, agent, session.agentVersion));
    const dedupeKey = version.spec.deduplicate ? dedupeKeyOf({ tenantId, callerId: by.id, agent, message }) : undefined;
    const answeredAt = dedupeKey === undefined ? undefined : session.answeredAt.get(dedupeKey);
    if (answeredAt !== undefined && Date.now() - answeredAt < limits.dedupeSeconds * 1000) return session;

    const expired = session.question && expiry(session, Date.now());
    if (expired) {
      draft.add([expired]);
      await this.store.writer(draft).begin();
      return undefined;
    }
    if (!session.question) {
      throw new Refusal(
        'conflict',
        isTerminal(session)
          ? 'The task has ended, and takes no more messages'
          : 'The task is not waiting for an answer',
      );
    }
    checkIntake(message, version.spec.inputModes, limits);
    const data = { op: session.question.op, answer: message, by, dedupeKey };
    if (!draft.add([{ type: 'session.answered', data }], limits.journalBytes))
      throw new Refusal('too_large', journalFull(limits));

    const committed = await (this.capacity.admitsNow(session)
      ? this.runner.launch({ draft, past })
      : this.dispatcher.queue(session, this.store.writer(draft).begin()));
    return committed && fold(session, [...past, ...committed]);
  }
}
