import { A2A_PROTOCOL_VERSION } from '@a2a-js/sdk';
import { VersionNotSupportedError } from '@a2a-js/sdk/errors';

/** No version means 0.3, and a patch number is ignored. */
export function requireVersion(requested: unknown): void {
  const version = typeof requested === 'string' && requested ? requested.split('.', 2).join('.') : '0.3';
  if (version === A2A_PROTOCOL_VERSION) return;
  throw new VersionNotSupportedError(`A2A version ${version.slice(0, 20)} is not supported; send A2A-Version: 1.0`);
}
