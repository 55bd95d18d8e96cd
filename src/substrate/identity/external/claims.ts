import { isRecord } from '../../../platform/json.js';
import { IDENTIFIER, type ClaimPath, type IssuerDto } from '../model/issuer.dto.js';
import { invalidToken } from '../model/principal.js';

const CLIENT_CLAIMS = ['azp', 'client_id', 'appid', 'cid'];
const SCOPE_CLAIMS = ['scope', 'scp', 'roles'];

/** A name with dots may be a claim's whole name, as Auth0's namespaced ones are. */
function claimAt(claims: Record<string, unknown>, path: ClaimPath): unknown {
  const steps = Array.isArray(path) ? path : Object.hasOwn(claims, path) ? [path] : path.split('.');
  return steps.reduce<unknown>(
    (value, step) => (isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined),
    claims,
  );
}

/** What a verified token says, by the issuer's row. */
export function readClaims(claims: Record<string, unknown>, spec: IssuerDto) {
  const first = (given: ClaimPath | undefined, usual: string[]) =>
    (given === undefined ? usual : [given]).map((path) => claimAt(claims, path)).find((value) => value !== undefined);
  const isIdentifier = (value: unknown): value is string => typeof value === 'string' && IDENTIFIER.test(value);

  const client = first(spec.clientClaim, CLIENT_CLAIMS);
  if (!isIdentifier(client))
    throw invalidToken(`The token names no client in ${String(spec.clientClaim ?? CLIENT_CLAIMS.join(', '))}`);
  const isOwn = (sub: unknown) => sub === client || sub === `${client}@clients`;
  // Some issuers give a client's own token no subject. A claim that the row names, though, must be there for any other.
  const isClients = isOwn(claims.sub) || (claims.sub === undefined && spec.subjectClaim === undefined);
  const subject = isClients ? undefined : first(spec.subjectClaim, ['sub']);
  if (!isClients && !isIdentifier(subject))
    throw invalidToken(
      `The token has no subject in ${String(spec.subjectClaim ?? 'sub')} that is text of up to 256 characters`,
    );

  const scopes = (spec.scopesClaim === undefined ? SCOPE_CLAIMS : [spec.scopesClaim])
    .map((path) => claimAt(claims, path))
    .flatMap((granted): unknown[] =>
      typeof granted === 'string' ? granted.split(' ') : Array.isArray(granted) ? granted : [],
    );
  return {
    client,
    subject: subject as string | undefined,
    scopes: scopes.filter((scope) => typeof scope === 'string'),
  };
}
