import { Command, CommandHandler } from '@nestjs/cqrs';
import type { Change, Saved } from '../../admin/change.js';
import { Tenant } from '../model/tenant.entity.js';

export class PutTenant extends Command<Saved<Tenant>> {
  constructor(
    readonly change: Change,
    readonly name: string,
  ) {
    super();
  }
}

@CommandHandler(PutTenant)
export class PutTenantHandler {
  async execute({ change, name }: PutTenant): Promise<Saved<Tenant>> {
    return change.save(Tenant, await change.manager.findOneBy(Tenant, { name }), { name, spec: {} });
  }
}
