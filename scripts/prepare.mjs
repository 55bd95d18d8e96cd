// Installs and builds whatever is missing or out of date, so that a fresh clone needs only one command.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, ...args) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

const nest = join(root, 'node_modules/@nestjs/cli/bin/nest.js');
// npm writes the project's lock file just after its own copy, hence the allowance.
if (!existsSync(nest) || modified('package-lock.json') > modified('node_modules/.package-lock.json') + 5000) {
  console.error('Installing dependencies...');
  run('npm', 'ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error');
}

const sources = readdirSync(join(root, 'src'), { recursive: true }).map((path) => join('src', path));
const inputs = ['src', ...sources, 'ormconfig.ts', 'tsconfig.json', 'nest-cli.json', 'package-lock.json'];
if (inputs.some((path) => modified(path) > modified('dist/.built'))) {
  console.error('Building...');
  run(process.execPath, nest, 'build');
  writeFileSync(join(root, 'dist/.built'), '');
}
