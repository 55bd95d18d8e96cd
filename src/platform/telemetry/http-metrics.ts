import type { RequestHandler } from 'express';
import { counter } from './metrics.js';

const responses = counter('http_responses_total', 'HTTP responses other than A2A calls, by route and class of status', [
  'route',
  'status',
]);

/** The label is the route's pattern, so a request cannot make a new one. */
export const countResponses: RequestHandler = (request, response, next) => {
  response.once('finish', () => {
    const route = (request.route as { path?: string } | undefined)?.path ?? 'unknown';
    responses.inc({ route, status: `${Math.floor(response.statusCode / 100)}xx` });
  });
  next();
};
