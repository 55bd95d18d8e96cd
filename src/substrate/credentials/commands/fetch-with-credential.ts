import { Command, CommandHandler } from '@nestjs/cqrs';
import { Database, sql } from '../../../platform/database/database.js';
import { retryThroughOutages } from '../../../platform/database/outage.js';
import { RowCaches } from '../../../platform/database/row-caches.js';
import { Egress, type EgressOptions } from '../../../platform/egress/egress.js';
import { Keyring } from '../../../platform/keys/keyring.js';
import { Lifecycle } from '../../../platform/lifecycle.js';
import { unlessAborted } from '../../../platform/time.js';
import { findRow } from '../../admin/collection.js';
import { CredentialError } from '../model/credential-error.js';
import { bindingOf, Credential, isBoundTo, notBoundTo } from '../model/credential.entity.js';
import { Redactor } from '../model/redactor.js';
import { basicCredentials, OAuthTokens } from '../oauth-tokens.js';
import { SentSecrets } from '../sent-secrets.js';

export interface Fetched {
  /** As it came: whatever is kept of it must go through the redactor. */
  response: Response;
  redactor: Redactor;
}

export interface FetchOptions extends Omit<EgressOptions, 'credentials'> {
  /** The name of a credential of the tenant. */
  credential?: string;
  /** Go without the credential, rather than fail, if it is bound to other hosts. */
  ifBound?: boolean;
}

/** The only way that a stored secret is used. Fails with an `EgressError` or a `CredentialError`. */
export class FetchWithCredential extends Command<Fetched> {
  constructor(
    readonly tenantId: string,
    readonly url: URL,
    readonly init: RequestInit,
    readonly options: FetchOptions,
  ) {
    super();
  }
}

const BIND_FIRST_HOST = sql<{ hosts: string[] }>(`
  UPDATE credentials SET bound_hosts = CASE WHEN bound_hosts = '{}' THEN ARRAY[$3::text] ELSE bound_hosts END
  WHERE id = $1 AND sealed = $2 RETURNING bound_hosts AS hosts`);

@CommandHandler(FetchWithCredential)
export class FetchWithCredentialHandler {
  private readonly find: (tenantId: string, name: string) => Promise<Credential | null>;

  constructor(
    private readonly database: Database,
    private readonly egress: Egress,
    private readonly keyring: Keyring,
    private readonly oauth: OAuthTokens,
    private readonly sent: SentSecrets,
    private readonly lifecycle: Lifecycle,
    caches: RowCaches,
  ) {
    this.find = caches.cached((tenantId: string, name: string) =>
      findRow(database.manager, Credential, tenantId, name),
    );
  }

  async execute({ tenantId, url, init, options }: FetchWithCredential): Promise<Fetched> {
    const send = async (credentials: EgressOptions['credentials'], secrets: string[]) => ({
      response: await this.egress.fetch(url, init, { ...options, credentials }),
      redactor: new Redactor(secrets),
    });
    const waitFor = <T>(promise: Promise<T>) => (init.signal ? unlessAborted(promise, init.signal) : promise);

    const patiently = <T>(work: () => Promise<T>) => waitFor(retryThroughOutages(work, this.lifecycle.closing));

    this.egress.vet(url, options.author);
    const credential = await patiently(() => this.resolve(tenantId, url, options));
    if (!credential) return send(undefined, []);
    const { spec } = credential;
    const secret = this.keyring.unseal(bindingOf(credential), credential.sealed);
    const secrets = [secret, ...(await patiently(() => this.sent.of(credential)))];
    if (spec.type === 'bearer') return send({ authorization: `Bearer ${secret}` }, secrets);
    // In a value such as "Token abc", the part after the scheme may come back alone.
    if (spec.type === 'header')
      return send(
        { [spec.name]: secret },
        secrets.flatMap((value) => [value, value.replace(/^\w+ +/, '')]),
      );

    const sendWithToken = async (refused?: string) => {
      const token = await waitFor(this.oauth.tokenFor(credential, spec, secret, refused));
      return {
        token,
        ...(await send({ authorization: `Bearer ${token}` }, [token, ...secrets, basicCredentials(spec, secret)])),
      };
    };
    const first = await sendWithToken();
    if (first.response.status !== 401 || init.body instanceof ReadableStream) return first;
    await first.response.body?.cancel();
    secrets.push(first.token);
    return sendWithToken(first.token);
  }

  private async resolve(
    tenantId: string,
    url: URL,
    { credential: name, ifBound }: FetchOptions,
  ): Promise<Credential | undefined> {
    if (name === undefined) return undefined;
    const credential = await this.find(tenantId, name);
    if (!credential) throw new CredentialError('unusable', `There is no credential named ${name}`);
    if (credential.boundHosts.length === 0 && !credential.spec.hosts && !ifBound) {
      const [bound] = await this.database.query(BIND_FIRST_HOST, [credential.id, credential.sealed, url.hostname]);
      credential.boundHosts = bound?.hosts ?? [];
    }
    if (isBoundTo(credential, url)) return credential;
    if (ifBound) return undefined;
    throw new CredentialError('unusable', notBoundTo(credential, url));
  }
}
