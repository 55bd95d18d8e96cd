import { Global, Module } from '@nestjs/common';
import { Changes } from './change.js';
import { MetricsController } from './metrics.controller.js';

@Global()
@Module({ controllers: [MetricsController], providers: [Changes], exports: [Changes] })
export class AdminModule {}
