import type { IncomingMessage } from 'node:http';
import getRawBody from 'raw-body';
import { citeLimit, type Limits } from '../config/settings.js';
import { nestsDeeperThan } from '../json.js';
import { invalidField, Refusal } from '../refusal.js';

const JSON_MEDIA_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** There is no body-parsing middleware: a route reads its body once it knows who is calling. */
export async function readText(request: IncomingMessage, maxBytes: number, limitName: string): Promise<string> {
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity') {
    throw new Refusal('unsupported_media_type', 'A request body must not have a Content-Encoding');
  }
  try {
    return await getRawBody(request, { limit: maxBytes, length: request.headers['content-length'], encoding: 'utf8' });
  } catch (error) {
    if ((error as getRawBody.RawBodyError).status !== 413) throw new Refusal('invalid', 'The request body was cut off');
    // The rest is discarded. Closing instead would reset a client that is still sending, before it reads the reason.
    request.resume();
    throw new Refusal('too_large', `The request body has more bytes than the limit of ${limitName}`);
  }
}

export function checkDepth(json: string, limits: Limits): void {
  if (nestsDeeperThan(json, limits.jsonDepth)) {
    throw invalidField('', `The JSON's depth is over the limit of ${citeLimit(limits, 'jsonDepth')}`);
  }
}

/** Resolves to undefined for an empty body. `maxBytes` is for a route that anyone may call. */
export async function readJson(request: IncomingMessage, limits: Limits, maxBytes?: number): Promise<unknown> {
  const text = await readText(
    request,
    maxBytes ?? limits.bodyBytes,
    String(maxBytes ?? citeLimit(limits, 'bodyBytes')),
  );
  if (text === '') return undefined;
  if (!JSON_MEDIA_TYPE.test(request.headers['content-type'] ?? 'application/json')) {
    throw new Refusal('unsupported_media_type', 'Content-Type must be application/json');
  }
  checkDepth(text, limits);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the body, which may hold a secret.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new Refusal('malformed_json', `The request body is not valid JSON${position ? ` (${position})` : ''}`);
  }
}
