import { Query, QueryHandler } from '@nestjs/cqrs';
import type { Crew } from '../model/crew.js';
import { WorkerPool } from '../worker-pool.js';

export class FindCrews extends Query<Crew[]> {
  constructor(
    readonly tenantId: string,
    readonly agent: string,
  ) {
    super();
  }
}

@QueryHandler(FindCrews)
export class FindCrewsHandler {
  constructor(private readonly pool: WorkerPool) {}

  execute({ tenantId, agent }: FindCrews): Promise<Crew[]> {
    return Promise.resolve(this.pool.crewsFor(tenantId, agent));
  }
}
