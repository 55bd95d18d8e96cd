import { Global, Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DataSource, type DataSourceOptions } from 'typeorm';
import { Settings } from '../config/settings.js';
import { messageOf, Refusal } from '../refusal.js';
import { dataSourceOptions, migrate } from './data-source.js';
import { Database } from './database.js';
import { Notifications } from './notifications.js';
import { RowCaches } from './row-caches.js';

/** A failover can swallow packets without closing the connection, and TCP takes minutes to notice. */
const QUERY_TIMEOUT_MS = 20_000;

/** Opens and migrates the database. Without a URL, it is the embedded one, which then closes with its data source. */
async function open(settings: Settings, entities?: DataSourceOptions['entities']): Promise<DataSource> {
  const embedded = settings.databaseUrl ? undefined : await (await import('./embedded.js')).startEmbedded(settings);
  const connection = { url: embedded?.url ?? settings.databaseUrl, poolSize: 1, embedded: embedded !== undefined };
  const migrator = await new DataSource(dataSourceOptions(connection)).initialize().catch((error: unknown) => {
    const cause = error instanceof AggregateError ? (error.errors[0] as unknown) : error;
    throw new Refusal('unavailable', `DATABASE_URL: could not connect to Postgres: ${messageOf(cause)}`);
  });
  await migrate(migrator).finally(() => migrator.destroy());

  const pool = embedded
    ? connection
    : { ...connection, poolSize: settings.databasePool, queryTimeoutMs: QUERY_TIMEOUT_MS };
  return new (class extends DataSource {
    override async destroy(): Promise<void> {
      await super.destroy();
      await embedded?.stop();
    }
  })({ ...dataSourceOptions(pool), entities }).initialize();
}

@Global()
@Module({
  imports: [
    TypeOrmModule.forRootAsync({
      inject: [Settings],
      useFactory: (settings: Settings) => ({
        type: 'postgres',
        autoLoadEntities: true,
        toRetry: () => false,
        extra: settings,
      }),
      dataSourceFactory: (options) => open(options?.extra as Settings, options?.entities),
    }),
  ],
  providers: [Database, Notifications, RowCaches],
  exports: [Database, Notifications, RowCaches],
})
export class DatabaseModule {}
