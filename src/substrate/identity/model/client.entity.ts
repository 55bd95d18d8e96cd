import { Column, Entity } from 'typeorm';
import { TenantRow } from '../../admin/managed-row.js';
import type { ClientDto } from './client.dto.js';

@Entity('clients')
export class Client extends TenantRow<Omit<ClientDto, 'secret'>> {
  @Column('text', { name: 'secret_hash' })
  secretHash!: string;
}
