import type { CommandBus, QueryBus } from '@nestjs/cqrs';
import { createParser } from 'eventsource-parser';
import { citeLimit, type Limits } from '../../../platform/config/settings.js';
import { nestsDeeperThan } from '../../../platform/json.js';
import {
  type FetchOptions,
  FetchWithCredential,
} from '../../../substrate/credentials/commands/fetch-with-credential.js';
import { Redactor } from '../../../substrate/credentials/model/redactor.js';
import { type Authorisation, Authorise } from '../../../substrate/credentials/queries/authorise.js';
import { clipText } from '../../../substrate/tools/model/clip.js';
import type { Peer } from '../../peer-registry/model/peer.entity.js';
import { invalidResponse } from '../../wire/peer-failure.js';
import { httpFailure } from './failures.js';

/** A reply wraps what it repeats of a request in a few more levels. */
const ENVELOPE_DEPTH = 8;
const MAX_SHOWN_BYTES = 512;

/** The way to one peer, with its credential. All that it reads is bounded. */
export class PeerLink {
  /** Knows every secret that has been sent through this link. */
  redactor = new Redactor([]);

  constructor(
    private readonly commands: CommandBus,
    private readonly queries: QueryBus,
    readonly peer: Omit<Peer, 'name' | 'managedBy' | 'createdAt' | 'lastProbe'>,
    readonly limits: Limits,
  ) {}

  async fetch(url: URL, init: RequestInit, options: Omit<FetchOptions, 'author'>): Promise<Response> {
    const { tenantId, author, spec } = this.peer;
    const command = new FetchWithCredential(tenantId, url, init, { credential: spec.credential, ...options, author });
    const { response, redactor } = await this.commands.execute(command);
    this.redactor = this.redactor.with(redactor.secrets);
    return response;
  }

  /** The row's own headers. Outside any context, such as for the card, the peer's id stands in for one. */
  headers(affinity = this.peer.id): Record<string, string> {
    const { headers, sessionHeader } = this.peer.spec;
    const given = [...Object.entries(headers ?? {}), ...(sessionHeader ? [[sessionHeader, affinity] as const] : [])];
    return Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value]));
  }

  /** For a binding that is not HTTP. With `refused`, the credentials that replace those. */
  async authorise(url: URL, refused?: Authorisation): Promise<Authorisation> {
    const { tenantId, spec } = this.peer;
    const authorisation = await (refused?.renew?.() ??
      this.queries.execute(new Authorise(tenantId, url, { credential: spec.credential })));
    this.redactor = this.redactor.with(authorisation.secrets);
    return authorisation;
  }

  /** `what` names the request, for the failure. */
  async json(response: Response, what: string): Promise<unknown> {
    if (response.ok) return this.parse(await response.text());
    await response.body?.cancel();
    throw httpFailure(response.status, what, 'unreachable');
  }

  /** A peer's text, fit to keep. */
  readonly shown = (text: string): string => clipText(this.redactor.text(text), MAX_SHOWN_BYTES);

  parse(text: string): unknown {
    if (nestsDeeperThan(text, this.limits.jsonDepth + ENVELOPE_DEPTH)) {
      throw invalidResponse(`its depth is over the limit of ${citeLimit(this.limits, 'jsonDepth')}`);
    }
    try {
      return JSON.parse(text);
    } catch {
      throw invalidResponse('it is not JSON');
    }
  }

  /** The events of a stream, or the one JSON document that a peer sent in its place. */
  async *documents(response: Response): AsyncGenerator<unknown> {
    if (!response.body || !response.headers.get('content-type')?.toLowerCase().startsWith('text/event-stream')) {
      yield this.parse(await response.text());
      return;
    }
    // Not as web streams, which are slow to set up.
    const [decoder, events] = [new TextDecoder(), [] as string[]];
    const parser = createParser({ onEvent: ({ data }) => events.push(data) });
    for await (const bytes of response.body as AsyncIterable<Uint8Array>) {
      parser.feed(decoder.decode(bytes, { stream: true }));
      for (const data of events.splice(0)) if (data.trim() !== '' && data !== '[DONE]') yield this.parse(data);
    }
  }
}
