import type { CommandBus } from '@nestjs/cqrs';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { citeLimit, type Limits } from '../../platform/config/settings.js';
import { EgressError } from '../../platform/egress/egress-error.js';
import { nestsDeeperThan } from '../../platform/json.js';
import { FetchWithCredential, type FetchOptions } from '../../substrate/credentials/commands/fetch-with-credential.js';
import { CredentialError } from '../../substrate/credentials/model/credential-error.js';
import { Redactor } from '../../substrate/credentials/model/redactor.js';
import type { Peer } from '../peer-registry/model/peer.entity.js';
import { invalidResponse, PeerFailure } from '../wire/peer-failure.js';

/** A reply wraps what it repeats of a request in a few more levels. */
const ENVELOPE_DEPTH = 8;

/** Everything that can go wrong on the way to a peer, as the status that the agent is given. */
export function asPeerFailure(error: unknown): PeerFailure | undefined {
  if (error instanceof PeerFailure) return error;
  if (error instanceof CredentialError)
    return new PeerFailure(error.code === 'rejected' ? 'auth_required' : 'refused', error.message);
  if (!(error instanceof EgressError)) return undefined;
  const transient = error.code === 'unreachable' || error.code === 'timeout';
  return new PeerFailure(transient ? 'unreachable' : error.code, error.message, { transient });
}

export function httpFailure({ status }: Response, what: string, otherwise: 'failed' | 'unreachable'): PeerFailure {
  const message = `The peer answered ${what} with HTTP ${status}`;
  if (status === 401 || status === 403) return new PeerFailure('auth_required', message);
  if (status === 408 || status === 429 || status > 501)
    return new PeerFailure('unreachable', message, { transient: true });
  return new PeerFailure(otherwise, message, { transient: status >= 500 });
}

/** HTTP to one peer, with its credential. All that it reads is bounded. */
export class PeerHttp {
  /** Knows every secret that has been sent through this client. */
  redactor = new Redactor([]);

  constructor(
    private readonly commands: CommandBus,
    readonly peer: Peer,
    private readonly limits: Limits,
  ) {}

  async fetch(
    url: URL,
    init: RequestInit,
    options: Pick<FetchOptions, 'timeoutMs' | 'maxBytes' | 'ifBound'>,
  ): Promise<Response> {
    const { tenantId, author, spec } = this.peer;
    const command = new FetchWithCredential(tenantId, url, init, { ...options, author, credential: spec.credential });
    const { response, redactor } = await this.commands.execute(command);
    const unknown = redactor.secrets.filter((secret) => !this.redactor.secrets.includes(secret));
    if (unknown.length > 0) this.redactor = new Redactor([...this.redactor.secrets, ...unknown]);
    return response;
  }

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
    for await (const { data } of response.body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())) {
      if (data.trim() !== '' && data !== '[DONE]') yield this.parse(data);
    }
  }
}
