import { setImmediate as nextTurn } from 'node:timers/promises';
import { coalesce } from '../../../platform/coalesce.js';
import { type CapRoom, MAX_USD, toNano } from '../../sessions/model/budget.js';
import type { Host } from './host.js';

/** Follows the room under a caller's spend caps, which its other sessions use up too, on any replica. */
export class CapWatch {
  /** The session's own spend when `room` was read. */
  private spentThen: number;
  private confirming: Promise<void> | undefined;

  constructor(
    private readonly host: Host,
    private room: CapRoom,
  ) {
    this.spentThen = this.spent;
  }

  get reason(): string {
    return this.room.reason;
  }

  get leftNano(): number {
    return Math.max(0, this.room.costNano - (this.spent - this.spentThen));
  }

  /** Work that starts in one turn shares one reading, so that calls started together also go on together. */
  confirm(): Promise<void> {
    return (this.confirming ??= nextTurn().then(() => {
      this.confirming = undefined;
      return this.refresh();
    }));
  }

  readonly refresh = coalesce(async () => {
    const before = this.spent;
    await this.host.log.committed();
    const room = (await this.host.readCapRoom()) ?? { costNano: toNano(MAX_USD), reason: this.reason };
    // The reading may or may not include what was spent while it was made, so then it can only lower the estimate.
    if (this.spent !== before && room.costNano > this.leftNano) return;
    [this.room, this.spentThen] = [room, this.spent];
  });

  private get spent(): number {
    const { metered, reported } = this.host.log.session;
    return metered.costNano + reported.costNano;
  }
}
