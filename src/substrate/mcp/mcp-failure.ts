import { EgressError } from '../../platform/egress/egress-error.js';
import { isRecord } from '../../platform/json.js';
import { messageOf } from '../../platform/refusal.js';
import type { CallStatus } from '../../sdk/index.js';
import { CredentialError } from '../credentials/model/credential-error.js';
import type { Redactor } from '../credentials/model/redactor.js';
import { clipText } from '../tools/model/clip.js';

const MAX_REASON_BYTES = 4096;
/** The SDK's own codes, beside JSON-RPC's. */
const STATUS_OF_CODE: Record<number, CallStatus> = { [-32000]: 'unreachable', [-32001]: 'timeout' };

export class McpFailure extends Error {
  constructor(
    readonly status: CallStatus,
    message: string,
    /** The server has forgotten our session, so it did not act on the request. */
    readonly isSessionGone = false,
  ) {
    super(message);
  }
}

/** Its code is then JSON-RPC's, and any other number is an HTTP status. */
const isAnswer = (error: unknown) => error instanceof Error && error.name === 'McpError';

function statusOf(error: unknown, code: unknown): CallStatus {
  if (error instanceof EgressError) return error.code;
  if (error instanceof CredentialError) return error.code === 'rejected' ? 'auth_required' : 'refused';
  if (isAnswer(error)) return STATUS_OF_CODE[Number(code)] ?? 'failed';
  if (code === 401 || code === 403) return 'auth_required';
  // A program that could not be started has a code such as ENOENT.
  if (typeof code === 'string') return 'unreachable';
  if (typeof code !== 'number' || code === -1) return 'invalid_response';
  return code > 500 || code === 429 ? 'unreachable' : 'failed';
}

export function mcpFailure(error: unknown, redactor: Redactor): McpFailure {
  const code = isRecord(error) ? error.code : undefined;
  const message = clipText(redactor.text(messageOf(error)), MAX_REASON_BYTES);
  // The specification says 404, and the SDK's own examples answer 400.
  return new McpFailure(statusOf(error, code), message, !isAnswer(error) && (code === 404 || code === 400));
}
