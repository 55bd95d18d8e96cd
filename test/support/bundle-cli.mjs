import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const ROOT = join(import.meta.dirname, '../..');

/** They find files beside their code, or must be one copy. */
const UNBUNDLED = ['esbuild', 'swagger-ui-dist', '@electric-sql/*', '@opentelemetry/*'];
/** Nest asks for these only when they are used. */
const ABSENT = [
  ...['microservices', 'websockets', 'mongoose', 'sequelize', 'axios'].map((name) => `@nestjs/${name}`),
  'class-transformer',
  '@fastify/static',
  '@mikro-orm/core',
];

/**
 * The tests start hundreds of processes, and much of a start goes on finding and reading 2,700 modules. This joins the
 * same built code into one file. The demo, `npm start`, the package check and the benchmarks run it as it is shipped.
 */
export async function bundleCli() {
  const outdir = join(ROOT, 'dist/for-tests');
  rmSync(outdir, { recursive: true, force: true });
  await build({
    entryPoints: [join(ROOT, 'dist/src/cli/main.js')],
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    // Nest's modules depend on the order in which they load.
    ignoreAnnotations: true,
    format: 'esm',
    platform: 'node',
    keepNames: true,
    minifyWhitespace: true,
    external: [...UNBUNDLED, ...ABSENT],
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    logLevel: 'error',
  });
  return join(outdir, 'main.mjs');
}
