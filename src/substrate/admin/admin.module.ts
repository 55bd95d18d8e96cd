import { Global, Module } from '@nestjs/common';
import { Changes } from './change.js';
import { MetricsController } from './metrics.controller.js';
import { WhoamiController } from './whoami.controller.js';

@Global()
@Module({ controllers: [MetricsController, WhoamiController], providers: [Changes], exports: [Changes] })
export class AdminModule {}
