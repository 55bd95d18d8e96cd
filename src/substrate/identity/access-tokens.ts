import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { PassportStrategy } from '@nestjs/passport';
import { decodeProtectedHeader, SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import passport from 'passport';
import { Strategy } from 'passport-jwt';
import { Settings } from '../../platform/config/settings.js';
import { Keyring } from '../../platform/keys/keyring.js';
import type { Client } from './model/client.entity.js';
import { invalidToken, type Scope, type TenantRef } from './model/principal.js';

export const TOKEN_SECONDS = 3600;

const STRATEGY = 'access-token';
const TYPE = 'at+jwt';
/** The key belongs to one deployment, so the audience need not name an address, which replicas may not share. */
const AUDIENCE = 'urn:legation:api';

export interface Claims {
  /** The client's internal id. */
  sub: string;
  client_id: string;
  tenant_id: string;
  scope: string;
  skills?: string[];
  exp: number;
}

/** Issues and verifies our own tokens, in the form of RFC 9068. */
@Injectable()
export class AccessTokens extends PassportStrategy(Strategy, STRATEGY) {
  /** Checking a signature costs about as much as the rest of a send, and a client uses one token for an hour. */
  private readonly verified = new LRUCache<string, Claims>({ max: 10_000 });

  constructor(
    private readonly keyring: Keyring,
    private readonly settings: Settings,
  ) {
    super({
      jwtFromRequest: (request: { token: string }) => request.token,
      algorithms: ['ES256'],
      audience: AUDIENCE,
      secretOrKeyProvider: (_request: unknown, token: string, done) => {
        const key = keyring.find('tokens', keyIdOfToken(token))?.publicKey;
        // Typed as a PEM, which would be parsed again for every token.
        done(key ? null : new Error('No key'), key as unknown as Buffer);
      },
    });
  }

  issue(tenant: TenantRef, client: Client, scopes: Scope[]): Promise<string> {
    const key = this.keyring.current('tokens');
    const claims = {
      client_id: `${tenant.name}.${client.name}`,
      tenant_id: tenant.id,
      scope: scopes.join(' '),
      skills: client.spec.skills,
    };
    return new SignJWT(claims)
      .setProtectedHeader({ alg: 'ES256', typ: TYPE, kid: key.id })
      .setIssuer(this.settings.publicUrl)
      .setAudience(AUDIENCE)
      .setSubject(client.id)
      .setJti(randomUUID())
      .setIssuedAt()
      .setExpirationTime(`${TOKEN_SECONDS}s`)
      .sign(key.material);
  }

  /** A token that was verified before, and has not expired since. */
  recall(token: string): Claims | undefined {
    const claims = this.verified.get(token);
    return claims && claims.exp * 1000 > Date.now() ? claims : undefined;
  }

  verify(token: string): Promise<Claims> {
    return new Promise((resolve, reject) => {
      const conclude = (_error: unknown, claims: Claims | false | undefined, failure: unknown) => {
        if (claims) this.verified.set(token, claims);
        const expired = failure instanceof Error && failure.name === 'TokenExpiredError';
        if (claims) resolve(claims);
        else reject(invalidToken(expired ? 'The token has expired' : 'The token is not valid'));
      };
      // Called as a function rather than as middleware, so that a binding that is not HTTP can take the same path.
      const authenticate = passport.authenticate(STRATEGY, { session: false }, conclude) as (
        ...args: unknown[]
      ) => void;
      authenticate({ token }, {}, reject);
    });
  }

  validate(claims: Claims): Claims {
    return claims;
  }
}

function keyIdOfToken(token: string): string {
  try {
    const { typ, kid = '' } = decodeProtectedHeader(token);
    return typ === TYPE ? kid : '';
  } catch {
    return '';
  }
}
