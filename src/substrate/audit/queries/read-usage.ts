import { Query, QueryHandler } from '@nestjs/cqrs';
import { Database } from '../../../platform/database/database.js';
import { AMOUNTS } from '../../journal/usage-ledger.js';
import type { Scope } from '../../sessions/model/scope.js';
import type { Grouping, UsageRow } from '../model/usage-view.js';

/** From `from`, up to but not including `to`, in epoch milliseconds. */
export class ReadUsage extends Query<UsageRow[]> {
  constructor(
    readonly scope: Scope,
    readonly range: { from: number; to: number },
    readonly groupBy: readonly Grouping[],
  ) {
    super();
  }
}

export const DAY_MS = 24 * 60 * 60_000;

const COLUMNS: Partial<Record<Grouping, string>> = {
  agent: 'agent',
  client: 'caller',
  day: "to_char(day, 'YYYY-MM-DD')",
};

@QueryHandler(ReadUsage)
export class ReadUsageHandler {
  constructor(private readonly database: Database) {}

  /** Whole days come from their totals, and only the part of a day at either end from its entries. */
  execute({ scope: { tenantId, callerId }, range: { from, to }, groupBy }: ReadUsage): Promise<UsageRow[]> {
    const firstMidnight = Math.min(Math.ceil(from / DAY_MS) * DAY_MS, to);
    const lastMidnight = Math.max(Math.floor(to / DAY_MS) * DAY_MS, firstMidnight);
    const dayOf = (instant: string) => `(${instant}::timestamptz AT TIME ZONE 'UTC')::date`;
    const select = (day: string, table: string, during: string) => `
      SELECT ${day} AS day, caller, agent, model, tool, ${AMOUNTS.join(', ')} FROM ${table}
      WHERE tenant_id = $1 AND ${during} ${callerId ? 'AND caller_id = $6' : ''}`;
    const keys = [
      'model',
      'tool',
      ...groupBy.flatMap((name) => (COLUMNS[name] ? `${COLUMNS[name]} AS "${name}"` : [])),
    ];
    return this.database.query(
      `SELECT ${keys.join(', ')}, ${AMOUNTS.map((amount) => `sum(${amount})::float8 AS ${amount}`).join(', ')}
       FROM (
         ${select(dayOf('at'), 'usage_entries', 'at >= $2 AND at < $3')}
         UNION ALL ${select('day', 'usage_days', `day >= ${dayOf('$3')} AND day < ${dayOf('$4')}`)}
         UNION ALL ${select(dayOf('at'), 'usage_entries', 'at >= $4 AND at < $5')}
       ) AS usage GROUP BY ${keys.map((_key, index) => index + 1).join(', ')}`,
      [
        tenantId,
        ...[from, firstMidnight, lastMidnight, to].map((instant) => new Date(instant)),
        ...(callerId ? [callerId] : []),
      ],
    );
  }
}
