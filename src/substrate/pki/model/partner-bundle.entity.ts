import { Entity } from 'typeorm';
import { ManagedRow } from '../../admin/managed-row.js';

/** Named by its trust domain. */
@Entity('trust_bundles')
export class PartnerBundle extends ManagedRow<{ pem: string }> {}
