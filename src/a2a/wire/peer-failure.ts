import type { CallStatus } from '../../sdk/index.js';

/** Why an exchange with a peer gave no answer. Its message becomes the `reason` of the call's result. */
export class PeerFailure extends Error {
  override readonly name = 'PeerFailure';

  constructor(
    readonly status: CallStatus,
    message: string,
    /** `code` is the JSON-RPC code of the peer's error. A `transient` failure may pass if we try again. */
    readonly about: { code?: number; transient?: boolean } = {},
  ) {
    super(message);
  }
}

export function invalidResponse(problem: string): PeerFailure {
  return new PeerFailure('invalid_response', `The peer's reply is not valid A2A: ${problem}`);
}
