import type { Card } from '../card.js';

export function legacyEndpointsOf({ supportedInterfaces }: Card) {
  const interfaces = supportedInterfaces.filter(({ protocolVersion }) => protocolVersion === '0.3');
  return {
    protocolVersion: '0.3.0',
    url: interfaces[0]?.url,
    preferredTransport: interfaces[0]?.protocolBinding,
    additionalInterfaces: interfaces.map(({ url, protocolBinding }) => ({ url, transport: protocolBinding })),
    supportsAuthenticatedExtendedCard: true,
  };
}

/** A card that both versions can read, for a client that did not say which it speaks. It is not signed yet. */
export function withLegacyMembers(card: Card): Card {
  const { oauth } = card.securitySchemes;
  const legacy = {
    ...legacyEndpointsOf(card),
    securitySchemes: { oauth: { ...oauth, type: 'oauth2', ...oauth.oauth2SecurityScheme } },
    security: card.securityRequirements.map(({ schemes }) => ({ oauth: schemes.oauth.list })),
  };
  return { ...card, ...legacy };
}
