import { createRequire } from 'node:module';

export const VERSION = (createRequire(import.meta.url)('legation/package.json') as { version: string }).version;
