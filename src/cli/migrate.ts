import { Module } from '@nestjs/common';
import { SettingsModule } from '../platform/config/settings.module.js';
import { DatabaseModule } from '../platform/database/database.module.js';
import { withApplication } from './application.js';

/** Without the keyring, so that migrating needs no secret. */
@Module({ imports: [SettingsModule, DatabaseModule] })
class MigrationModule {}

export async function migrate(): Promise<void> {
  await withApplication(MigrationModule, () => Promise.resolve());
  console.log('The schema is up to date.');
}
