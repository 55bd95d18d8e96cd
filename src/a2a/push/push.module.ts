import { Module } from '@nestjs/common';
import { DeleteWebhookHandler } from './commands/delete-webhook.js';
import { RegisterWebhookHandler } from './commands/register-webhook.js';
import { Courier } from './courier.js';
import { Deliveries } from './deliveries.js';
import { ListWebhooksHandler } from './queries/list-webhooks.js';
import { VetWebhookHandler } from './queries/vet-webhook.js';
import { WebhookScheduler } from './webhook-scheduler.js';
import { WebhookSender } from './webhook-sender.js';
import { WebhooksController } from './webhooks.controller.js';

@Module({
  controllers: [WebhooksController],
  providers: [
    RegisterWebhookHandler,
    DeleteWebhookHandler,
    ListWebhooksHandler,
    VetWebhookHandler,
    WebhookScheduler,
    Courier,
    Deliveries,
    WebhookSender,
  ],
})
export class PushModule {}
