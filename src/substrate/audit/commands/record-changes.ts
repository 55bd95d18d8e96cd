import { Command, CommandHandler } from '@nestjs/cqrs';
import type { Transaction } from '../../../platform/database/database.js';
import { Journal } from '../../journal/journal.js';
import type { Actor } from '../../sessions/model/events.js';
import { auditStream } from '../audit-stream.js';

/** Says which row changed, and never what it holds. */
export interface AdminChange {
  tenantId: string;
  collection: string;
  id: string;
  action: 'created' | 'updated' | 'deleted';
}

export class RecordChanges extends Command<void> {
  constructor(
    readonly transaction: Transaction,
    readonly actor: Actor,
    readonly source: string,
    readonly changes: AdminChange[],
  ) {
    super();
  }
}

@CommandHandler(RecordChanges)
export class RecordChangesHandler {
  constructor(private readonly journal: Journal) {}

  async execute({ transaction, actor, source, changes }: RecordChanges): Promise<void> {
    for (const tenantId of new Set(changes.map((change) => change.tenantId))) {
      const events = changes
        .filter((change) => change.tenantId === tenantId)
        .map(({ collection, id, action }) => ({
          type: 'admin.changed',
          data: { actor, source, collection, id, action },
        }));
      await this.journal.record(transaction, auditStream(tenantId, new Date()), events);
    }
  }
}
