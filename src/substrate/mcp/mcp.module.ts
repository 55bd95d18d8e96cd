import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { collectionController } from '../admin/collection.controller.js';
import { MCP_SERVERS, PutMcpServerHandler } from './commands/put-mcp-server.js';
import { Connections } from './connections.js';
import { McpTools } from './mcp-tools.js';
import { McpServer } from './model/mcp-server.entity.js';

@Module({
  imports: [TypeOrmModule.forFeature([McpServer])],
  controllers: [collectionController(MCP_SERVERS)],
  providers: [Connections, McpTools, PutMcpServerHandler],
})
export class McpModule {}
