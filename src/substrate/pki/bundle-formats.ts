import { createPublicKey, X509Certificate as NodeCertificate } from 'node:crypto';
import type { X509Certificate } from '@peculiar/x509';
import { isRecord } from '../../platform/json.js';
import { certificatesIn, isAuthority, pemOf } from '../../platform/pki/pem.js';
import { invalidField, messageOf } from '../../platform/refusal.js';
import type { Authority } from './model/authority.js';
import { MAX_BUNDLE_CHARS, type RootDto, type TrustBundleDto } from './model/trust-bundle.dto.js';

const REFRESH_HINT_SECONDS = 300;

export function pemBundleOf({ roots }: Authority): string {
  return pemOf(roots.map(({ certificate }) => certificate));
}

export function spiffeBundleOf({ roots, sequence }: Authority) {
  return {
    keys: roots.map(({ certificate }) => ({
      ...createPublicKey(certificate.publicKey.toString('pem')).export({ format: 'jwk' }),
      use: 'x509-svid',
      x5c: [certificate.toString('base64')],
    })),
    spiffe_sequence: sequence,
    spiffe_refresh_hint: REFRESH_HINT_SECONDS,
  };
}

/** The roots of a bundle in either format. */
export function rootsIn({ pem, keys }: TrustBundleDto): X509Certificate[] {
  if ((pem === undefined) === (keys === undefined))
    throw invalidField('pem', 'must be given, or else the keys of a SPIFFE bundle');
  const blocks = (keys ?? [])
    .filter(isRecord)
    .flatMap(({ use, x5c }): unknown[] => (use === 'x509-svid' && Array.isArray(x5c) ? x5c.slice(0, 1) : []))
    .map((der) => `-----BEGIN CERTIFICATE-----${String(der).slice(0, MAX_BUNDLE_CHARS)}-----END CERTIFICATE-----`);
  try {
    const roots = certificatesIn(pem ?? blocks.join(''));
    const leaf = roots.findIndex((root) => !isAuthority(root));
    if (leaf >= 0) throw new Error(`has a certificate, number ${leaf + 1}, that is not a CA's`);
    return roots;
  } catch (error) {
    throw invalidField(keys ? 'keys' : 'pem', messageOf(error));
  }
}

export function rootView({ certificate, retiresAt }: Authority['roots'][number]): RootDto {
  const { fingerprint256 } = new NodeCertificate(certificate.toString('pem'));
  return { subject: certificate.subject, fingerprint: fingerprint256, expiresAt: certificate.notAfter, retiresAt };
}
