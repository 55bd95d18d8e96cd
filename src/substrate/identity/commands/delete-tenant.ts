import { Command, CommandHandler } from '@nestjs/cqrs';
import { sql } from '../../../platform/database/database.js';
import { Refusal } from '../../../platform/refusal.js';
import type { Change } from '../../admin/change.js';
import { Tenant } from '../model/tenant.entity.js';

/** Takes its clients, credentials, peers and agents with it. */
export class DeleteTenant extends Command<void> {
  constructor(
    readonly change: Change,
    readonly tenantId: string,
  ) {
    super();
  }
}

const FORGET_AGENTS = sql('DELETE FROM agent_versions WHERE tenant_id = $1');
export const ANY_SESSION = sql('SELECT FROM sessions WHERE tenant_id = $1 LIMIT 1');

@CommandHandler(DeleteTenant)
export class DeleteTenantHandler {
  async execute({ change, tenantId }: DeleteTenant): Promise<void> {
    if ((await change.transaction.query(ANY_SESSION, [tenantId])).length > 0) {
      throw new Refusal('conflict', 'The tenant still has sessions. It needs an erasure first, with { "all": true }');
    }
    await change.transaction.query(FORGET_AGENTS, [tenantId]);
    const tenant = await change.manager.findOneBy(Tenant, { id: tenantId });
    if (tenant) await change.remove(Tenant, tenant);
  }
}
