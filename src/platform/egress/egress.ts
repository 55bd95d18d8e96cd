import type { LookupAddress } from 'node:dns';
import { fetch, type RequestInit as UndiciInit } from 'undici';
import { citeLimit, type Settings } from '../config/settings.js';
import type { MutualTls } from '../pki/trust.js';
import { atTime, onAbort } from '../time.js';
import { AddressGuard } from './address-guard.js';
import { AllowList } from './allow-list.js';
import { asEgressError, bundleChanged, EgressError, requireTls } from './egress-error.js';
import { systemResolver, waryResolver, type Resolver } from './resolve-name.js';

/** Who wrote the row that has the URL. Only the operator's own choices may use `LEGATION_EGRESS_ALLOW`. */
export type Author = 'operator' | 'tenant';

/** Who chose the URL. A caller chooses those of its webhooks. */
export type Chooser = Author | 'caller';

export interface EgressOptions {
  author: Chooser;
  /** Covers the whole exchange, the body included. */
  timeoutMs: number;
  /** Decoded bytes. Defaults to the reply limit. */
  maxBytes?: number;
  /** Headers that hold secrets. With any, a redirect is returned instead of followed. */
  credentials?: Record<string, string>;
  /** In place of the public roots. Redirects are not followed then either. */
  mutualTls?: MutualTls;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The one way out of the process. */
export class Egress {
  private readonly guards: Record<Chooser, AddressGuard>;

  constructor(
    private readonly settings: Pick<Settings, 'egressAllow' | 'webhookAllow' | 'limits'>,
    resolve?: Resolver,
  ) {
    this.guards = {
      operator: new AddressGuard(
        settings.egressAllow,
        resolve ?? systemResolver,
        'the operator can list it in LEGATION_EGRESS_ALLOW',
      ),
      caller: new AddressGuard(
        settings.webhookAllow,
        resolve ?? waryResolver,
        'the operator can list it in LEGATION_WEBHOOK_ALLOW',
      ),
      tenant: new AddressGuard(
        AllowList.EMPTY,
        resolve ?? waryResolver,
        'only a row that the operator wrote may reach it',
      ),
    };
  }

  /** Fails, as does reading the body, with an `EgressError` or with the reason of `init.signal`. */
  async fetch(url: URL, init: RequestInit, options: EgressOptions): Promise<Response> {
    const exchange = new AbortController();
    const stopTimer = atTime(Date.now() + options.timeoutMs, () =>
      exchange.abort(new EgressError('timeout', `${url.host} did not answer within ${options.timeoutMs} ms`)),
    );
    const stopListening = onAbort(init.signal, () => exchange.abort(init.signal?.reason));
    const stopTrusting = onAbort(options.mutualTls?.theirBundle.withdrawn, () => exchange.abort(bundleChanged(url)));
    const release = () => {
      stopTrusting();
      stopTimer();
      stopListening();
    };
    const explain = (error: unknown): unknown =>
      exchange.signal.aborted ? exchange.signal.reason : asEgressError(error, url, options.mutualTls);

    try {
      const response = await this.send(url, { ...init, signal: exchange.signal }, options);
      if (!response.body) release();
      const body = response.body && this.bounded(response.body, options, { release, explain });
      return new Response(body, response);
    } catch (error) {
      release();
      // A status that `Response` refuses would otherwise leave its connection open.
      exchange.abort(explain(error));
      throw exchange.signal.reason;
    }
  }

  /** Throws what can be known to be refused without resolving a name. */
  vet(url: URL, author: Chooser): void {
    this.guards[author].vetUrl(url);
  }

  /** The addresses that may be used for the URL. Whoever connects must connect to these, and not to the name. */
  async resolve(url: URL, author: Chooser): Promise<LookupAddress[]> {
    try {
      return await this.guards[author].vetAddresses(url);
    } catch (error) {
      throw asEgressError(error, url);
    }
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(Object.values(this.guards).map((guard) => guard.destroy()));
  }

  private async send(url: URL, init: RequestInit, options: EgressOptions, redirects = 0): Promise<Response> {
    const guard = this.guards[options.author];
    guard.vetUrl(url);
    if (options.mutualTls) requireTls(url);
    const headers = new Headers(init.headers);
    const follow =
      !options.mutualTls &&
      !options.credentials &&
      !headers.has('authorization') &&
      !headers.has('cookie') &&
      (init.method ?? 'GET').toUpperCase() === 'GET' &&
      (init.redirect ?? 'follow') === 'follow';
    for (const [name, value] of Object.entries(options.credentials ?? {})) headers.set(name, value);

    const dispatcher = guard.dispatcher(options.mutualTls);
    const request = { ...init, headers: [...headers], redirect: 'manual', dispatcher } as UndiciInit;
    const response = await fetch(url, request);
    const location = response.headers.get('location');
    if (!follow || !location || !REDIRECTS.has(response.status)) return response;

    await response.body?.cancel();
    if (redirects === MAX_REDIRECTS) throw new EgressError('unreachable', `More than ${MAX_REDIRECTS} redirects`);
    return this.send(new URL(location, url), init, options, redirects + 1);
  }

  /** Counts after decompression and reads only on demand, so a small gzip cannot inflate in memory. */
  private bounded(
    source: ReadableStream<Uint8Array>,
    { maxBytes }: EgressOptions,
    { release, explain }: { release: () => void; explain: (error: unknown) => unknown },
  ): ReadableStream<Uint8Array> {
    const reader = source.getReader();
    const close = () => {
      release();
      return reader.cancel().catch(() => undefined);
    };
    let room = maxBytes ?? this.settings.limits.replyBytes;
    return new ReadableStream({
      pull: async (controller) => {
        try {
          const { done, value } = await reader.read();
          if (done) {
            release();
            return controller.close();
          }
          room -= value.byteLength;
          if (room >= 0) return controller.enqueue(value);
          const limit = maxBytes ?? citeLimit(this.settings.limits, 'replyBytes');
          throw new EgressError('too_large', `The reply has more bytes than the limit of ${limit}`);
        } catch (error) {
          await close();
          throw explain(error);
        }
      },
      cancel: close,
    });
  }
}
