import { existsSync } from 'node:fs';
import { QueryBus } from '@nestjs/cqrs';
import { AppModule } from '../app.module.js';
import { loadSettings } from '../platform/config/load-settings.js';
import { adminToken } from '../platform/config/secrets.js';
import { lockHolder } from '../platform/database/data-dir-lock.js';
import { Refusal } from '../platform/refusal.js';
import { VerifyJournal, type Verification } from '../substrate/sessions/queries/verify-journal.js';
import { Api } from './api.js';
import { withApplication } from './application.js';
import { printJson, printable } from './print.js';
import { withProgress } from './progress.js';

/** Resolves to whether all is well. */
export async function verify({ json }: { json?: boolean }): Promise<boolean> {
  const settings = loadSettings();
  if (!settings.databaseUrl && !existsSync(settings.dataDir)) {
    throw new Refusal(
      'not_found',
      `There is no database in ${settings.dataDir}. Set DATABASE_URL or LEGATION_DATA_DIR`,
    );
  }
  // Only one process can open the embedded database.
  const server = settings.databaseUrl ? undefined : lockHolder(settings.dataDir);
  let progress = 'Checking';
  const query = new VerifyJournal((soFar) => (progress = `Checking: ${soFar.events} events so far`));
  const result = await withProgress(
    () => progress,
    () =>
      server
        ? new Api(server.url, adminToken(settings)).ask<Verification>('POST', '/admin/verify')
        : withApplication(AppModule, (app) => app.get(QueryBus).execute(query)),
  );
  if (json) printJson(result);
  else printVerification(result);
  return result.problems.length === 0;
}

function printVerification({ streams, events, tombstones, problems }: Verification): void {
  for (const { kind, stream, problem } of problems) console.log(printable(`${kind} ${stream}: ${problem}`));
  console.log(
    `Checked ${events} events in ${streams} streams${tombstones > 0 ? `, and ${tombstones} tombstones` : ''}: ${problems.length > 0 ? `${problems.length} broken` : 'all intact'}.`,
  );
}
