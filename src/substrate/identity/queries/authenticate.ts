import { createHash, timingSafeEqual } from 'node:crypto';
import { CommandBus, Query, QueryHandler } from '@nestjs/cqrs';
import { adminToken } from '../../../platform/config/secrets.js';
import { Settings } from '../../../platform/config/settings.js';
import { RateLimiter } from '../../../platform/rate-limiter.js';
import { Refusal } from '../../../platform/refusal.js';
import { RecordRefusal } from '../../audit/commands/record-refusal.js';
import { AccessTokens, type Claims } from '../access-tokens.js';
import { Directory } from '../directory.js';
import { invalidToken, type Principal, type TenantPrincipal } from '../model/principal.js';

/** Who is calling. It refuses missing or bad credentials, and a client that is over its rate. */
export class Authenticate extends Query<Principal> {
  constructor(readonly headers: { authorization?: string }) {
    super();
  }
}

const digest = (text: string) => createHash('sha256').update(text).digest();

@QueryHandler(Authenticate)
export class AuthenticateHandler {
  private readonly rates = new RateLimiter();
  private operatorDigest: Buffer | undefined;

  constructor(
    private readonly tokens: AccessTokens,
    private readonly directory: Directory,
    private readonly commands: CommandBus,
    private readonly settings: Settings,
  ) {}

  async execute({ headers }: Authenticate): Promise<Principal> {
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (!token)
      throw new Refusal('unauthenticated', 'A bearer token is required', { challenge: 'Bearer realm="legation"' });
    const known = this.tokens.recall(token);
    if (!known && this.isOperator(token)) return { kind: 'operator' };
    return this.admit(known ?? (await this.tokens.verify(token)));
  }

  private isOperator(token: string): boolean {
    this.operatorDigest ??= digest(adminToken(this.settings));
    return timingSafeEqual(digest(token), this.operatorDigest);
  }

  /** A token grants no more than its client has now. */
  private async admit(claims: Claims): Promise<TenantPrincipal> {
    const [tenantName = '', name = ''] = claims.client_id.split('.');
    const client = await this.directory.client(claims.tenant_id, name);
    if (client?.id !== claims.sub) throw invalidToken("The token's client has been deleted");

    const { scopes, skills, requestsPerMinute = this.settings.limits.clientRequestsPerMinute } = client.spec;
    const granted = claims.scope.split(' ');
    const principal: TenantPrincipal = {
      kind: 'client',
      id: client.id,
      name,
      tenant: { id: client.tenantId, name: tenantName },
      scopes: scopes.filter((scope) => granted.includes(scope)),
      skills: skills?.filter((skill) => claims.skills?.includes(skill) ?? true) ?? claims.skills,
    };
    try {
      await this.rates.admit(client.id, requestsPerMinute, "the client's requestsPerMinute");
    } catch (error) {
      if (error instanceof Refusal) await this.commands.execute(new RecordRefusal(principal, error));
      throw error;
    }
    return principal;
  }
}
