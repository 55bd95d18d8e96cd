import { z } from 'zod';
import { describe, violationsOf } from '../../platform/refusal.js';
import { PeerFailure } from './peer-failure.js';

const MAX_INTERFACES = 64;

const CARD = z.object({
  supportedInterfaces: z.custom<unknown[]>(Array.isArray, 'must be a list'),
  capabilities: z.object({ streaming: z.boolean().nullish() }).nullish(),
});

const INTERFACE = z.object({
  url: z.url({ protocol: /^https?$/ }).max(2048),
  protocolBinding: z.literal('JSONRPC'),
  protocolVersion: z.string().regex(/^1\.\d/),
  tenant: z.string().max(1024).nullish(),
});

/** All that is kept of a peer's card. */
export interface PeerInterface {
  url: URL;
  tenant?: string;
  streaming: boolean;
}

export function readPeerCard(card: unknown): PeerInterface {
  const parsed = CARD.safeParse(card);
  if (!parsed.success)
    throw new PeerFailure('invalid_response', `The peer's card is not valid: ${describe(violationsOf(parsed.error))}`);
  const { supportedInterfaces, capabilities } = parsed.data;
  const usable = supportedInterfaces
    .slice(0, MAX_INTERFACES)
    .map((offered) => INTERFACE.safeParse(offered).data)
    .find(Boolean);
  if (!usable) throw new PeerFailure('invalid_response', "The peer's card offers no JSON-RPC interface of A2A 1.0");
  return { url: new URL(usable.url), tenant: usable.tenant || undefined, streaming: capabilities?.streaming ?? false };
}
