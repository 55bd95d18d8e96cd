import type { CommandBus } from '@nestjs/cqrs';
import type { Change } from '../substrate/admin/change.js';
import { ANY_SESSION, DeleteTenant } from '../substrate/identity/commands/delete-tenant.js';
import { Tenant } from '../substrate/identity/model/tenant.entity.js';
import { COLLECTIONS, type TenantDeclaration } from './tenant-declaration.js';

/**
 * Removes the rows that the file wrote and no longer declares. A tenant goes only when nothing is left in it, so this
 * resolves to those that had to stay, each with the reason.
 */
export async function prune(
  commands: CommandBus,
  change: Change,
  declared: TenantDeclaration[],
): Promise<{ tenant: string; reason: string }[]> {
  const { manager, transaction } = change;
  const kept = [];
  for (const tenant of await manager.find(Tenant, { order: { name: 'ASC' } })) {
    const rows = declared.find(({ name }) => name === tenant.name)?.rows;
    let hasOwnRows = false;
    for (const collection of COLLECTIONS.toReversed()) {
      const wanted = new Set(rows?.filter((row) => row.collection === collection).map(({ name }) => name));
      for (const row of await manager.find(collection.entity, {
        where: { tenantId: tenant.id },
        order: { name: 'ASC' },
      })) {
        if (row.managedBy === 'api') hasOwnRows = true;
        else if (row.managedBy === 'file' && !wanted.has(row.name)) await change.remove(collection.entity, row);
      }
    }
    if (rows || tenant.managedBy !== 'file') continue;
    if (hasOwnRows) kept.push({ tenant: tenant.name, reason: 'it has rows that the admin API manages' });
    else if ((await transaction.query(ANY_SESSION, [tenant.id])).length > 0)
      kept.push({ tenant: tenant.name, reason: 'it has sessions, and needs an erasure first' });
    else await commands.execute(new DeleteTenant(change, tenant.id));
  }
  return kept;
}
