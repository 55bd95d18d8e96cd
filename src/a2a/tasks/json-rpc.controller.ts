import { A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { A2A_ERROR_CODE, toJsonRpcError } from '@a2a-js/sdk/errors';
import { Controller, Post, Req, Res } from '@nestjs/common';
import { QueryBus } from '@nestjs/cqrs';
import { ApiBearerAuth, ApiBody, ApiHeader, ApiOperation, ApiParam, ApiTags } from '@nestjs/swagger';
import type { Request, Response } from 'express';
import { Settings } from '../../platform/config/settings.js';
import { Attendance, CallerLeft } from '../../platform/http/attendance.js';
import { EventStream } from '../../platform/http/event-stream.js';
import { HTTP_STATUS, INTERNAL_ERROR, sendJson, setRefusalHeaders } from '../../platform/http/problem.filter.js';
import { readJson } from '../../platform/http/read-body.js';
import { isRecord } from '../../platform/json.js';
import { Lifecycle } from '../../platform/lifecycle.js';
import { Refusal } from '../../platform/refusal.js';
import { ConfirmPrincipal } from '../../substrate/identity/queries/confirm-principal.js';
import { AdmitCaller } from '../auth-prologue/queries/admit-caller.js';
import { requireVersion } from '../wire/version.js';
import { faultOf } from './faults.js';
import { RequestHandler } from './request-handler.js';

type RequestId = string | number | null;

/** JSON-RPC's range for a server's own errors; the HTTP status says which. */
const SERVER_ERROR = -32000;

class EnvelopeError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

@ApiTags('A2A')
@Controller()
export class JsonRpcController {
  constructor(
    private readonly queries: QueryBus,
    private readonly handler: RequestHandler,
    private readonly lifecycle: Lifecycle,
    private readonly settings: Settings,
  ) {}

  @Post('a2a/:tenant/:agent')
  @ApiBearerAuth()
  @ApiOperation({ summary: 'A2A over JSON-RPC' })
  @ApiParam({ name: 'tenant' })
  @ApiParam({ name: 'agent' })
  @ApiHeader({ name: A2A_VERSION_HEADER })
  @ApiBody({
    schema: {
      type: 'object',
      required: ['jsonrpc', 'method'],
      example: { jsonrpc: '2.0', id: 1, method: 'ListTasks' },
    },
  })
  async post(@Req() request: Request<{ tenant: string; agent: string }>, @Res() response: Response): Promise<void> {
    const admission = await this.queries.execute(
      new AdmitCaller(request.headers, request.params, ['tasks:write', 'tasks:read']),
    );
    const recheck = () => this.queries.execute(new ConfirmPrincipal(admission.principal));
    const attendance = new Attendance(response, this.lifecycle.closing, recheck);
    let id: RequestId = null;
    let stream: EventStream | undefined;
    try {
      const body = await readJson(request, this.settings.limits);
      id = idOf(body);
      const { method, params } = openEnvelope(body);
      requireVersion(request.get(A2A_VERSION_HEADER) ?? request.query[A2A_VERSION_HEADER]);
      if (!this.handler.validator.isMethod(method)) {
        throw new EnvelopeError(
          A2A_ERROR_CODE.METHOD_NOT_FOUND,
          `There is no method ${JSON.stringify(method.slice(0, 100))}`,
        );
      }

      const answer = await this.handler.handle(method, params, { ...admission, attendance });
      if ('result' in answer) return sendJson(response, 200, { jsonrpc: '2.0', id, result: answer.result });
      stream = new EventStream(response, attendance.signal, this.settings);
      for await (const result of answer.frames) await stream.send({ jsonrpc: '2.0', id, result });
      stream.end();
    } catch (thrown) {
      if (thrown instanceof CallerLeft) return stream?.end();
      const { status, error } = errorOf(thrown);
      if (stream) return stream.end({ jsonrpc: '2.0', id, error });
      setRefusalHeaders(response, thrown);
      sendJson(response, status, { jsonrpc: '2.0', id, error });
    }
  }
}

function idOf(body: unknown): RequestId {
  return isRecord(body) && (typeof body.id === 'string' || typeof body.id === 'number') ? body.id : null;
}

function openEnvelope(body: unknown): { method: string; params: unknown } {
  const refuse = (message: string) => new EnvelopeError(A2A_ERROR_CODE.INVALID_REQUEST, message);
  if (body === undefined) throw new EnvelopeError(A2A_ERROR_CODE.PARSE_ERROR, 'The request body is empty');
  if (!isRecord(body)) throw refuse('The request must be one JSON object; batches are not supported');
  if (body.jsonrpc !== '2.0') throw refuse('jsonrpc must be "2.0"');
  if (idOf(body) !== (body.id ?? null)) throw refuse('id must be a string, a number or null');
  if (typeof body.method !== 'string' || !body.method) throw refuse('method must be a string');
  return { method: body.method, params: body.params ?? {} };
}

function errorOf(thrown: unknown): { status: number; error: object } {
  if (thrown instanceof EnvelopeError) return { status: 200, error: { code: thrown.code, message: thrown.message } };
  if (thrown instanceof Refusal && thrown.code === 'malformed_json') {
    return { status: 200, error: { code: A2A_ERROR_CODE.PARSE_ERROR, message: thrown.message } };
  }
  const fault = faultOf(thrown);
  if ('error' in fault) return { status: 200, error: { ...toJsonRpcError(fault.error), data: fault.details } };
  if (!fault.refusal) return { status: 500, error: { code: A2A_ERROR_CODE.INTERNAL_ERROR, message: INTERNAL_ERROR } };
  return { status: HTTP_STATUS[fault.refusal.code], error: { code: SERVER_ERROR, message: fault.refusal.message } };
}
