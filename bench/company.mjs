import { startIssuer } from '../test/support/issuer.mjs';
import { until } from '../test/support/net.mjs';
import { interleaved, sendMany } from './load.mjs';

const SCOPES = ['tasks:write', 'tasks:read'];
const SESSIONS = 100_000;

const rateOf = (target, seconds = 2) => sendMany(target, { connections: 64, seconds });

export async function* credentials({ deploy }) {
  const { server } = await deploy({ LEGATION_AUTH_BACKEND: 'api-key' });
  const issuer = await startIssuer();
  try {
    await server.put('/acme/issuers/corp', { issuer: issuer.url, audience: 'legation' });
    await server.put('/acme/clients/portal', {
      external: { issuer: 'corp', id: 'app' },
      scopes: SCOPES,
      requestsPerMinute: 1e9,
    });
    const { url, token } = await server.caller('echo');
    const runtime = (await server.admin('POST', '/acme/tokens', { client: 'partner' })).body.token;
    const targets = {
      own: { url, token },
      'a runtime token': { url, token: runtime },
      'an API key': { url, apiKey: runtime },
      "an external issuer's token for a user": {
        url,
        token: await issuer.sign({ azp: 'app', sub: 'ann', scope: SCOPES.join(' ') }),
      },
    };
    const { own, ...others } = await interleaved(targets, 9, (target) => rateOf(target));
    yield `Echo tasks a second with our own token: ${Math.round(own)}`;
    for (const [name, rate] of Object.entries(others))
      yield `With ${name}: ${Math.round(rate)} (${Math.round((100 * rate) / own)}%)`;
  } finally {
    issuer.close();
  }
}

export async function* erasure({ deploy }) {
  const { server } = await deploy();
  await server.put('/acme/clients/leaving', {
    secret: 'secret-of-acme.leaving',
    scopes: SCOPES,
    requestsPerMinute: 1e9,
  });
  await sendMany(await server.caller('echo', 'acme.leaving'), { connections: 64, count: SESSIONS });
  const live = await server.caller('echo');
  const before = await rateOf(live, 10);

  const erasing = server.admin('POST', '/acme/erasures', { caller: 'leaving' });
  const rates = [];
  const done = await until(
    async () => {
      rates.push(await rateOf(live));
      return (await server.admin('GET', '/acme/erasures')).body.items.find(({ state }) => state === 'done');
    },
    'the erasure',
    600_000,
  );
  await erasing;
  if (done.erased !== SESSIONS) throw new Error(`${done.erased} sessions were erased`);
  const during = rates.reduce((sum, rate) => sum + rate) / rates.length;
  const seconds = (Date.parse(done.finishedAt) - Date.parse(done.requestedAt)) / 1000;
  yield `Erasing ${SESSIONS} sessions: ${Math.round(seconds)} s. Echo tasks a second in the same tenant: ${Math.round(before)} before, ${Math.round(during)} meanwhile (${Math.round((100 * during) / before)}%)`;
}
