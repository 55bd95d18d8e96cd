import { Module } from '@nestjs/common';
import { PeerCards } from './peer-cards.js';
import { PeerTools } from './peer-tools.js';

@Module({ providers: [PeerCards, PeerTools] })
export class DelegationModule {}
