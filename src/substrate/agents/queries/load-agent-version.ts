import { Query, QueryHandler } from '@nestjs/cqrs';
import { LRUCache } from 'lru-cache';
import { Database } from '../../../platform/database/database.js';
import { memoise } from '../../../platform/database/row-caches.js';
import type { AgentFunction, JsonObject } from '../../../sdk/index.js';
import { loadModule } from '../load-module.js';
import { AgentModule, AgentVersion } from '../model/agent.entity.js';
import type { AgentSpec } from '../model/published-agent.js';

export interface LoadedAgent {
  spec: AgentSpec;
  tools: string[];
  credentials: string[];
  /** A copy for each run, so that one cannot change what the next sees. */
  readonly config: JsonObject;
  /** Rejects if the module's own top-level code throws. */
  load(): Promise<AgentFunction>;
}

export class LoadAgentVersion extends Query<LoadedAgent> {
  constructor(
    readonly tenantId: string,
    readonly name: string,
    readonly version: number,
  ) {
    super();
  }
}

@QueryHandler(LoadAgentVersion)
export class LoadAgentVersionHandler {
  private readonly load = memoise(new LRUCache({ max: 1000 }), (tenantId: string, name: string, version: number) =>
    this.read(tenantId, name, version),
  );

  constructor(private readonly database: Database) {}

  execute({ tenantId, name, version }: LoadAgentVersion): Promise<LoadedAgent> {
    return this.load(tenantId, name, version);
  }

  private async read(tenantId: string, name: string, version: number): Promise<LoadedAgent> {
    const { spec } = await this.database.manager.findOneByOrFail(AgentVersion, { tenantId, name, version });
    const bundle = await this.database.manager.findOneByOrFail(AgentModule, { digest: spec.moduleDigest });
    const config = JSON.stringify(spec.config);
    let loading: Promise<AgentFunction> | undefined;
    return {
      spec,
      tools: spec.tools,
      credentials: spec.credentials,
      get config() {
        return JSON.parse(config) as JsonObject;
      },
      load: () => (loading ??= loadModule(bundle, tenantId)),
    };
  }
}
