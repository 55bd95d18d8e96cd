import {
  A2AError,
  ContentTypeNotSupportedError,
  RequestMalformedError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { disclose } from '../../platform/http/problem.filter.js';
import type { Refusal, RefusalCode } from '../../platform/refusal.js';

const AS_A2A_ERROR: Partial<Record<RefusalCode, (refusal: Refusal) => A2AError>> = {
  invalid: ({ message }) => new RequestMalformedError(message),
  not_found: () => new TaskNotFoundError(),
  conflict: ({ message }) => new UnsupportedOperationError(message),
  unsupported_media_type: ({ message }) => new ContentTypeNotSupportedError(message),
};

/** An error that A2A has a name for, with its `@type` details; or else one that only the transport can express. */
export type Fault = { error: A2AError; details: object[] } | { refusal: Refusal | undefined };

export function faultOf(thrown: unknown): Fault {
  if (thrown instanceof A2AError) return { error: thrown, details: [thrown.toErrorInfo()] };
  const refusal = disclose(thrown);
  const error = refusal && AS_A2A_ERROR[refusal.code]?.(refusal);
  if (!error) return { refusal };
  const fieldViolations = refusal.details.violations?.map(({ field, message }) => ({ field, description: message }));
  const badRequest = fieldViolations ? [{ '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations }] : [];
  return { error, details: [error.toErrorInfo(), ...badRequest] };
}
