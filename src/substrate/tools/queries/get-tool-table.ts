import { DiscoveryService } from '@nestjs/core';
import { Query, QueryHandler } from '@nestjs/cqrs';
import { ProvidesTools, type ToolNamespace } from '../model/tool.js';
import { ToolTable } from '../model/tool-table.js';

export class GetToolTable extends Query<ToolTable> {}

@QueryHandler(GetToolTable)
export class GetToolTableHandler {
  private table: ToolTable | undefined;

  constructor(private readonly discovery: DiscoveryService) {}

  execute(): Promise<ToolTable> {
    this.table ??= new ToolTable(
      new Map(
        this.discovery
          .getProviders({ metadataKey: ProvidesTools.KEY })
          .map((provider) => [
            String(this.discovery.getMetadataByDecorator(ProvidesTools, provider)),
            provider.instance as ToolNamespace,
          ]),
      ),
    );
    return Promise.resolve(this.table);
  }
}
