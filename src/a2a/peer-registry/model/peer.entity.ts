import { Entity } from 'typeorm';
import { TenantRow } from '../../../substrate/admin/managed-row.js';
import type { PeerDto } from './peer.dto.js';

@Entity('peers')
export class Peer extends TenantRow<PeerDto> {}
