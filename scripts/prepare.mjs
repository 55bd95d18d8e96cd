// Installs and builds whatever is missing or out of date, so that a fresh clone needs only one command.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// npm writes the project's lock file just after its own copy, hence the allowance.
if (
  !modified('node_modules/@nestjs/cli') ||
  modified('package-lock.json') > modified('node_modules/.package-lock.json') + 5000
) {
  console.error('Installing dependencies...');
  const args = ['ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', args, { cwd: root, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

await import('./build.mjs');
