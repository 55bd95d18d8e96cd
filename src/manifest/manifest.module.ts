import { Module } from '@nestjs/common';
import { ApplyFileHandler } from './commands/apply-file.js';
import { TenantsController } from './tenants.controller.js';

@Module({ controllers: [TenantsController], providers: [ApplyFileHandler] })
export class ManifestModule {}
