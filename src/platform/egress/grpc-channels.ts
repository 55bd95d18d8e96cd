import { isIP } from 'node:net';
import { Client, credentials, type ChannelCredentials } from '@grpc/grpc-js';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Settings } from '../config/settings.js';
import { clientContextOf, poolKeyOf, type MutualTls } from '../pki/trust.js';
import { expectServer } from '../pki/verify-certificate.js';
import { bareHost } from './address-guard.js';
import { requireTls } from './egress-error.js';
import { Egress, type Chooser } from './egress.js';

/** gRPC clients that connect only to addresses which the egress guard has vetted. */
@Injectable()
export class GrpcChannels {
  /** Closing one lets the calls that it has under way finish. */
  private readonly clients = new LRUCache<string, Client>({
    max: 1000,
    ttl: 5 * 60_000,
    ttlAutopurge: true,
    dispose: (client) => client.close(),
  });

  constructor(
    private readonly egress: Egress,
    private readonly settings: Settings,
  ) {}

  /** An `https` URL means TLS, checked against the URL's host name unless it is mutual. */
  async clientFor(url: URL, author: Chooser, mutualTls?: MutualTls): Promise<Client> {
    if (mutualTls) requireTls(url);
    const vetted = await this.egress.resolve(url, author);
    const isSecure = url.protocol === 'https:';
    const port = url.port || (isSecure ? '443' : '80');
    // A target lists addresses of one family. IPv4 is the one more likely to be routed.
    const v4 = vetted.filter(({ family }) => family === 4).map(({ address }) => `${address}:${port}`);
    const v6 = vetted.filter(({ family }) => family === 6).map(({ address }) => `[${address}]:${port}`);
    const target = v4.length > 0 ? `ipv4:${v4.sort().join()}` : `ipv6:${v6.sort().join()}`;

    const key = `${url.origin} ${target} ${mutualTls ? poolKeyOf(mutualTls) : ''}`;
    const client =
      this.clients.get(key) ??
      new Client(target, isSecure ? secureCredentials(mutualTls) : credentials.createInsecure(), {
        'grpc.default_authority': url.host,
        ...(isSecure && !isIP(bareHost(url)) && { 'grpc.ssl_target_name_override': url.hostname }),
        'grpc.enable_http_proxy': 0,
        'grpc.enable_retries': 0,
        // Servers by default hang up on a client that pings more often.
        'grpc.keepalive_time_ms': 5 * 60_000,
        'grpc.initial_reconnect_backoff_ms': 200,
        'grpc.max_reconnect_backoff_ms': 2000,
        'grpc.max_receive_message_length': this.settings.limits.replyBytes,
      });
    this.clients.set(key, client);
    return client;
  }

  onApplicationShutdown(): void {
    this.clients.clear();
  }
}

function secureCredentials(mutualTls: MutualTls | undefined): ChannelCredentials {
  if (!mutualTls) return credentials.createSsl();
  return credentials.createFromSecureContext(clientContextOf(mutualTls.ours, mutualTls.theirBundle.pem), {
    checkServerIdentity: expectServer(mutualTls.theirId),
  });
}
