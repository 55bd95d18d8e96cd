import { isRecord } from '../../platform/json.js';
import type { CardInterface } from './card.js';
import { PeerFailure } from './peer-failure.js';
import type { Version } from './version.js';

const MAX_INTERFACES = 64;
const MAX_FIELD_LENGTH = 2048;

const BINDINGS: Record<string, CardInterface['protocolBinding'] | undefined> = {
  JSONRPC: 'JSONRPC',
  HTTPJSON: 'HTTP+JSON',
  REST: 'HTTP+JSON',
  GRPC: 'GRPC',
};

/** A way to call a peer. For gRPC, the URL's scheme says only whether there is TLS. */
export interface PeerInterface {
  url: URL;
  binding: CardInterface['protocolBinding'];
  version: Version;
  tenant?: string;
  streaming: boolean;
}

const textOf = (value: unknown) => (typeof value === 'string' && value.length <= MAX_FIELD_LENGTH ? value : '');
const listOf = (value: unknown) => (Array.isArray(value) ? value.slice(0, MAX_INTERFACES).filter(isRecord) : []);

/** The interfaces that we can use, those of 1.0 first, and otherwise in the card's own order of preference. */
export function readPeerCard(card: unknown, cardUrl: URL): PeerInterface[] {
  if (!isRecord(card)) throw new PeerFailure('invalid_response', "The peer's card is not a JSON object");
  const streaming = isRecord(card.capabilities) && card.capabilities.streaming === true;
  const ofLegacy = [{ url: card.url, transport: card.preferredTransport }, ...listOf(card.additionalInterfaces)];
  const offered: Record<string, unknown>[] = [
    ...listOf(card.supportedInterfaces ?? card.supported_interfaces),
    ...ofLegacy.map((entry) => ({ ...entry, protocolVersion: '0.3' })),
  ];

  const usable = offered.flatMap((entry): PeerInterface[] => {
    const binding =
      BINDINGS[
        textOf(entry.protocolBinding ?? entry.protocol_binding ?? entry.transport ?? 'JSONRPC')
          .toUpperCase()
          .replace(/[^A-Z]/g, '')
      ];
    const version = versionNamed(textOf(entry.protocolVersion ?? entry.protocol_version ?? card.protocolVersion));
    const url = urlOf(textOf(entry.url), binding === 'GRPC', cardUrl);
    return binding && version && url
      ? [{ url, binding, version, streaming, tenant: textOf(entry.tenant) || undefined }]
      : [];
  });
  if (usable.length === 0)
    throw new PeerFailure(
      'invalid_response',
      "The peer's card offers no JSON-RPC, HTTP+JSON or gRPC interface of A2A 1.0 or 0.3",
    );
  return usable.sort((a, b) => b.version.localeCompare(a.version));
}

function versionNamed(name: string): Version | undefined {
  if (/^v?0\.[23]/.test(name)) return '0.3';
  return /^(v?1(\.|$)|$)/.test(name) ? '1.0' : undefined;
}

/** A gRPC address without a scheme has TLS if the card had. */
function urlOf(text: string, isGrpc: boolean, cardUrl: URL): URL | undefined {
  const address = text.replace(/^grpcs:/, 'https:').replace(/^(grpc:\/\/|dns:\/*)/, '');
  const url = text
    ? URL.parse(isGrpc && !address.includes('://') ? `${cardUrl.protocol}//${address}` : address, cardUrl.href)
    : null;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}
