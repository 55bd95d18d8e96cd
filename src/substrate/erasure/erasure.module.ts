import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { ScheduleErasureHandler } from './commands/schedule-erasure.js';
import { Eraser } from './eraser.js';
import { Erasure } from './erasure.entity.js';
import { ErasuresController } from './erasures.controller.js';
import { Retention } from './retention.js';

@Module({
  imports: [TypeOrmModule.forFeature([Erasure])],
  controllers: [ErasuresController],
  providers: [Eraser, Retention, ScheduleErasureHandler],
})
export class ErasureModule {}
