import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { memoise } from '../../platform/database/row-caches.js';
import { type PeerInterface, readPeerCard } from '../wire/peer-card.js';
import { PeerFailure } from '../wire/peer-failure.js';
import { httpFailure, type PeerHttp } from './peer-http.js';

const TIMEOUT_MS = 10_000;
const MAX_CARD_BYTES = 1024 * 1024;
const TTL_MS = 60_000;

@Injectable()
export class PeerCards {
  private readonly cache = new LRUCache<string, Promise<unknown>>({ max: 10_000, ttl: TTL_MS });

  /** Where and how to call the peer. */
  interfaceOf(http: PeerHttp): Promise<PeerInterface> {
    const { id, updatedAt } = http.peer;
    return memoise<[string, number], PeerInterface>(this.cache, () => this.fetch(http))(id, updatedAt.getTime());
  }

  private async fetch(http: PeerHttp): Promise<PeerInterface> {
    const { spec } = http.peer;
    const cardUrl = new URL(spec.cardUrl);
    const headers = { accept: 'application/json', [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION };
    // With an endpoint of its own, the card may be on a host that the credential is not for.
    const options = { timeoutMs: TIMEOUT_MS, maxBytes: MAX_CARD_BYTES, ifBound: spec.endpoint !== undefined };
    const response = await http.fetch(cardUrl, { headers }, options);
    if (!response.ok) {
      await response.body?.cancel();
      throw httpFailure(response, 'the request for its card', 'unreachable');
    }

    const offered = readPeerCard(http.parse(await response.text()));
    if (spec.endpoint !== undefined) return { ...offered, url: new URL(spec.endpoint) };
    if (offered.url.hostname === cardUrl.hostname) return offered;
    throw new PeerFailure(
      'refused',
      `The peer's card names another host, ${offered.url.hostname}. If that is right, set the peer's endpoint`,
    );
  }
}
