import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { isRecord } from '../../platform/json.js';
import type { PeerInterface } from '../wire/peer-card.js';
import { invalidResponse, PeerFailure } from '../wire/peer-failure.js';
import { findTaskWith, type PeerFrame, readFrame } from '../wire/peer-replies.js';
import { httpFailure, type PeerHttp } from './peer-http.js';

export type PeerMethod =
  'SendMessage' | 'SendStreamingMessage' | 'GetTask' | 'ListTasks' | 'SubscribeToTask' | 'CancelTask';

/** JSON-RPC's own "internal error", and the first of its range for a server's errors. */
const TRANSIENT_CODES = new Set([-32603, -32000]);

/**
 * JSON-RPC to a peer. The SDK's client is not used: it hides the HTTP status, refuses a stream line over 4 MiB,
 * and coerces malformed replies into plausible ones.
 */
export class PeerClient {
  constructor(
    private readonly http: PeerHttp,
    readonly endpoint: PeerInterface,
  ) {}

  /** Yields the frames of a stream, or the one reply of any other method. */
  async *call(method: PeerMethod, params: object, signal: AbortSignal, timeoutMs: number): AsyncGenerator<PeerFrame> {
    for await (const result of this.results(method, params, signal, timeoutMs)) {
      const frame = readFrame(result);
      if (this.http.redactor.isIn(`${frame.taskId ?? ''} ${frame.contextId ?? ''}`))
        throw invalidResponse('an id holds our credential');
      yield frame;
    }
  }

  /** The task that a message of ours opened, if the peer lists it. Unlike a resend, this cannot start any work. */
  async findTask(
    { contextId, messageId }: { contextId?: string; messageId: string },
    signal: AbortSignal,
    timeoutMs: number,
  ): Promise<string | undefined> {
    for await (const page of this.results('ListTasks', { contextId }, signal, timeoutMs))
      return findTaskWith(page, messageId);
    return undefined;
  }

  private async *results(
    method: PeerMethod,
    params: object,
    signal: AbortSignal,
    timeoutMs: number,
  ): AsyncGenerator<unknown> {
    const streams = method === 'SendStreamingMessage' || method === 'SubscribeToTask';
    const headers = {
      'content-type': 'application/json',
      accept: streams ? 'text/event-stream' : 'application/json',
      [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION,
    };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { tenant: this.endpoint.tenant, ...params } });
    const response = await this.http.fetch(this.endpoint.url, { method: 'POST', headers, body, signal }, { timeoutMs });
    if (!response.ok) throw await this.failureOf(response, method);

    for await (const reply of this.http.documents(response)) {
      const failure = rpcFailure(reply);
      if (failure) throw failure;
      if (!isRecord(reply) || reply.result === undefined) throw invalidResponse('it has neither a result nor an error');
      yield reply.result;
    }
  }

  private async failureOf(response: Response, method: string): Promise<PeerFailure> {
    const failure = httpFailure(response, method, 'failed');
    const said = await response
      .text()
      .then((text) => rpcFailure(this.http.parse(text)))
      .catch(() => undefined);
    if (!said) return failure;
    return failure.status === 'failed'
      ? said
      : new PeerFailure(failure.status, `${failure.message}. ${said.message}`, failure.about);
  }
}

function rpcFailure(reply: unknown): PeerFailure | undefined {
  if (!isRecord(reply) || !isRecord(reply.error)) return undefined;
  const code = typeof reply.error.code === 'number' ? reply.error.code : undefined;
  const message = typeof reply.error.message === 'string' ? reply.error.message : 'no message';
  const transient = code !== undefined && TRANSIENT_CODES.has(code);
  return new PeerFailure('failed', `The peer answered with error ${code ?? 'of no code'}: ${message}`, {
    code,
    transient,
  });
}
