import { hash } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { X509Certificate } from '@peculiar/x509';
import type { TlsIdentity } from './key-pairs.js';

/** The roots of one trust domain. It stays the same object for as long as they do not change. */
export interface TrustBundle {
  readonly roots: readonly X509Certificate[];
  readonly pem: string;
  /** Aborts when any of them is taken out. */
  readonly withdrawn: AbortSignal;
}

/** What the listeners need of the org CA. An abstract class, so that it is also the injection token. */
export abstract class Trust {
  abstract bundleOf(domain: string): Promise<TrustBundle | undefined>;
  /** Renewed when half of its life has passed. */
  abstract gateway(): Promise<TlsIdentity>;
}

/** Both ends of an outbound connection. */
export interface MutualTls {
  ours: TlsIdentity;
  theirId: string;
  theirBundle: TrustBundle;
}

/** Connections may be shared only where this is the same. */
export function poolKeyOf({ ours, theirId, theirBundle }: MutualTls): string {
  return hash('sha256', `${ours.cert} ${theirId} ${theirBundle.pem}`);
}

/** The public roots play no part. A bundle may hold a CA that is not a root. */
export function clientContextOf(ours: TlsIdentity, bundlePem: string): SecureContext {
  return createSecureContext({ ...ours, ca: bundlePem, allowPartialTrustChain: true });
}
