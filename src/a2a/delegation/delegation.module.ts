import { Module } from '@nestjs/common';
import { PeerCards } from './client/peer-cards.js';
import { PeerTools } from './peer-tools.js';

@Module({ providers: [PeerCards, PeerTools] })
export class DelegationModule {}
