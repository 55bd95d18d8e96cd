import { Module } from '@nestjs/common';
import { AdminCardController } from './admin-card.controller.js';
import { CardsController } from './cards.controller.js';
import { SetWellKnownHandler } from './commands/set-well-known.js';
import { FindWellKnownHandler } from './queries/find-well-known.js';
import { GetCardHandler } from './queries/get-card.js';

@Module({
  controllers: [CardsController, AdminCardController],
  providers: [SetWellKnownHandler, FindWellKnownHandler, GetCardHandler],
})
export class CardsModule {}
