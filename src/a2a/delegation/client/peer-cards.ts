import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { Injectable } from '@nestjs/common';
import { CommandBus } from '@nestjs/cqrs';
import CachePolicy from 'http-cache-semantics';
import { LRUCache } from 'lru-cache';
import { RecordProbe } from '../../peer-registry/commands/record-probe.js';
import { signedPartOf } from '../../wire/card-signature.js';
import { federationOf, type PeerFederation } from '../../wire/extensions.js';
import { type PeerInterface, readPeerCard } from '../../wire/peer-card.js';
import { PeerFailure } from '../../wire/peer-failure.js';
import { type Probe, probeOf } from '../../wire/probe.js';
import { asPeerFailure } from './failures.js';
import { PeerKeys } from './peer-keys.js';
import type { PeerLink } from './peer-link.js';

const BOUNDS = { timeoutMs: 10_000, maxBytes: 1024 * 1024 };

/** For a card that says nothing of caching. */
const DEFAULT_CACHE_CONTROL = 'max-age=60';

/** Whatever its headers say, so that a key which the peer has withdrawn is not trusted for long. */
const MAX_AGE_MS = 60 * 60_000;
const REQUEST = { headers: { accept: 'application/json', [A2A_VERSION_HEADER.toLowerCase()]: A2A_PROTOCOL_VERSION } };

/** All that we use of a peer's card. */
export interface KnownCard {
  endpoint: PeerInterface;
  federation: PeerFederation;
  probe: Probe;
}

interface Cached {
  policy: CachePolicy;
  card: KnownCard;
}

const keyOf = ({ peer }: PeerLink) => `${peer.id} ${peer.updatedAt.getTime()}`;

/** Peers' cards, verified, and cached as their HTTP headers say. A change to a peer's row starts afresh. */
@Injectable()
export class PeerCards {
  private readonly cache = new LRUCache<string, Cached>({ max: 10_000, ttl: MAX_AGE_MS });
  private readonly fetching = new Map<string, Promise<KnownCard>>();

  constructor(
    private readonly commands: CommandBus,
    private readonly keys: PeerKeys,
  ) {}

  cardOf(link: PeerLink): Promise<KnownCard> {
    const key = keyOf(link);
    const cached = this.cache.get(key);
    if (cached && !cached.policy.stale()) return Promise.resolve(cached.card);
    const fetching = this.fetching.get(key) ?? this.refresh(link, cached).finally(() => this.fetching.delete(key));
    this.fetching.set(key, fetching);
    return fetching;
  }

  /** Reads the card now. */
  probe(link: PeerLink): Promise<Probe> {
    return this.refresh(link).then(
      ({ probe }) => probe,
      (error) => failedProbe(link, error),
    );
  }

  private async refresh(link: PeerLink, stale?: Cached): Promise<KnownCard> {
    // A call must not fail for want of this note.
    const record = (probe: Probe) => this.commands.execute(new RecordProbe(link.peer, probe)).catch(() => undefined);
    try {
      const card = await this.read(link, stale);
      await record(card.probe);
      return card;
    } catch (error) {
      await record(failedProbe(link, error));
      throw error;
    }
  }

  private async read(link: PeerLink, stale: Cached | undefined): Promise<KnownCard> {
    const key = keyOf(link);
    const { endpoint: override } = link.peer.spec;
    const cardUrl = new URL(link.peer.spec.cardUrl);
    const headers = (stale?.policy.revalidationHeaders(REQUEST) ?? REQUEST.headers) as Record<string, string>;
    // With an endpoint of its own, the card may be on a host that the credential is not for.
    const response = await link.fetch(
      cardUrl,
      { headers: { ...link.headers(), ...headers } },
      { ...BOUNDS, ifBound: override !== undefined },
    );
    const received = { status: response.status, headers: Object.fromEntries(response.headers) };
    if (stale && response.status === 304) {
      this.cache.set(
        key,
        { ...stale, policy: stale.policy.revalidatedPolicy(REQUEST, received).policy },
        { noUpdateTTL: true },
      );
      return stale.card;
    }
    this.cache.delete(key);
    const json = await this.verified(link, await link.json(response, 'the request for its card'));
    const offered = readPeerCard(json, cardUrl);
    const endpoint = choose(offered, cardUrl, override);
    const federation = federationOf(json, [cardUrl.hostname, endpoint.url.hostname]);
    const card = { endpoint, federation, probe: probeOf(json, offered, endpoint, link.shown) };
    if (!received.headers.expires) received.headers['cache-control'] ??= DEFAULT_CACHE_CONTROL;
    const policy = new CachePolicy(REQUEST, received, { shared: false });
    if (policy.storable()) this.cache.set(key, { policy, card });
    return card;
  }

  private async verified(link: PeerLink, card: unknown): Promise<unknown> {
    const keys = await this.keys.pinned(link, { fresh: true });
    const signed = keys ? await signedPartOf(card, { keys }) : card;
    if (signed !== undefined) return signed;
    throw new PeerFailure('refused', "The peer's card is unsigned, altered, or signed with a key that is not pinned");
  }
}

function failedProbe(link: PeerLink, error: unknown): Probe {
  const failure = asPeerFailure(error);
  if (!failure) throw error;
  return { supported: false, detail: link.shown(failure.message) };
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
