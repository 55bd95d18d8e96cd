import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../refusal.js';

export interface LockHolder {
  pid: number;
  url: string;
}

const lockPath = (dataDir: string) => join(dataDir, 'lock');

/** The live process that has the embedded database open, if there is one. */
export function lockHolder(dataDir: string): LockHolder | undefined {
  if (!existsSync(lockPath(dataDir))) return undefined;
  const [pid = '', url = ''] = readFileSync(lockPath(dataDir), 'utf8').split('\n');
  return isAnotherLiveProcess(Number(pid)) ? { pid: Number(pid), url } : undefined;
}

/** PGlite takes no lock of its own, and two processes on one directory corrupt it. Returns the way to unlock. */
export function lockDataDir(dataDir: string, url: string): () => void {
  const path = lockPath(dataDir);
  const holder = lockHolder(dataDir);
  if (holder) {
    throw new Refusal(
      'conflict',
      `The embedded database in ${dataDir} is in use by process ${holder.pid}. Stop it, or set LEGATION_DATA_DIR ` +
        `or DATABASE_URL. If that process is not Legation, delete ${path}.`,
    );
  }
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  rmSync(path, { force: true });
  writeFileSync(path, `${process.pid}\n${url}\n`, { flag: 'wx' });
  return () => rmSync(path, { force: true });
}

function isAnotherLiveProcess(pid: number): boolean {
  // A restarted container gets its predecessor's process id.
  if (!(pid > 0) || pid === process.pid) return false;
  try {
    process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
  // A killed process answers signals until its parent reaps it.
  const stat = `/proc/${pid}/stat`;
  return !(existsSync(stat) && /\) Z /.test(readFileSync(stat, 'utf8')));
}
