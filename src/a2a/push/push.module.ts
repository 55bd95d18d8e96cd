import { Module } from '@nestjs/common';
import { WebhooksController } from './admin/webhooks.controller.js';
import { DeleteWebhookHandler } from './commands/delete-webhook.js';
import { RegisterWebhookHandler } from './commands/register-webhook.js';
import { Courier } from './delivery/courier.js';
import { Deliveries } from './delivery/deliveries.js';
import { WebhookScheduler } from './delivery/webhook-scheduler.js';
import { WebhookSender } from './delivery/webhook-sender.js';
import { ListWebhooksHandler } from './queries/list-webhooks.js';
import { VetWebhookHandler } from './queries/vet-webhook.js';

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
