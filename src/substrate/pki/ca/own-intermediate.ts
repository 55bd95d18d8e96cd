import { createPrivateKey, createPublicKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { certificatesIn, isAuthority } from '../../../platform/pki/pem.js';
import { timeProblem } from '../../../platform/pki/verify-certificate.js';
import { messageOf, Refusal } from '../../../platform/refusal.js';
import type { Authority } from '../model/authority.js';

/** An operator's CA, from its files: the signing certificate first, then those above it. */
export async function readOwnIntermediate(paths: { cert: string; key: string }): Promise<Authority> {
  const read = async <T>(variable: string, path: string, parse: (text: string) => T) => {
    try {
      return parse(await readFile(path, 'utf8'));
    } catch (error) {
      throw new Refusal('unavailable', `${variable}: ${path}: ${messageOf(error)}`);
    }
  };
  const certificates = await read('LEGATION_CA_CERT', paths.cert, (pem) => {
    const all = certificatesIn(pem);
    const problem = all.every(isAuthority) ? timeProblem(all[0]) : 'is not that of a CA';
    if (problem) throw new Error(`a certificate ${problem}`);
    return all;
  });
  const [certificate] = certificates;
  const key = await read('LEGATION_CA_KEY', paths.key, (pem) => {
    const spki = createPublicKey(createPrivateKey(pem)).export({ type: 'spki', format: 'der' });
    if (!spki.equals(Buffer.from(certificate.publicKey.rawData)))
      throw new Error('it is not the key of the first certificate in LEGATION_CA_CERT');
    return pem;
  });
  const selfIssued = certificates.filter(({ subject, issuer }) => subject === issuer);
  const roots = selfIssued.length > 0 ? selfIssued : certificates.slice(-1);
  return {
    signer: { certificate, key },
    chain: certificates.filter((link) => !roots.includes(link)),
    roots: roots.map((root) => ({ certificate: root })),
  };
}
