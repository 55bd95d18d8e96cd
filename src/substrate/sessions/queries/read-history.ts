import { Query, QueryHandler } from '@nestjs/cqrs';
import { Database } from '../../../platform/database/database.js';
import type { Turn } from '../../../sdk/index.js';
import { eventOf } from '../../journal/chain.js';
import { readPrefixes } from '../../journal/read.js';
import type { SessionEvent } from '../model/events.js';
import { type HistoryCut, turnsOf } from '../model/history.js';
import { fold, type Session } from '../model/session.js';

export class ReadHistory extends Query<Turn[]> {
  constructor(
    readonly session: Session,
    readonly cut: HistoryCut,
  ) {
    super();
  }
}

@QueryHandler(ReadHistory)
export class ReadHistoryHandler {
  constructor(private readonly database: Database) {}

  async execute({ session: { tenantId, acceptedAt }, cut }: ReadHistory): Promise<Turn[]> {
    const streams = await readPrefixes(
      this.database,
      cut.map((prefix) => ({ tenantId, ...prefix })),
    );
    return streams.flatMap(({ stream, links }) => {
      const before = links.filter(({ at }) => at <= acceptedAt);
      return before.length > 0 ? turnsOf(fold(stream, before.map(eventOf<SessionEvent>))) : [];
    });
  }
}
