import pLimit, { type LimitFunction } from 'p-limit';

/** Runs at most so many at once for each key, in order, and keeps nothing for a key that is idle. */
export class KeyedLimit {
  private readonly lanes = new Map<string, { limit: LimitFunction; users: number }>();

  constructor(private readonly concurrency: number) {}

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(key) ?? { limit: pLimit(this.concurrency), users: 0 };
    this.lanes.set(key, lane);
    lane.users++;
    try {
      return await lane.limit(work);
    } finally {
      if (--lane.users === 0) this.lanes.delete(key);
    }
  }
}
