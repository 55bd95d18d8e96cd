import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

export const VERSION = (require('legation/package.json') as { version: string }).version;

/** The JSON Schema of the file, which the build writes. */
export const SCHEMA_PATH = 'dist/legation.schema.json';

/** A file that is shipped beside the code. */
export function packagePath(path: string): string {
  return join(dirname(require.resolve('legation/package.json')), path);
}
