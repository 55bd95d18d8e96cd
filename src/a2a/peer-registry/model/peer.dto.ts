import { IsInt, IsString, Max, Min } from 'class-validator';
import { IsHttpUrl, Optional } from '../../../substrate/admin/validation.js';

export const DEFAULT_TIMEOUT_MS = 300_000;
export const MAX_TIMEOUT_MS = 365 * 24 * 60 * 60_000;

export class PeerDto {
  /** Used exactly as given. */
  @IsHttpUrl()
  cardUrl!: string;

  /** The name of a credential, never its value. */
  @Optional()
  @IsString()
  credential?: string;

  /** The deadline of each call. Five minutes unless given; it may be days. */
  @Optional()
  @Max(MAX_TIMEOUT_MS)
  @Min(1)
  @IsInt()
  timeoutMs?: number;

  /** Overrides the URL in the card, which must otherwise be on the host of `cardUrl`. */
  @Optional()
  @IsHttpUrl()
  endpoint?: string;
}
