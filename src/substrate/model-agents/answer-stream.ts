import type { Run } from '../../sdk/index.js';
import { OUTPUT } from '../sessions/model/session.js';

/** Tokens that come closer together than this share a chunk, and so an event. */
const CHUNK_MS = 20;

/** One try's text, as chunks of the output. The first replaces whatever an earlier try or turn left there. */
export class AnswerStream {
  private pending = '';
  private hasBegun = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly run: Run) {}

  write(text: string): void {
    this.pending += text;
    if (!this.timer) this.flush();
  }

  /** `isAnswer` marks the last chunk. */
  close(isAnswer: boolean): void {
    clearTimeout(this.timer);
    if (this.pending || (isAnswer && this.hasBegun)) this.emit(isAnswer);
  }

  private flush(): void {
    this.timer = this.pending ? setTimeout(() => this.flush(), CHUNK_MS) : undefined;
    if (this.pending) this.emit(false);
  }

  private emit(last: boolean): void {
    // It is refused only when the run is over, which also stops the model's stream.
    this.run.emit(this.pending, { id: OUTPUT, name: OUTPUT, append: this.hasBegun, last }).catch(() => undefined);
    [this.pending, this.hasBegun] = ['', true];
  }
}
