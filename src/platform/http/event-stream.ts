import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Settings } from '../config/settings.js';
import { log } from '../telemetry/log.js';

/** A large frame goes out in slices, so that a reader is judged on its pace and not on the frame's size. */
const SLICE_BYTES = 256 * 1024;

/** Server-sent events. Nothing is buffered for a slow reader: the writer waits, and drops one that stays stuck. */
export class EventStream {
  private readonly keepAlive: NodeJS.Timeout;
  private sending = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly signal: AbortSignal,
    private readonly settings: Settings,
  ) {
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache',
      'x-accel-buffering': 'no',
    });
    response.flushHeaders();
    this.keepAlive = setInterval(() => {
      if (!this.sending && !response.writableNeedDrain) response.write(': keep-alive\n\n');
    }, settings.keepAliveSeconds * 1000);
  }

  async send(data: unknown, fields?: { id: number }): Promise<void> {
    const text = frame(data, fields);
    if (text.length <= SLICE_BYTES) return this.response.write(text) ? undefined : this.drain();
    const bytes = Buffer.from(text);
    this.sending = true;
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      if (!this.response.write(bytes.subarray(start, start + SLICE_BYTES))) await this.drain();
    }
    this.sending = false;
  }

  end(error?: unknown): void {
    clearInterval(this.keepAlive);
    // Half a frame cannot be followed by another.
    if (this.sending) return void this.response.destroy();
    this.response.end(error === undefined ? undefined : frame(error, { event: 'error' }));
  }

  private async drain(): Promise<void> {
    const timer = setTimeout(() => {
      log.info('dropped a stream whose reader was too slow (LEGATION_SLOW_READER_SECONDS)');
      this.response.destroy();
    }, this.settings.limits.slowReaderSeconds * 1000);
    try {
      await once(this.response, 'drain', { signal: this.signal });
    } catch (error) {
      throw this.signal.aborted ? this.signal.reason : error;
    } finally {
      clearTimeout(timer);
    }
  }
}

function frame(data: unknown, fields: Record<string, string | number> = {}): string {
  const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
  return `${head.join('')}data: ${JSON.stringify(data)}\n\n`;
}
