import { randomBytes } from 'node:crypto';
import { A2AService } from '@a2a-js/sdk/server/grpc';
import { credentials, makeGenericClientConstructor, Metadata } from '@grpc/grpc-js';
import { GetExtendedAgentCardRequest } from '@a2a-js/sdk';
import { decodeProtectedHeader } from 'jose';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Caller, collect, outputOf, stateOf } from '../support/caller.mjs';
import { freePort, until } from '../support/net.mjs';
import { deployForFile, deployForTest, onPostgres } from '../support/suites.mjs';

const acme = {
  clients: { admin: { scopes: ['tenant:admin'] }, moving: { secret: 'new', previousSecret: 'old' } },
  agents: { echo: async (run) => run.input.text, asker: async (run) => (await run.ask('Well?')).text },
};
const deployment = await deployForFile({ tenants: { acme, globex: acme } });
const { server } = deployment;
const mint = async (body, at = server) => (await at.admin('POST', '/acme/tokens', { client: 'partner', ...body })).body;
const callerWith = ({ token }, agent = 'echo') => new Caller(`${server.url}/a2a/acme/${agent}`, token);
const statusWith = async (token, at = server) => (await at.request('GET', '/a2a/catalog', { token })).status;
const schemesAt = async (at, token) => (await at.request('GET', '/a2a/catalog', { token })).body[0];

describe('a runtime token', () => {
  it("is its client's, is shown once, and shows its last use", async () => {
    const made = await mint({ description: 'CI' });
    expect(made).toMatchObject({
      token: expect.stringMatching(/^lgt_.{43}$/),
      scopes: ['tasks:write', 'tasks:read'],
      lastUsedAt: null,
    });
    const { id } = await callerWith(made).send('Hi');
    expect(outputOf(await (await server.caller('echo')).get(id))).toBe('Hi');
    await until(async () => (await server.admin('GET', `/acme/tokens/${made.id}`)).body.lastUsedAt);
    const stored = deployment.database ? await deployment.sql('SELECT t::text FROM runtime_tokens t') : [];
    expect(JSON.stringify([stored, (await server.admin('GET', '/acme/tokens')).body, server.log])).not.toContain(
      made.token.slice(4),
    );
  });

  it('is bound to its scopes and skills, which its client must have', async () => {
    await expect(callerWith(await mint({ scopes: ['tasks:read'] })).send('Hi')).rejects.toMatchObject({ status: 403 });
    const narrow = await mint({ skills: ['asker'] });
    await expect(callerWith(narrow).send('Hi')).rejects.toMatchObject({ status: 403 });
    expect(stateOf(await callerWith(narrow, 'asker').send('Hi'))).toBe('INPUT_REQUIRED');
    const refused = [
      await mint({ scopes: ['tenant:admin'] }),
      await mint({ client: 'absent' }),
      await mint({ expiresInSeconds: 0 }),
    ];
    expect(refused.map(({ errors }) => errors[0].field)).toEqual(['scopes', 'client', 'expiresInSeconds']);
  });

  it('stops at its end, and when it is revoked, in open streams too', async () => {
    const [brief, revoked] = [await mint({ expiresInSeconds: 2 }), await mint()];
    expect(await statusWith(brief.token)).toBe(200);
    const asker = callerWith(revoked, 'asker');
    const stream = asker.subscribe((await asker.send('Hi')).id);
    await stream.next();
    expect(
      (await server.admin('DELETE', `/globex/tokens/${revoked.id}`, undefined, await server.token('globex.admin')))
        .status,
    ).toBe(404);
    await server.admin('DELETE', `/acme/tokens/${revoked.id}`);
    expect(await statusWith(revoked.token)).toBe(401);
    await expect(collect(stream)).rejects.toThrow('no longer accepted');
    await until(async () => (await statusWith(brief.token)) === 401);
  });

  it('is an API key only under that backend, as the cards say', async () => {
    const withKey = async (at, key) =>
      (await at.request('GET', '/a2a/catalog', { headers: { 'x-api-key': key } })).status;
    const { token } = await mint();
    expect([await withKey(server, token), Object.keys((await schemesAt(server, token)).securitySchemes)]).toEqual([
      401,
      ['oauth', 'bearer'],
    ]);

    const port = await freePort();
    const { server: keyed, env } = await deployForTest({
      tenants: { acme },
      env: { LEGATION_AUTH_BACKEND: 'api-key', LEGATION_GRPC_PORT: String(port) },
    });
    const { token: key } = await mint({}, keyed);
    const others = [await keyed.token(), env.LEGATION_ADMIN_TOKEN, token];
    expect([
      await withKey(keyed, key),
      await statusWith(key, keyed),
      ...(await Promise.all(others.map((other) => withKey(keyed, other)))),
    ]).toEqual([200, 200, 401, 401, 401]);
    expect(await schemesAt(keyed, key)).toMatchObject({
      securitySchemes: {
        apiKey: { type: 'apiKey', in: 'header', apiKeySecurityScheme: { location: 'header', name: 'X-API-Key' } },
      },
      security: [{ oauth: expect.any(Array) }, { bearer: expect.any(Array) }, { apiKey: expect.any(Array) }],
    });

    const client = new (makeGenericClientConstructor(A2AService, ''))(
      `127.0.0.1:${port}`,
      credentials.createInsecure(),
    );
    onTestFinished(() => client.close());
    const metadata = Metadata.fromHttp2Headers({ 'x-api-key': key, 'a2a-version': '1.0' });
    const request = GetExtendedAgentCardRequest.fromJSON({ tenant: 'acme/echo' });
    expect(
      await new Promise((resolve) =>
        client.getExtendedAgentCard(request, metadata, (error, card) => resolve(error ?? card.name)),
      ),
    ).toBe('echo');
  });
});

describe("a client's secret", () => {
  const works = (client, secret) => server.token(`acme.${client}`, { secret }).then(Boolean, () => false);

  it('has a second beside it in the file', async () => {
    expect(await Promise.all(['new', 'old', 'other'].map((secret) => works('moving', secret)))).toEqual([
      true,
      true,
      false,
    ]);
    expect((await server.admin('POST', '/acme/clients/moving/rotate')).status).toBe(409);
  });

  it('is rotated with an overlap that ends, and its tokens go on', async () => {
    const { secret: first } = await server.put('/acme/clients/turning', { scopes: ['tasks:read'] });
    const token = await server.token('acme.turning', { secret: first });
    const rotate = async (body) => (await server.admin('POST', '/acme/clients/turning/rotate', body)).body.secret;
    const second = await rotate();
    await server.put('/acme/clients/turning', (await server.admin('GET', '/acme/clients/turning')).body);
    expect([await works('turning', first), await works('turning', second)]).toEqual([true, true]);
    await server.admin('DELETE', '/acme/clients/turning/previous-secret');
    expect(await works('turning', first)).toBe(false);
    const third = await rotate({ overlapSeconds: 1 });
    await until(async () => !(await works('turning', second)));
    expect([await works('turning', third), await statusWith(token)]).toEqual([true, 200]);
  });
});

describe("the deployment's keys", () => {
  const keys = (method, path, body, at = server) =>
    at.request(method, `/admin/keys${path}`, { token: at.deployment.env.LEGATION_ADMIN_TOKEN, body });
  const published = async () => (await server.request('GET', '/.well-known/jwks.json')).body.keys.map(({ kid }) => kid);

  it('are published before they sign', async () => {
    const signer = async () =>
      JSON.parse(Buffer.from((await schemesAt(server, await server.token())).signatures[0].protected, 'base64url')).kid;
    const before = await signer();
    const { output } = await deployment.cli(['keys', '--rotate', 'signatures']);
    const [, pending] = /signatures +(\w+) +pending/.exec(output);
    expect([await signer(), await published()]).toEqual([before, expect.arrayContaining([before, pending])]);
    const { items } = (await keys('POST', '/rotate', { purpose: 'signatures', delaySeconds: 0 })).body;
    expect(await signer()).toBe(items.find(({ purpose, state }) => purpose === 'signatures' && state === 'current').id);
    expect(await signer()).not.toBe(before);
  });

  it('keep their tokens good until they are withdrawn, which only the operator may do', async () => {
    const old = await server.token();
    const { kid } = decodeProtectedHeader(old);
    expect((await keys('DELETE', `/${kid}`)).status).toBe(409);
    await keys('POST', '/rotate', { purpose: 'tokens', delaySeconds: 0 });
    const fresh = await server.token();
    expect(
      (await server.request('DELETE', `/admin/keys/${kid}`, { token: await server.token('acme.admin') })).status,
    ).toBe(403);
    expect([await statusWith(old), await statusWith(fresh)]).toEqual([200, 200]);
    await keys('DELETE', `/${kid}`);
    expect([await statusWith(old), await statusWith(fresh), (await published()).includes(kid)]).toEqual([
      401,
      200,
      false,
    ]);
    expect((await deployment.cli(['audit'])).output).toContain(`"collection":"keys","action":"deleted","row":"${kid}"`);
  });

  it('change in the middle of a session, whose chain still verifies', async () => {
    const asker = await server.caller('asker');
    const { id } = await asker.send('Hi');
    let items;
    for (const purpose of ['journal', 'sealing', 'client-secrets'])
      ({ items } = (await keys('POST', '/rotate', { purpose, delaySeconds: 0 })).body);
    expect(outputOf(await (await server.caller('asker')).send('Yes', { taskId: id }))).toBe('Yes');
    expect(
      (await keys('DELETE', `/${items.find(({ purpose, state }) => purpose === 'journal' && state === 'replaced').id}`))
        .status,
    ).toBe(409);
    expect((await deployment.cli(['verify'])).code).toBe(0);
  });

  onPostgres('on several replicas', () => {
    it('move to a new master key while an old replica goes on serving', async () => {
      const own = await deployForTest({ tenants: { acme } });
      const LEGATION_MASTER_KEY = randomBytes(32).toString('base64');
      const echo = await own.server.caller('echo');
      expect(await own.cli(['verify'], { LEGATION_MASTER_KEY })).toMatchObject({
        code: 1,
        output: expect.stringContaining('LEGATION_PREVIOUS_MASTER_KEY'),
      });

      const next = await own.addReplica({
        LEGATION_MASTER_KEY,
        LEGATION_PREVIOUS_MASTER_KEY: own.env.LEGATION_MASTER_KEY,
      });
      const tooEarly = [
        await keys('POST', '/rotate', { purpose: 'master' }, own.server),
        await keys('POST', '/rotate', { purpose: 'tokens' }, next),
      ];
      await keys('POST', '/rotate', { purpose: 'master' }, next);
      const tooLate = await keys('POST', '/rotate', { purpose: 'tokens' }, own.server);
      expect([...tooEarly, tooLate].map(({ status }) => status)).toEqual([409, 409, 409]);
      const sealedByOwn = async (at) => [
        ...new Set((await keys('GET', '', undefined, at)).body.items.map((key) => key.sealedByCurrentMaster)),
      ];
      expect([await sealedByOwn(next), await sealedByOwn(own.server), outputOf(await echo.send('Still here'))]).toEqual(
        [[true], [false], 'Still here'],
      );
      expect([(await own.cli(['verify'], { LEGATION_MASTER_KEY })).code, (await own.cli(['verify'])).code]).toEqual([
        0, 1,
      ]);
    });

    it('are known to all before any uses one', async () => {
      const other = await deployment.addReplica();
      const before = decodeProtectedHeader(await server.token()).kid;
      await keys('POST', '/rotate', { purpose: 'tokens', delaySeconds: 4 });
      await until(async () => {
        const token = await server.token();
        expect(await statusWith(token, other)).toBe(200);
        return decodeProtectedHeader(token).kid !== before;
      });
    });
  });
});
