import { existsSync } from 'node:fs';
import { QueryBus } from '@nestjs/cqrs';
import { AppModule } from '../app.module.js';
import { adminToken } from '../platform/config/secrets.js';
import { loadSettings } from '../platform/config/settings.module.js';
import { lockHolder } from '../platform/database/data-dir-lock.js';
import { Refusal } from '../platform/refusal.js';
import { type Verification, VerifyJournal } from '../substrate/sessions/queries/verify-journal.js';
import { Api } from './api.js';
import { withApplication } from './application.js';

/** Resolves to whether all is well. */
export async function verify(): Promise<boolean> {
  const settings = await loadSettings();
  if (!settings.databaseUrl && !existsSync(settings.dataDir)) {
    throw new Refusal(
      'not_found',
      `There is no database in ${settings.dataDir}. Set DATABASE_URL or LEGATION_DATA_DIR`,
    );
  }
  // Only one process can open the embedded database.
  const server = settings.databaseUrl ? undefined : lockHolder(settings.dataDir);
  const { streams, events, tombstones, problems } = server
    ? await (
        await Api.open({ server: server.url, token: adminToken(settings) })
      ).ask<Verification>('POST', '/admin/verify')
    : await withApplication(AppModule, (app) => app.get(QueryBus).execute(new VerifyJournal()));

  for (const { kind, stream, problem } of problems) console.log(`${kind} ${stream}: ${problem}`);
  console.log(
    `Checked ${events} events in ${streams} streams${tombstones > 0 ? `, and ${tombstones} tombstones` : ''}: ${problems.length > 0 ? `${problems.length} broken` : 'all intact'}.`,
  );
  return problems.length === 0;
}
