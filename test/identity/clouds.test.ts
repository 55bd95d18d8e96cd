import { text } from 'node:stream/consumers';
import { exportPKCS8, jwtVerify } from 'jose';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { outputOf } from '../support/caller.mjs';
import { signingKey } from '../support/issuer.mjs';
import { done, startMockPeer, task } from '../support/mock-peer.mjs';
import { listen } from '../support/net.mjs';
import { deployForFile } from '../support/suites.mjs';

const SESSION = 'X-Amzn-Bedrock-AgentCore-Runtime-Session-Id';
const peer = await startMockPeer({
  SendMessage: ({ params: { message }, headers, reply }) => {
    if (headers.authorization === 'Bearer revoked-token') return reply({}, 401);
    return {
      task: message.parts[0].text === 'ask' ? task('INPUT_REQUIRED', { text: 'Well?' }) : done({ text: 'Done' }),
    };
  },
});
afterAll(peer.close);
const { server } = await deployForFile({
  tenants: {
    acme: {
      peers: {
        cloud: { cardUrl: peer.cardUrl, headers: { 'X-Goog-User-Project': 'acme-prod' }, sessionHeader: SESSION },
      },
      agents: {
        relay: { kind: 'relay', peer: 'cloud' },
        status: { tools: ['a2a:cloud'], code: async (run) => (await run.call('a2a:cloud', { message: 'Hi' })).status },
      },
    },
  },
});

it('sends fixed headers, and one session id for a context through a question and a restart', async () => {
  const [relay, other] = [await server.caller('relay'), await server.caller('relay', 'acme.other')];
  const asked = await relay.send('ask', { contextId: 'a' });
  await server.restart();
  await relay.send('Yes', { taskId: asked.id });
  await relay.send('Again', { contextId: 'a' });
  await relay.send('Else', { contextId: 'b' });
  await other.send('Else', { contextId: 'a' });
  const ids = peer.calls('SendMessage').map(({ headers }) => headers[SESSION.toLowerCase()]);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 0, 3, 4]);
  for (const { headers } of peer.requests)
    expect(headers).toMatchObject({
      'x-goog-user-project': 'acme-prod',
      [SESSION.toLowerCase()]: expect.stringMatching(/^[\w-]{33,256}$/),
    });
});

it.each([{ headers: { Authorization: 'Bearer x' } }, { headers: { 'X-A': 'a\r\nX-B: b' } }, { sessionHeader: 'Host' }])(
  'refuses %j',
  async (row) => {
    const { body } = await server.admin('PUT', '/acme/peers/bad', { cardUrl: peer.cardUrl, ...row });
    expect(body.errors[0].field).toBe(Object.keys(row)[0]);
  },
);

it.each([
  [
    'a key file',
    'RS256',
    'access_token',
    (pem, token_uri) => ({
      serviceAccount: `\ufeff${JSON.stringify({ client_email: 'bot', private_key: pem, private_key_id: 'k1', token_uri }, null, 2)}\r\n`,
    }),
  ],
  [
    'its parts',
    'ES256',
    'id_token',
    (pem, tokenUrl) => ({ tokenUrl, issuer: 'bot', keyId: 'k1', privateKey: pem.replaceAll('\n', '\\n') }),
  ],
])('trades a signed assertion for a token, from %s, and again after a 401', async (_name, alg, member, bodyOf) => {
  const key = await signingKey(alg);
  const grants = [];
  const endpoint = await listen(async (request, response) => {
    grants.push(Object.fromEntries(new URLSearchParams(await text(request))));
    response.end(JSON.stringify({ [member]: grants.length === 1 ? 'revoked-token' : 'fresh-token', expires_in: 3600 }));
  });
  onTestFinished(endpoint.close);
  const given = bodyOf(await exportPKCS8(key.privateKey), endpoint.url);
  const shown = await server.put('/acme/credentials/cloud', {
    type: 'jwt-bearer',
    scope: 'cloud-platform',
    claims: { sub: 'ann' },
    ...given,
  });
  await server.put('/acme/peers/cloud', { cardUrl: peer.cardUrl, credential: 'cloud' });

  expect(outputOf(await (await server.caller('status')).send('Go'))).toBe('completed');
  expect([grants.length, grants[0].grant_type, JSON.stringify(shown).includes('PRIVATE')]).toEqual([
    2,
    'urn:ietf:params:oauth:grant-type:jwt-bearer',
    false,
  ]);
  expect(
    await jwtVerify(grants[1].assertion, key.publicKey, { issuer: 'bot', audience: endpoint.url, maxTokenAge: '1h' }),
  ).toMatchObject({
    protectedHeader: { alg, kid: 'k1' },
    payload: { scope: 'cloud-platform', sub: 'ann' },
  });
});

it.each([{ privateKey: 'PRIVATE nonsense' }, { serviceAccount: '{"private_key": PRIVATE' }])(
  'refuses a bad key without quoting it: %#',
  async (given) => {
    const { body, text } = await server.admin('PUT', '/acme/credentials/bad', { type: 'jwt-bearer', ...given });
    expect([body.errors[0].field, text.includes('PRIVATE')]).toEqual([Object.keys(given)[0], false]);
  },
);
