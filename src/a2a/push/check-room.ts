import { citeLimit, type Limits } from '../../platform/config/settings.js';
import { type Queryable, sql } from '../../platform/database/database.js';
import { invalidField } from '../../platform/refusal.js';

const COUNT_OTHERS = sql<{ count: number }>('SELECT count(*)::int FROM webhooks WHERE session_id = $1 AND name <> $2');

export async function checkRoom(database: Queryable, sessionId: string, name: string, limits: Limits): Promise<void> {
  const [others] = await database.query(COUNT_OTHERS, [sessionId, name]);
  if ((others?.count ?? 0) < limits.taskWebhooks) return;
  throw invalidField('taskId', `already has as many webhooks as the limit of ${citeLimit(limits, 'taskWebhooks')}`);
}
