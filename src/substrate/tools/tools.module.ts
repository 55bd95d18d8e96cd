import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { GetToolTableHandler } from './queries/get-tool-table.js';

@Module({ imports: [DiscoveryModule], providers: [GetToolTableHandler] })
export class ToolsModule {}
