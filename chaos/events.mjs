export const TERMINAL = {
  'session.completed': 'COMPLETED',
  'session.failed': 'FAILED',
  'session.canceled': 'CANCELED',
  'session.refused': 'REJECTED',
};

export const ofType = (events, type) => events.filter((event) => event.type === type);

export const nanoIn = (events, type) => ofType(events, type).reduce((sum, { data }) => sum + data.costNano, 0);

export const toNano = (usd) => Math.round(usd * 1e9);

export function artifactText(events, id) {
  const chunks = ofType(events, 'artifact.emitted').filter(({ data }) => data.id === id);
  return chunks.reduce((text, { data }) => (data.append ? text : '') + data.parts[0].text, '');
}
