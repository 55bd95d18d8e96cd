import { createPublicKey, type JsonWebKey } from 'node:crypto';
import type { JWK } from 'jose';
import { isRecord } from '../../platform/json.js';

const MAX_KEYS = 32;

function isPublicKey(key: unknown): key is JWK {
  try {
    return (
      isRecord(key) &&
      key.d === undefined &&
      createPublicKey({ key: key as JsonWebKey, format: 'jwk' }).type === 'public'
    );
  } catch {
    return false;
  }
}

/** The keys of a JWK or a JWKS, or undefined unless there are some and all are public. */
export function publicKeysOf(value: unknown): JWK[] | undefined {
  const keys: unknown[] = isRecord(value) && Array.isArray(value.keys) ? value.keys : [value];
  return keys.length > 0 && keys.length <= MAX_KEYS && keys.every(isPublicKey) ? keys : undefined;
}
