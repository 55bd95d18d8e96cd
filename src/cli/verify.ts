import { existsSync } from 'node:fs';
import { QueryBus } from '@nestjs/cqrs';
import { request } from 'undici';
import { AppModule } from '../app.module.js';
import { adminToken } from '../platform/config/secrets.js';
import type { Settings } from '../platform/config/settings.js';
import { loadSettings } from '../platform/config/settings.module.js';
import { lockHolder } from '../platform/database/data-dir-lock.js';
import { messageOf, Refusal } from '../platform/refusal.js';
import { type Verification, VerifyJournal } from '../substrate/sessions/queries/verify-journal.js';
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
  const server = settings.databaseUrl ? undefined : lockHolder(settings.dataDir);
  const { streams, events, problems } = server
    ? await askServer(server.url, settings)
    : await withApplication(AppModule, (app) => app.get(QueryBus).execute(new VerifyJournal()));

  for (const { kind, stream, problem } of problems) console.log(`${kind} ${stream}: ${problem}`);
  console.log(
    `Checked ${events} events in ${streams} streams: ${problems.length > 0 ? `${problems.length} broken` : 'all intact'}.`,
  );
  return problems.length === 0;
}

/** Only one process can open the embedded database. */
async function askServer(url: string, settings: Settings): Promise<Verification> {
  const headers = { authorization: `Bearer ${adminToken(settings)}` };
  const { statusCode, body } = await request(`${url}/admin/verify`, {
    method: 'POST',
    headers,
    headersTimeout: 0,
  }).catch((error: unknown) => {
    throw new Refusal(
      'unavailable',
      `The server that has the embedded database open did not answer at ${url}: ${messageOf(error)}`,
    );
  });
  if (statusCode === 200) return (await body.json()) as Verification;
  throw new Refusal(
    'unavailable',
    `The server at ${url} answered HTTP ${statusCode}. Is LEGATION_ADMIN_TOKEN the one it uses?`,
  );
}
