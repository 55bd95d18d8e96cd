import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { freePort, until } from './net.mjs';
import { unprivilegedHome } from './postgres.mjs';

/** Debian puts it in /usr/sbin, which is only on root's PATH. */
export const PGBOUNCER = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((directory) => join(directory, 'pgbouncer'))
  .find((path) => existsSync(path));

export function carriesPreparedStatements() {
  const [major, minor] = /(\d+)\.(\d+)/.exec(execFileSync(PGBOUNCER, ['--version'])).slice(1);
  return Number(major) > 1 || Number(minor) >= 21;
}

/** On loopback. `ini` must name the database `legation`, and end in its `[pgbouncer]` section. */
export async function startPgBouncer(ini) {
  const { directory, user } = unprivilegedHome('pgbouncer');
  const port = await freePort();
  const own = `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users`;
  writeFileSync(join(directory, 'users'), '"postgres" ""\n');
  writeFileSync(join(directory, 'pgbouncer.ini'), `${ini}\n${own}\n`);

  const child = spawn(PGBOUNCER, ['pgbouncer.ini'], { ...user, cwd: directory, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'close').then(() => rmSync(directory, { recursive: true, force: true }));
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  await until(() => {
    if (child.exitCode !== null) throw new Error(`PgBouncer exited:\n${log}`);
    return log.includes('process up');
  }, 'PgBouncer to start');
  return {
    url: `postgres://postgres@127.0.0.1:${port}/legation`,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
