import { Module } from '@nestjs/common';
import { AuditExportController } from './audit-export.controller.js';
import { RecordChangesHandler } from './commands/record-changes.js';
import { RecordRefusalHandler } from './commands/record-refusal.js';
import { ExportAuditHandler } from './queries/export-audit.js';
import { IdentifyReaderHandler } from './queries/identify-reader.js';
import { ReadCapRoomHandler } from './queries/read-cap-room.js';
import { ReadEventsHandler } from './queries/read-events.js';
import { ReadUsageHandler } from './queries/read-usage.js';
import { ReadsController } from './reads.controller.js';

@Module({
  controllers: [ReadsController, AuditExportController],
  providers: [
    RecordChangesHandler,
    RecordRefusalHandler,
    IdentifyReaderHandler,
    ReadCapRoomHandler,
    ExportAuditHandler,
    ReadEventsHandler,
    ReadUsageHandler,
  ],
})
export class AuditModule {}
