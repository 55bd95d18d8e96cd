// The kernel's own records, so these need Linux.
import { readFileSync } from 'node:fs';

/** `VmRSS` is the resident memory now, and `VmHWM` its peak. */
export function megabytesOf({ process: { child } }, field) {
  const [, kibibytes] = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
  return Math.round((kibibytes * 1024) / 1e6);
}

const MICROSECONDS_A_TICK = 10_000;

/** User and system time of a process, and of its children, living or not. */
export function cpuMicrosecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  const own = fields.slice(11, 15).reduce((sum, ticks) => sum + ticks * MICROSECONDS_A_TICK, 0);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + cpuMicrosecondsOf(child), own);
}
