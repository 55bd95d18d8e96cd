import { setTimeout as sleep } from 'node:timers/promises';

const OUTAGE_CODE = /^(08...|57P0.|53300|25006|25P03|ECONN[A-Z]+|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E[A-Z]+UNREACH)$/;
const OUTAGE_MESSAGE =
  /Connection terminated|timeout exceeded when trying to connect|Query read timeout|not queryable|already released/i;

/** Whether an error says that the database could not be reached, rather than that it refused the statement. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  // A stopped server has no Unix socket.
  if ('syscall' in error && error.syscall === 'connect') return true;
  return ('code' in error && OUTAGE_CODE.test(String(error.code))) || OUTAGE_MESSAGE.test(error.message);
}

const MAX_RETRY_DELAY_MS = 1000;

/** A statement whose connection was cut may have been committed, so `work` must be safe to repeat. */
export async function retryThroughOutages<T>(
  work: () => Promise<T>,
  giveUp: AbortSignal,
  attempts = Infinity,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!isOutage(error) || attempt >= attempts || giveUp.aborted) throw error;
      await sleep(Math.min(25 * 2 ** attempt, MAX_RETRY_DELAY_MS));
    }
  }
}
