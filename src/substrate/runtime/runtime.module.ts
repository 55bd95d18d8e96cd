import { Module } from '@nestjs/common';
import { PrepareExecutionHandler } from './commands/prepare-execution.js';

@Module({ providers: [PrepareExecutionHandler] })
export class RuntimeModule {}
