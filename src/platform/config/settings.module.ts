import { Global, Module } from '@nestjs/common';
import { Lifecycle } from '../lifecycle.js';
import { loadSettings } from './load-settings.js';
import { Settings } from './settings.js';

@Global()
@Module({
  providers: [{ provide: Settings, useFactory: loadSettings }, Lifecycle],
  exports: [Settings, Lifecycle],
})
export class SettingsModule {}
