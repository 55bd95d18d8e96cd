import { Global, Module } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { Lifecycle } from '../lifecycle.js';
import { log } from '../telemetry/log.js';
import { parseSettings, Settings } from './settings.js';

/** Reads `.env` into the environment, where the file's `${NAME}` references also look. */
export async function loadSettings(): Promise<Settings> {
  await ConfigModule.forRoot();
  const settings = parseSettings(process.env);
  log.level = settings.logLevel;
  return settings;
}

@Global()
@Module({
  providers: [{ provide: Settings, useFactory: loadSettings }, Lifecycle],
  exports: [Settings, Lifecycle],
})
export class SettingsModule {}
