import type { EventEmitter } from 'node:events';
import { onAbort } from '../time.js';

const RECHECK_MS = 2000;

export class CallerLeft extends Error {}

export type Attended = EventEmitter & { closed: boolean };

/** Says when to give up a response that waits, or streams, for long. The work it waits on goes on. */
export class Attendance {
  private controller: AbortController | undefined;

  constructor(
    private readonly response: Attended,
    private readonly closing: AbortSignal,
    /** Rejects once the caller may no longer see the response. */
    private readonly recheck: () => Promise<void>,
  ) {}

  /** Made on first use: most requests never wait. */
  get signal(): AbortSignal {
    this.controller ??= this.watch();
    return this.controller.signal;
  }

  private watch(): AbortController {
    const controller = new AbortController();
    const stopListening = onAbort(this.closing, () => controller.abort(this.closing.reason));
    const timer = setInterval(() => void this.recheck().catch((error) => controller.abort(error)), RECHECK_MS);
    const leave = () => {
      stopListening();
      clearInterval(timer);
      controller.abort(new CallerLeft());
    };
    if (this.response.closed) leave();
    else this.response.once('close', leave);
    return controller;
  }
}
