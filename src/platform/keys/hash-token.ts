import { createHash } from 'node:crypto';

/** A token is 256 random bits, so a plain hash hides it. */
export function hashOfToken(token: string): string {
  return createHash('sha256').update(token).digest('base64url');
}
