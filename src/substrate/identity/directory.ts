import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/database/database.js';
import { RowCaches } from '../../platform/database/row-caches.js';
import { findRow } from '../admin/collection.js';
import { ID_PATTERN } from '../admin/managed-row.js';
import { Client } from './model/client.entity.js';
import { Tenant } from './model/tenant.entity.js';

@Injectable()
export class Directory {
  readonly tenant: (name: string) => Promise<Tenant | null>;
  readonly tenantById: (id: string) => Promise<Tenant | null>;
  readonly client: (tenantId: string, name: string) => Promise<Client | null>;

  constructor({ manager }: Database, caches: RowCaches) {
    this.tenant = caches.cached(async (name: string) =>
      ID_PATTERN.test(name) ? manager.findOneBy(Tenant, { name }) : null,
    );
    this.tenantById = caches.cached((id: string) => manager.findOneBy(Tenant, { id }));
    this.client = caches.cached((tenantId: string, name: string) => findRow(manager, Client, tenantId, name));
  }
}
