import { Module } from '@nestjs/common';
import { JsonRpcController } from './json-rpc.controller.js';
import { RequestHandler } from './request-handler.js';
import { Tasks } from './tasks.js';

@Module({ controllers: [JsonRpcController], providers: [RequestHandler, Tasks] })
export class TasksModule {}
