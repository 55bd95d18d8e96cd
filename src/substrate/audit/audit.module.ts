import { Module } from '@nestjs/common';
import { RecordChangesHandler } from './commands/record-changes.js';
import { RecordRefusalHandler } from './commands/record-refusal.js';

@Module({ providers: [RecordChangesHandler, RecordRefusalHandler] })
export class AuditModule {}
