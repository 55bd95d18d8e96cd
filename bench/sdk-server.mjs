// The official SDK's server, with the same agents as ours: on its Postgres store if DATABASE_URL is set, else in memory.
import { DatabaseTaskStore } from '@a2a-js/sdk/server/database';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { sdkApp } from '../test/support/sdk-server.mjs';

const { PORT, DATABASE_URL } = process.env;
const pool = DATABASE_URL && new pg.Pool({ connectionString: DATABASE_URL, max: 10 });
const store = pool && new DatabaseTaskStore(new Kysely({ dialect: new PostgresDialect({ pool }) }));

function agent({ text, emit, setStatus }) {
  const chunks = Number(/^chunks (\d+)$/.exec(text)?.[1] ?? 0);
  if (chunks === 0) emit(text);
  for (let chunk = 0; chunk < chunks; chunk++) emit(`${chunk},`, chunk > 0);
  setStatus('COMPLETED');
}

sdkApp({ url: `http://127.0.0.1:${PORT}`, agent, store }).listen(PORT, '127.0.0.1', () => console.log('listening'));
