import type { IncomingMessage, ServerResponse } from 'node:http';
import { counter } from './metrics.js';

const responses = counter('http_responses_total', 'HTTP responses other than A2A calls, by route and class of status', [
  'route',
  'status',
]);

/** The label is the route's pattern, so a request cannot make a new one. */
export function countResponse(request: IncomingMessage & { route?: { path: string } }, response: ServerResponse): void {
  response.once('finish', () =>
    responses.inc({ route: request.route?.path ?? 'unknown', status: `${Math.floor(response.statusCode / 100)}xx` }),
  );
}
