import { randomUUID } from 'node:crypto';
import { SignJWT } from 'jose';
import type { Key } from '../../platform/keys/seal.js';
import type { CallSite } from '../../substrate/tools/model/tool.js';

/** Says whose work a request is, to a peer with `forwardCaller`. */
export function callerHeader(site: CallSite, audience: URL, key: Key, issuer: string): Promise<Record<string, string>> {
  const { tenant, caller, agent, runId } = site;
  return new SignJWT({ tenant, caller: caller.name, kind: caller.kind, agent, run_id: runId })
    .setProtectedHeader({ alg: 'ES256', typ: 'legation-caller+jwt', kid: key.id })
    .setIssuer(issuer)
    .setSubject(caller.kind === 'operator' ? caller.name : `${tenant}.${caller.name}`)
    .setAudience(audience.href)
    .setJti(randomUUID())
    .setIssuedAt()
    .setExpirationTime('2m')
    .sign(key.material)
    .then((token) => ({ 'legation-caller': token }));
}
