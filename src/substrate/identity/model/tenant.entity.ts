import { Entity } from 'typeorm';
import { ManagedRow } from '../../admin/managed-row.js';

@Entity('tenants')
export class Tenant extends ManagedRow {}
