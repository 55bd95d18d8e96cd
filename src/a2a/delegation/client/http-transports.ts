import { A2A_ERROR_CODE } from '@a2a-js/sdk/errors';
import { isRecord } from '../../../platform/json.js';
import { ProtoForm } from '../../wire/legacy/proto-form.js';
import { schemaMessage } from '../../wire/legacy/schema-form.js';
import { isStreaming, METHODS, restRouteOf } from '../../wire/methods.js';
import { invalidResponse, PeerFailure } from '../../wire/peer-failure.js';
import { codeOfReason, httpFailure, protocolFailure } from './failures.js';
import type { PeerLink } from './peer-link.js';
import type { Bounds, Endpoint, PeerRequest, Transport } from './transport.js';

interface HttpRequest {
  url: URL;
  verb: string;
  body?: unknown;
}

/** The error in a document, whether it has JSON-RPC's shape, `google.rpc.Status`'s, or that of 0.3's HTTP+JSON. */
function failureIn(document: unknown): PeerFailure | undefined {
  if (!isRecord(document)) return undefined;
  const error = isRecord(document.error) ? document.error : document;
  if (error === document && typeof error.code !== 'number') return undefined;
  const named = (Array.isArray(error.details) ? error.details : [])
    .filter(isRecord)
    .map(({ reason }) => codeOfReason(reason));
  const code = typeof error.code === 'number' ? error.code : undefined;
  const byStatus =
    code === 404
      ? A2A_ERROR_CODE.TASK_NOT_FOUND
      : code !== undefined && code >= 500
        ? A2A_ERROR_CODE.INTERNAL_ERROR
        : code;
  return protocolFailure(named.find(Boolean) ?? byStatus, error.message);
}

async function* exchange(
  link: PeerLink,
  endpoint: Endpoint,
  { method }: PeerRequest,
  http: HttpRequest,
  { signal, timeoutMs }: Bounds,
) {
  const headers = {
    accept: isStreaming(method) ? 'text/event-stream' : 'application/json',
    ...endpoint.headers,
    ...(http.body !== undefined && { 'content-type': 'application/json' }),
  };
  const response = await link.fetch(
    http.url,
    { method: http.verb, headers, body: JSON.stringify(http.body), signal, redirect: 'manual' },
    { timeoutMs },
  );
  if (!response.ok) {
    const failure = httpFailure(response.status, method, 'failed');
    const said = await response
      .text()
      .then((text) => failureIn(link.parse(text)))
      .catch(() => undefined);
    if (!said) throw failure;
    throw failure.status === 'failed'
      ? said
      : new PeerFailure(failure.status, `${failure.message}. ${said.message}`, failure.about);
  }
  for await (const document of link.documents(response)) {
    const failure = failureIn(document);
    if (failure) throw failure;
    yield document;
  }
}

export function jsonRpcTransport(link: PeerLink, endpoint: Endpoint): Transport {
  const inVersion = ({ method, params }: PeerRequest) => {
    if (endpoint.version === '1.0') return { method, params: { tenant: endpoint.tenant, ...params } };
    const legacy =
      'message' in params
        ? { message: schemaMessage(params.message), configuration: params.configuration && { blocking: false } }
        : params;
    return { method: METHODS[method].legacy?.jsonRpc, params: legacy };
  };
  return async function* (request, bounds) {
    const body = { jsonrpc: '2.0', id: 1, ...inVersion(request) };
    for await (const reply of exchange(link, endpoint, request, { url: endpoint.url, verb: 'POST', body }, bounds)) {
      if (!isRecord(reply) || reply.result === undefined) throw invalidResponse('it has neither a result nor an error');
      yield reply.result;
    }
  };
}

export function restTransport(link: PeerLink, endpoint: Endpoint): Transport {
  const isLegacy = endpoint.version === '0.3';
  const bodyOf = ({ params }: PeerRequest) => {
    if (!('message' in params)) return {};
    return isLegacy
      ? { message: ProtoForm.JSON.message(params.message), configuration: params.configuration && { blocking: false } }
      : params;
  };
  return (request, bounds) => {
    const { method, params } = request;
    const { verb, path } = restRouteOf(method, isLegacy);
    const url = new URL(endpoint.url);
    const prefix = endpoint.tenant && !isLegacy ? `/${pathSegment(endpoint.tenant)}` : '';
    url.pathname =
      url.pathname.replace(/\/+$/, '') +
      prefix +
      path.replace('{id}', () => ('id' in params ? pathSegment(params.id) : ''));
    if ('contextId' in params && params.contextId) url.searchParams.set('contextId', params.contextId);
    return exchange(
      link,
      endpoint,
      request,
      { url, verb, body: verb === 'POST' ? bodyOf(request) : undefined },
      bounds,
    );
  };
}

/** The peer chose it, so it must stay one segment of the path. */
export function pathSegment(text: string): string {
  if (text === '.' || text === '..') throw invalidResponse(`${JSON.stringify(text)} cannot be an id`);
  return encodeURIComponent(text.toWellFormed());
}
