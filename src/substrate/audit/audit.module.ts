import { Module } from '@nestjs/common';
import { RecordChangesHandler } from './commands/record-changes.js';
import { RecordRefusalHandler } from './commands/record-refusal.js';
import { IdentifyReaderHandler } from './queries/identify-reader.js';
import { ReadCapRoomHandler } from './queries/read-cap-room.js';
import { ReadEventsHandler } from './queries/read-events.js';
import { ReadUsageHandler } from './queries/read-usage.js';
import { ReadsController } from './reads.controller.js';

@Module({
  controllers: [ReadsController],
  providers: [
    RecordChangesHandler,
    RecordRefusalHandler,
    IdentifyReaderHandler,
    ReadCapRoomHandler,
    ReadEventsHandler,
    ReadUsageHandler,
  ],
})
export class AuditModule {}
