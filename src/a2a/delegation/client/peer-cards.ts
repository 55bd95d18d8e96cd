import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { Injectable } from '@nestjs/common';
import CachePolicy from 'http-cache-semantics';
import { LRUCache } from 'lru-cache';
import { signedPartOf } from '../../wire/card-signature.js';
import { type PeerInterface, readPeerCard } from '../../wire/peer-card.js';
import { PeerFailure } from '../../wire/peer-failure.js';
import { usableKeysOf } from '../../wire/public-keys.js';
import { httpFailure } from './failures.js';
import type { PeerLink } from './peer-link.js';

const BOUNDS = { timeoutMs: 10_000, maxBytes: 1024 * 1024 };

/** For a card that says nothing of caching. */
const DEFAULT_CACHE_CONTROL = 'max-age=60';

/** Whatever its headers say, so that a key which the peer has withdrawn is not trusted for long. */
const MAX_AGE_MS = 60 * 60_000;
const REQUEST = { headers: { accept: 'application/json', [A2A_VERSION_HEADER.toLowerCase()]: A2A_PROTOCOL_VERSION } };

interface Cached {
  policy: CachePolicy;
  endpoint: PeerInterface;
}

/** Peers' cards, verified, and cached as their HTTP headers say. A change to a peer's row starts afresh. */
@Injectable()
export class PeerCards {
  private readonly cache = new LRUCache<string, Cached>({ max: 10_000, ttl: MAX_AGE_MS });
  private readonly fetching = new Map<string, Promise<PeerInterface>>();

  /** Where and how to call the peer. */
  interfaceOf(link: PeerLink): Promise<PeerInterface> {
    const key = `${link.peer.id} ${link.peer.updatedAt.getTime()}`;
    const cached = this.cache.get(key);
    if (cached && !cached.policy.stale()) return Promise.resolve(cached.endpoint);
    const fetching = this.fetching.get(key) ?? this.refresh(link, key, cached).finally(() => this.fetching.delete(key));
    this.fetching.set(key, fetching);
    return fetching;
  }

  private async refresh(link: PeerLink, key: string, stale: Cached | undefined): Promise<PeerInterface> {
    const { cardUrl, endpoint } = link.peer.spec;
    const headers = (stale?.policy.revalidationHeaders(REQUEST) ?? REQUEST.headers) as Record<string, string>;
    // With an endpoint of its own, the card may be on a host that the credential is not for.
    const response = await link.fetch(new URL(cardUrl), { headers }, { ...BOUNDS, ifBound: endpoint !== undefined });
    const received = { status: response.status, headers: Object.fromEntries(response.headers) };
    if (stale && response.status === 304) {
      this.cache.set(
        key,
        { ...stale, policy: stale.policy.revalidatedPolicy(REQUEST, received).policy },
        { noUpdateTTL: true },
      );
      return stale.endpoint;
    }

    this.cache.delete(key);
    const card = await this.verified(link, await this.read(link, response, 'the request for its card'));
    const chosen = choose(readPeerCard(card, new URL(cardUrl)), new URL(cardUrl), endpoint);
    if (!received.headers.expires) received.headers['cache-control'] ??= DEFAULT_CACHE_CONTROL;
    const policy = new CachePolicy(REQUEST, received, { shared: false });
    if (policy.storable()) this.cache.set(key, { policy, endpoint: chosen });
    return chosen;
  }

  private async read(link: PeerLink, response: Response, what: string): Promise<unknown> {
    if (response.ok) return link.parse(await response.text());
    await response.body?.cancel();
    throw httpFailure(response.status, what, 'unreachable');
  }

  private async verified(link: PeerLink, card: unknown): Promise<unknown> {
    const { cardKey, cardJwksUrl } = link.peer.spec;
    if (cardKey === undefined && cardJwksUrl === undefined) return card;
    const response = cardJwksUrl && (await link.fetch(new URL(cardJwksUrl), {}, { ...BOUNDS, credential: undefined }));
    const fetched = response && (await this.read(link, response, 'the request for its keys'));
    const signed = await signedPartOf(card, { keys: [...usableKeysOf(cardKey), ...usableKeysOf(fetched)] });
    if (signed) return signed;
    throw new PeerFailure('refused', "The peer's card is unsigned, altered, or signed with a key that is not pinned");
  }
}

function choose(offered: PeerInterface[], cardUrl: URL, endpoint: string | undefined): PeerInterface {
  const overridden = offered.find(({ binding }) => binding === 'JSONRPC') ?? offered[0];
  if (overridden && endpoint !== undefined) return { ...overridden, url: new URL(endpoint) };
  const onItsHost = offered.find(({ url }) => url.hostname === cardUrl.hostname);
  if (onItsHost) return onItsHost;
  throw new PeerFailure(
    'refused',
    `The peer's card names another host, ${offered[0]?.url.hostname}. If that is right, set the peer's endpoint`,
  );
}
