import { messageOf } from '../../../platform/refusal.js';
import type { EventData } from '../../sessions/model/events.js';

const MAX_ERROR_CHARS = 8192;

export function storeError(error: unknown): NonNullable<EventData['step.completed']['error']> {
  return {
    name: error instanceof Error ? error.name : 'Error',
    message: messageOf(error).slice(0, MAX_ERROR_CHARS),
    stack: error instanceof Error ? error.stack?.slice(0, MAX_ERROR_CHARS) : undefined,
  };
}
