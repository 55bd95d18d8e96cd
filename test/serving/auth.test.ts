import { createLocalJWKSet, decodeJwt, decodeProtectedHeader, generateKeyPair, jwtVerify, SignJWT } from 'jose';
import { describe, expect, it } from 'vitest';
import { Caller, collect, stateOf } from '../support/caller.mjs';
import { TASK_SCOPES } from '../support/deployment.mjs';
import { deployForFile } from '../support/suites.mjs';

const whoami = async (run) => ({ data: run.caller });

const deployment = await deployForFile({
  wellKnown: 'acme/front',
  env: { LEGATION_PUBLIC_URL: 'https://agents.acme.example/base/' },
  tenants: {
    acme: {
      clients: {
        reader: { scopes: ['tasks:read'] },
        writer: { scopes: ['tasks:write'] },
        triage: { skills: ['triage', 'front'] },
        odd: { secret: 'a+b %41:é' },
      },
      credentials: { crm: { type: 'bearer', token: 'crm-secret' } },
      agents: {
        front: whoami,
        open: { code: whoami, public: true },
        desk: {
          code: whoami,
          name: 'Help desk',
          description: 'Triages support requests',
          skills: [
            { id: 'triage', name: 'Triage', description: 'Sorts a request', tags: ['support'] },
            { id: 'refund' },
          ],
          config: { region: 'eu' },
          credentials: ['crm'],
          budget: { maxTurns: 30 },
          inputModes: ['text/plain'],
        },
        asker: async (run) => (await run.ask('Well?')).text,
        hidden: { code: whoami, served: false, public: true },
      },
    },
    globex: { agents: { sales: whoami } },
  },
});
const { server } = deployment;

const LIST = { jsonrpc: '2.0', id: 1, method: 'ListTasks' };
const post = (path, token) =>
  server.request('POST', `/a2a/${path}`, { token, body: LIST, headers: { 'a2a-version': '1.0' } });
const card = (path, token) => server.request('GET', `/a2a/${path}/.well-known/agent-card.json`, { token });
const token = await server.token();

describe('the token endpoint', () => {
  const grant = (form, headers) =>
    server.request('POST', '/oauth/token', {
      body: new URLSearchParams(form).toString(),
      headers: { 'content-type': 'application/x-www-form-urlencoded', ...headers },
    });
  const valid = {
    grant_type: 'client_credentials',
    client_id: 'acme.partner',
    client_secret: 'secret-of-acme.partner',
  };

  it('issues an hour-long token that the JWKS verifies', async () => {
    const { body, headers } = await grant(valid);
    expect(body).toMatchObject({ token_type: 'Bearer', expires_in: 3600, scope: 'tasks:write tasks:read' });
    expect(headers.get('cache-control')).toBe('no-store');
    const jwks = (await server.request('GET', '/.well-known/jwks.json')).body;
    const { payload } = await jwtVerify(body.access_token, createLocalJWKSet(jwks), {
      typ: 'at+jwt',
      issuer: 'https://agents.acme.example/base',
    });
    expect([payload.client_id, payload.exp - payload.iat]).toEqual(['acme.partner', 3600]);
    expect(jwks.keys[0]).not.toHaveProperty('d');
  });

  it('takes Basic credentials, form-encoded or not', async () => {
    for (const secret of ['a+b %41:é', encodeURIComponent('a+b %41:é')]) {
      const authorization = `Basic ${Buffer.from(`acme.odd:${secret}`).toString('base64')}`;
      expect((await grant({ grant_type: 'client_credentials' }, { authorization })).status).toBe(200);
    }
  });

  it.each([
    [{ client_secret: 'wrong' }, 401, 'invalid_client'],
    [{ client_id: 'acme.nobody' }, 401, 'invalid_client'],
    [{ client_id: 'globex.partner' }, 401, 'invalid_client'],
    [{ client_id: 'ac\u0000me.par\u0000tner' }, 401, 'invalid_client'],
    [{ grant_type: 'password' }, 400, 'unsupported_grant_type'],
    [{ grant_type: '' }, 400, 'invalid_request'],
    [{ scope: 'tenant:admin' }, 400, 'invalid_scope'],
  ])('refuses %j', async (change, status, error) => {
    expect(await grant({ ...valid, ...change })).toMatchObject({ status, body: { error } });
  });

  it('is described by its metadata', async () => {
    const { body } = await server.request('GET', '/.well-known/oauth-authorization-server');
    expect(body).toMatchObject({
      issuer: 'https://agents.acme.example/base',
      token_endpoint: 'https://agents.acme.example/base/oauth/token',
    });
  });
});

describe('the prologue', () => {
  it('tells the agent who called', async () => {
    const task = await (await server.caller('front')).send('x');
    expect(task.artifacts[0].parts[0].data).toEqual({ tenant: 'acme', id: 'partner', kind: 'client' });
  });

  it('refuses missing, altered, unsigned and foreign tokens', async () => {
    const [header, payload, signature] = token.split('.');
    const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
    const [claims, protectedHeader] = [decodeJwt(token), decodeProtectedHeader(token)];
    const publicKey = JSON.stringify((await server.request('GET', '/.well-known/jwks.json')).body.keys[0]);
    const bad = [
      undefined,
      'nonsense',
      `${header}.${encode({ ...claims, scope: 'tenant:admin' })}.${signature}`,
      `${encode({ ...protectedHeader, alg: 'none' })}.${payload}.`,
      await new SignJWT(claims).setProtectedHeader({ ...protectedHeader, alg: 'HS256' }).sign(Buffer.from(publicKey)),
      await new SignJWT(claims).setProtectedHeader(protectedHeader).sign((await generateKeyPair('ES256')).privateKey),
    ];
    expect((await post('acme/desk', token)).status).toBe(200);
    for (const candidate of bad) {
      const { status, headers } = await post('acme/desk', candidate);
      expect([status, headers.get('www-authenticate')]).toEqual([401, expect.stringMatching(/^Bearer /)]);
    }
  });

  it("gives the same 404 for an agent that is unknown, not served or another tenant's", async () => {
    for (const ask of [post, card]) {
      const replies = await Promise.all(
        ['acme/nobody', 'acme/hidden', 'globex/sales', 'globex/desk', 'no%00where/a%00'].map((path) =>
          ask(path, token),
        ),
      );
      expect(new Set(replies.map(({ status, text }) => `${status} ${text}`))).toEqual(
        new Set([expect.stringMatching(/^404 /)]),
      );
    }
  });

  it('needs the scope of each method', async () => {
    const [reader, writer] = [await server.caller('front', 'acme.reader'), await server.caller('front', 'acme.writer')];
    const { id } = await writer.send('x');
    const forbidden = (scope) => ({ status: 403, message: `The caller lacks the scope ${scope}` });
    await expect(reader.send('x')).rejects.toMatchObject(forbidden('tasks:write'));
    await expect(reader.cancel(id)).rejects.toMatchObject(forbidden('tasks:write'));
    await expect(writer.get(id)).rejects.toMatchObject(forbidden('tasks:read'));
    await expect(collect(writer.subscribe(id))).rejects.toMatchObject(forbidden('tasks:read'));
    const narrowed = new Caller(reader.url, await server.token('acme.partner', { scope: 'tasks:read' }));
    await expect(narrowed.send('x')).rejects.toMatchObject(forbidden('tasks:write'));
    expect((await post('acme/front', deployment.env.LEGATION_ADMIN_TOKEN)).status).toBe(403);
  });

  it("needs all of an agent's skills", async () => {
    const limited = await server.token('acme.triage');
    expect([
      (await post('acme/front', limited)).status,
      (await post('acme/desk', limited)).status,
      (await card('acme/desk', limited)).status,
    ]).toEqual([200, 403, 403]);
    expect((await server.request('GET', '/a2a/catalog', { token: limited })).body.map(({ name }) => name)).toEqual([
      'front',
    ]);
  });

  it("stops a deleted client's tokens and streams, and gives its successor nothing", async () => {
    const client = { secret: 'secret-of-acme.brief', scopes: TASK_SCOPES };
    await server.put('/acme/clients/brief', client);
    const first = await server.caller('asker', 'acme.brief');
    const { id } = await first.send('x');
    const stream = first.subscribe(id);
    expect(stateOf((await stream.next()).value.task)).toBe('INPUT_REQUIRED');

    await server.admin('DELETE', '/acme/clients/brief');
    await expect(first.get(id)).rejects.toMatchObject({ status: 401 });
    await expect(stream.next()).rejects.toThrow("The token's client has been deleted");

    await server.put('/acme/clients/brief', client);
    await expect(first.get(id)).rejects.toMatchObject({ status: 401 });
    await expect((await server.caller('asker', 'acme.brief')).get(id)).rejects.toMatchObject({ code: -32001 });
  });

  it('takes a scope away from tokens that were already issued', async () => {
    await server.put('/acme/clients/fading', { secret: 'secret-of-acme.fading', scopes: TASK_SCOPES });
    const caller = await server.caller('front', 'acme.fading');
    await server.put('/acme/clients/fading', { scopes: ['tasks:read'] });
    await expect(caller.send('x')).rejects.toMatchObject({ status: 403 });
  });
});

describe('cards', () => {
  it('show what the agent offers, and nothing of how it works or who may see it', async () => {
    const { body } = await card('acme/desk', token);
    expect(body).toMatchObject({
      name: 'Help desk',
      description: 'Triages support requests',
      version: '1',
      defaultInputModes: ['text/plain'],
    });
    expect(body.skills).toEqual([
      { id: 'triage', name: 'Triage', description: 'Sorts a request', tags: ['support'] },
      { id: 'refund', name: 'refund', description: 'Triages support requests', tags: ['refund'] },
    ]);
    expect(body.supportedInterfaces[0]).toEqual({
      url: 'https://agents.acme.example/base/a2a/acme/desk',
      protocolBinding: 'JSONRPC',
      protocolVersion: '1.0',
    });
    expect(body.securitySchemes.oauth.oauth2SecurityScheme.flows.clientCredentials.tokenUrl).toBe(
      'https://agents.acme.example/base/oauth/token',
    );
    expect(JSON.stringify(body)).not.toMatch(/region|crm|maxTurns|served|public|module|partner/);
  });

  it('need a token unless the agent is public or well known, and its tasks always do', async () => {
    const statuses = await Promise.all(
      ['acme/open', 'acme/front', 'acme/desk', 'acme/hidden', 'acme/nobody'].map(
        async (path) => (await card(path)).status,
      ),
    );
    expect(statuses).toEqual([200, 200, 401, 401, 401]);
    expect((await post('acme/open')).status).toBe(401);
    expect((await server.request('GET', '/.well-known/agent-card.json')).body).toEqual((await card('acme/front')).body);
  });

  it('can be cached and revalidated', async () => {
    const { headers } = await card('acme/open');
    expect(headers.get('cache-control')).toBe('public, max-age=60');
    expect((await card('acme/desk', token)).headers.get('cache-control')).toBe('private, max-age=60');
    const conditional = { 'if-none-match': headers.get('etag'), 'cache-control': 'max-age=0' };
    expect(
      (await server.request('GET', '/a2a/acme/open/.well-known/agent-card.json', { headers: conditional })).status,
    ).toBe(304);
  });

  it("are listed in the catalog for the caller's tenant only", async () => {
    const names = async (clientId) =>
      (await server.request('GET', '/a2a/catalog', { token: await server.token(clientId) })).body.map(
        ({ name }) => name,
      );
    expect(await names('acme.partner')).toEqual(['asker', 'Help desk', 'front', 'open']);
    expect(await names('globex.partner')).toEqual(['sales']);
    expect((await server.request('GET', '/a2a/catalog')).status).toBe(401);
  });
});
