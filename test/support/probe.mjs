import { listen, until } from './net.mjs';

/** What an agent under test gets as its second argument. */
export const probeSource = (url) => `{
  hit: (name) => fetch('${url}/hit?' + encodeURIComponent(name)).then((response) => response.text()).then(Number),
  gate: (name, signal) => fetch('${url}/gate?' + encodeURIComponent(name), { signal }).then((response) => response.text()),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
}`;

/** Lets a test see where an agent has got to, and hold it there, across processes and restarts. */
export async function startProbe() {
  const hits = new Map();
  const gates = new Map();
  const gateOf = (name) => {
    if (!gates.has(name)) {
      const gate = {};
      gate.opened = new Promise((resolve) => (gate.open = resolve));
      gates.set(name, gate);
    }
    return gates.get(name);
  };
  const count = (name) => hits.get(name) ?? 0;
  const server = await listen(async (request, response) => {
    const [kind, encoded] = request.url.slice(1).split('?');
    const name = decodeURIComponent(encoded);
    hits.set(name, count(name) + 1);
    if (kind === 'gate') await gateOf(name).opened;
    response.end(String(count(name)));
  });
  return {
    ...server,
    count,
    open: (name) => gateOf(name).open(),
    reached: (name, times = 1) => until(() => count(name) >= times, `the agent to reach ${name} ${times} times`),
  };
}
