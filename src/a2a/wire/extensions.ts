import { isRecord } from '../../platform/json.js';
import { VERSION } from '../../platform/version.js';
import type { Version } from './version.js';

export const SWARMKIT_EXTENSION = 'https://swarmkit.dev/a2a/federation/v1';
export const LEGATION_EXTENSION = 'urn:legation:federation:v1';

/** In which a caller activates extensions, and a server says which it has. */
export const EXTENSIONS_HEADER: Record<Version, string> = { '1.0': 'a2a-extensions', '0.3': 'x-a2a-extensions' };

export function activatesOurs(header: (name: string) => unknown): boolean {
  return Object.values(EXTENSIONS_HEADER).some((name) =>
    String(header(name))
      .split(/\s*,\s*/)
      .includes(LEGATION_EXTENSION),
  );
}

export function cardExtensions(publicUrl: string) {
  return [
    {
      uri: SWARMKIT_EXTENSION,
      description: 'Takes a budget, and returns the run id and its usage',
      params: { runtime: VERSION, returns_usage: true, returns_observability: true, honors_budget: true },
    },
    {
      uri: LEGATION_EXTENSION,
      description: 'Signs receipts, shows the tree of a run, and refuses delegation loops',
      params: { runs_url: `${publicUrl}/runs`, jwks_url: `${publicUrl}/.well-known/jwks.json` },
    },
  ];
}

/** The params of an extension that a peer's card declares. */
export function extensionOf(card: unknown, uri: string): Record<string, unknown> | undefined {
  const listed = isRecord(card) && isRecord(card.capabilities) ? card.capabilities.extensions : undefined;
  const found = (Array.isArray(listed) ? listed : []).filter(isRecord).find((extension) => extension.uri === uri);
  return found && (isRecord(found.params) ? found.params : {});
}

/** What a peer hands back, and where to ask it for more. */
export interface PeerFederation {
  swarmkit?: { returnsUsage: boolean; returnsObservability: boolean };
  legation?: { runsUrl?: URL; jwksUrl?: URL };
}

/** A URL on any other host than these is ignored. */
export function federationOf(card: unknown, ownHosts: string[]): PeerFederation {
  const onOwnHost = (text: unknown) => {
    const url = typeof text === 'string' && text.length <= 2048 ? URL.parse(text) : null;
    return url && ownHosts.includes(url.hostname) ? url : undefined;
  };
  const [swarmkit, legation] = [extensionOf(card, SWARMKIT_EXTENSION), extensionOf(card, LEGATION_EXTENSION)];
  return {
    swarmkit: swarmkit && {
      returnsUsage: swarmkit.returns_usage === true,
      returnsObservability: swarmkit.returns_observability === true,
    },
    legation: legation && { runsUrl: onOwnHost(legation.runs_url), jwksUrl: onOwnHost(legation.jwks_url) },
  };
}
