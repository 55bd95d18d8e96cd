import { createHash, timingSafeEqual } from 'node:crypto';

const digest = (token: string) => createHash('sha256').update(token).digest();

/** A token is 256 random bits, so a plain hash hides it. */
export function hashOfToken(token: string): string {
  return digest(token).toString('base64url');
}

/** In a time that tells nothing of either. */
export function isSameToken(given: string, expected: string): boolean {
  return timingSafeEqual(digest(given), digest(expected));
}
