import { STATUS_CODES, type ServerResponse } from 'node:http';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { isOutage } from '../database/outage.js';
import { Refusal, type RefusalCode } from '../refusal.js';
import { log } from '../telemetry/log.js';

export const HTTP_STATUS: Record<RefusalCode, number> = {
  invalid: 400,
  malformed_json: 400,
  unauthenticated: 401,
  unsupported: 401,
  forbidden: 403,
  not_found: 404,
  too_slow: 408,
  conflict: 409,
  too_large: 413,
  unsupported_media_type: 415,
  too_fast: 429,
  unavailable: 503,
};

export const INTERNAL_ERROR = 'Internal error. The server log has the detail.';

/** What a caller may be told of an error. Anything else is logged here, and the caller learns only that it failed. */
export function disclose(error: unknown, logged?: object): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (isOutage(error)) return new Refusal('unavailable', 'The database is unavailable', { retryAfterSeconds: 1 });
  log.error({ ...logged, err: error }, 'a request failed');
  return undefined;
}

export function sendJson(response: ServerResponse, status: number, body: unknown, type = 'application/json'): void {
  const text = JSON.stringify(body);
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(text) }).end(text);
}

/** An error as an RFC 9457 problem. */
export function problemOf(error: unknown) {
  const problem = (status: number, members: object) => ({
    type: 'about:blank',
    title: STATUS_CODES[status],
    status,
    ...members,
  });
  if (error instanceof HttpException && error.getStatus() < 500) {
    return problem(error.getStatus(), {
      code: error.getStatus() === 404 ? 'not_found' : 'invalid',
      detail: error.message,
    });
  }
  const refusal = disclose(error);
  if (!refusal) return problem(500, { code: 'internal', detail: INTERNAL_ERROR });
  return problem(HTTP_STATUS[refusal.code], {
    code: refusal.code,
    detail: refusal.message,
    errors: refusal.details.violations,
  });
}

export function headersOf({ details: { challenge, retryAfterSeconds } }: Refusal): Record<string, string> {
  return {
    ...(challenge && { 'www-authenticate': challenge }),
    ...(retryAfterSeconds && { 'retry-after': String(retryAfterSeconds) }),
  };
}

export function sendProblem(response: ServerResponse, error: unknown): void {
  const problem = problemOf(error);
  if (response.headersSent) return void response.destroy();
  const refusal = problem.status === 500 || error instanceof HttpException ? undefined : disclose(error);
  if (refusal) response.setHeaders(new Headers(headersOf(refusal)));
  sendJson(response, problem.status, problem, 'application/problem+json');
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    sendProblem(host.switchToHttp().getResponse<ServerResponse>(), error);
  }
}
