import { Global, Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { TerminusModule } from '@nestjs/terminus';
import { masterKey } from './config/secrets.js';
import { Settings } from './config/settings.js';
import { SettingsModule } from './config/settings.module.js';
import { Database } from './database/database.js';
import { DatabaseModule } from './database/database.module.js';
import { Egress } from './egress/egress.js';
import { GrpcChannels } from './egress/grpc-channels.js';
import { HealthController } from './health/health.controller.js';
import { ProblemFilter } from './http/problem.filter.js';
import { StreamSlots } from './http/stream-slots.js';
import { Jobs } from './jobs/jobs.js';
import { Keyring } from './keys/keyring.js';

@Global()
@Module({
  imports: [SettingsModule, DatabaseModule, TerminusModule.forRoot({ logger: false })],
  controllers: [HealthController],
  providers: [
    { provide: APP_FILTER, useClass: ProblemFilter },
    GrpcChannels,
    Jobs,
    StreamSlots,
    { provide: Egress, inject: [Settings], useFactory: (settings: Settings) => new Egress(settings) },
    {
      provide: Keyring,
      inject: [Database, Settings],
      useFactory: (database: Database, settings: Settings) => Keyring.open(database, masterKey(settings)),
    },
  ],
  exports: [Egress, GrpcChannels, Jobs, Keyring, StreamSlots],
})
export class PlatformModule {}
