import type { LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Agent, buildConnector } from 'undici';
import { clientContextOf, poolKeyOf, type MutualTls } from '../pki/trust.js';
import { expectServer } from '../pki/verify-certificate.js';
import { isPublicAddress, type AllowList } from './allow-list.js';
import { EgressError } from './egress-error.js';
import type { Resolver } from './resolve-name.js';

const CONNECT_TIMEOUT_MS = 10_000;
const IDLE_POOL_MS = 5 * 60_000;

export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/** Decides which addresses may be reached, and owns the connections that were made under that decision. */
export class AddressGuard {
  private readonly shared = this.newDispatcher();
  /** Closing one lets the requests that it has under way finish. */
  private readonly mutual = new LRUCache<string, Agent>({
    max: 10_000,
    ttl: IDLE_POOL_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (dispatcher) => void dispatcher.close().catch(() => undefined),
  });

  constructor(
    private readonly allowed: AllowList,
    private readonly resolve: Resolver,
    private readonly remedy: string,
  ) {}

  /** Each pair of identities has connections of its own. */
  dispatcher(mutualTls?: MutualTls): Agent {
    if (!mutualTls) return this.shared;
    const key = poolKeyOf(mutualTls);
    let dispatcher = this.mutual.get(key);
    if (!dispatcher) {
      dispatcher = this.newDispatcher({
        secureContext: clientContextOf(mutualTls.ours, mutualTls.theirBundle.pem),
        checkServerIdentity: expectServer(mutualTls.theirId),
        // Node does not check the server's identity again on a resumed session.
        maxCachedSessions: 0,
      });
      this.mutual.set(key, dispatcher);
    }
    return dispatcher;
  }

  async destroy(): Promise<void> {
    await Promise.all([this.shared, ...this.mutual.values()].map((dispatcher) => dispatcher.destroy()));
  }

  /** Checks what can be known without resolving a name. */
  vetUrl(url: URL): void {
    if (url.protocol !== 'https:' && url.protocol !== 'http:') {
      throw new EgressError('refused', 'Only http and https URLs can be reached');
    }
    if (url.username || url.password) throw new EgressError('refused', 'A URL must not hold credentials');
    // Node skips `lookup` for an address literal.
    const literal = bareHost(url);
    if (isIP(literal) && !this.permits(url.protocol, literal, literal)) throw this.refusal(literal, literal);
  }

  async vetAddresses(url: URL): Promise<LookupAddress[]> {
    this.vetUrl(url);
    const host = bareHost(url);
    return isIP(host) ? [{ address: host, family: isIP(host) }] : this.vetName(url.protocol, host);
  }

  private permits(protocol: string, hostname: string, address: string): boolean {
    return this.allowed.includes(hostname, address) || (protocol === 'https:' && isPublicAddress(address));
  }

  private refusal(hostname: string, address: string): EgressError {
    const cause = isPublicAddress(address) ? 'would be reached over plain HTTP' : 'is not a public address';
    return new EgressError('refused', `${hostname} ${cause}; ${this.remedy}`);
  }

  private async vetName(protocol: string, hostname: string): Promise<[LookupAddress, ...LookupAddress[]]> {
    const found = await this.resolve(hostname);
    const [first, ...rest] = found.filter(({ address }) => this.permits(protocol, hostname, address));
    if (first) return [first, ...rest];
    throw found[0] ? this.refusal(hostname, found[0].address) : new Error(`${hostname} has no address`);
  }

  private newDispatcher(tls?: buildConnector.BuildOptions): Agent {
    const [plain, secure] = [this.connector('http:'), this.connector('https:', tls)];
    return new Agent({
      // Callers bound the whole exchange, and a peer may rightly be silent for longer than undici's defaults.
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (options, callback) => (options.protocol === 'https:' ? secure : plain)(options, callback),
    });
  }

  /** The socket gets the very addresses that were vetted, so a second DNS answer cannot redirect it. */
  private connector(protocol: string, tls?: buildConnector.BuildOptions): buildConnector.connector {
    const lookup: LookupFunction = (hostname, options, callback) => {
      this.vetName(protocol, hostname).then(
        (vetted) => (options.all ? callback(null, vetted) : callback(null, vetted[0].address, vetted[0].family)),
        (error: Error) => callback(error, []),
      );
    };
    return buildConnector({ ...tls, lookup, timeout: CONNECT_TIMEOUT_MS });
  }
}
