import type { INestApplicationContext, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { nestLogger } from '../platform/telemetry/log.js';

export const NEST_OPTIONS = { logger: nestLogger, abortOnError: false };

/** For a command that works on the database and exits. It starts no listener and no background work. */
export async function withApplication<T>(module: Type, work: (app: INestApplicationContext) => Promise<T>): Promise<T> {
  const app = await NestFactory.createApplicationContext(module, NEST_OPTIONS);
  try {
    return await work(app);
  } finally {
    await app.close();
  }
}
