import { describe, expect, it } from 'vitest';
import { outputOf } from '../support/caller.mjs';
import { deployForFile, deployForTest, onPostgres } from '../support/suites.mjs';

const FILE = `wellKnown: acme/desk
tenants:
  acme:
    clients:
      partner:
        secret: \${SECRET}
        scopes: [tasks:write, tasks:read]
        requestsPerMinute: \${RATE:-600}
    credentials:
      key: { type: bearer, token: "\${SECRET}" }
    peers:
      one: { cardUrl: "https://one.example/card", credential: key }
      two: { cardUrl: "https://two.example/card", credential: key }
    agents:
      desk:
        kind: module
        module: ./desk.ts
        description: Costs $\${price}
        skills:
          - id: triage
        config: { motto: "\${MOTTO:-none}" }
        served: true
`;

const env = { SECRET: '12345', MOTTO: 'a: "b" # c ${SECRET}' };

function writeModules(deployment) {
  deployment.write('words.cjs', "exports.join = (...words) => require('node:path').posix.join(...words);");
  deployment.write(
    'desk.ts',
    "import { join } from './words.cjs';\nexport default async (run: { config: { motto: string } }) => join('said', run.config.motto);",
  );
}

const deployment = await deployForFile({ start: false, env });
writeModules(deployment);
const apply = (text) => deployment.cli(['apply', '--config', deployment.write('file.yaml', text)]);

describe('a mistake in the file', () => {
  deployment.write('broken.ts', 'export default async () => {\n  return 1 +;\n};');
  deployment.write('no-function.mjs', 'export default 42;');

  it.each([
    [
      'scopes:',
      'scope:',
      [
        'file.yaml:5: tenants.acme.clients.partner.scopes: is required',
        'file.yaml:7: tenants.acme.clients.partner.scope: is not a known key; did you mean scopes?',
      ],
    ],
    [
      '${RATE:-600}',
      '${UNSET}',
      ['file.yaml:8: tenants.acme.clients.partner.requestsPerMinute: the environment variable UNSET is not set'],
    ],
    ['- id: triage', '- id: [7]', ['file.yaml:20: tenants.acme.agents.desk.skills[0].id: must be a string']],
    ['two:', 'one:', ['file.yaml:13: one: is given twice']],
    ['"${SECRET}" }', '${SECRET} }', ['file.yaml:10: ', 'put quotes around']],
    ['./desk.ts', './broken.ts', ['file.yaml:17: tenants.acme.agents.desk.module: broken.ts:2: Unexpected ";"']],
    ['./desk.ts', './no-function.mjs', ['file.yaml:17: ', 'default export must be a function']],
    ['served: true', 'served: false', ['file.yaml:1: wellKnown: acme/desk is not a served agent']],
  ])('is named with its line: %s as %s', async (from, to, messages) => {
    const { code, output } = await apply(FILE.replace(from, () => to));
    expect(code).toBe(1);
    for (const message of messages) expect(output).toContain(message);
    expect(output).not.toMatch(/^\s+at /m);
  });
});

describe('applying the file', () => {
  it('finds that those mistakes applied nothing, and changes nothing the second time', async () => {
    expect((await apply(FILE)).output).toContain('created acme\ncreated acme/clients/partner\n');
    const asSavedOnWindows = `\ufeff${FILE.replaceAll('  ', '    ').replaceAll('\n', '\r\n')}`;
    expect(await apply(asSavedOnWindows)).toEqual({ code: 0, output: 'Nothing changed.\n' });
    const withLoneCarriageReturns = `# Ours\n${FILE.replace('600', '700')}`.replaceAll('\n', '\r');
    expect((await apply(withLoneCarriageReturns)).output).toBe('updated acme/clients/partner\n');
  });

  it.each(['', '# Ours\n', 'tenants:\n'])('does not prune by a file of only %j', async (text) => {
    deployment.write('empty.yaml', text);
    expect(await deployment.cli(['apply', '--config', 'empty.yaml', '--prune'])).toMatchObject({
      code: 1,
      output: expect.stringContaining('empty.yaml:1: tenants: is missing or empty'),
    });
  });

  it('seals a module with its imports, and keeps a variable as one value', async () => {
    deployment.write('words.cjs', 'throw new Error("changed since");');
    const server = await deployment.server.start(['--config', 'missing.yaml', '--no-apply']);
    const caller = await server.caller('desk', 'acme.partner', { secret: '12345' });
    expect(outputOf(await caller.send('x'))).toBe(`said/${env.MOTTO}`);
    expect((await server.request('GET', '/.well-known/agent-card.json')).body.description).toBe('Costs ${price}');
  });
});

onPostgres('starting', () => {
  it('is safe for replicas that migrate and apply at the same time', async () => {
    const fresh = await deployForTest({ start: false, env });
    writeModules(fresh);
    fresh.write('legation.yaml', FILE);
    const servers = await Promise.all([fresh.server.start(), fresh.addReplica(), fresh.addReplica()]);
    expect(servers.filter(({ log }) => log.includes('"created"'))).toHaveLength(1);
    expect(await fresh.sql('SELECT version FROM agent_versions')).toEqual([{ version: 1 }]);
    const token = await servers[0].token('acme.partner', { secret: '12345' });
    expect((await servers[2].request('GET', '/a2a/catalog', { token })).status).toBe(200);
  });

  it.each([
    [
      { LEGATION_MASTER_KEY: Buffer.alloc(32).toString('base64') },
      'LEGATION_MASTER_KEY: is not the key that this database was sealed with',
    ],
    [{ LEGATION_ADMIN_TOKEN: '' }, 'LEGATION_ADMIN_TOKEN: is required when DATABASE_URL is set'],
    [
      { DATABASE_URL: 'postgres://me:hunter2@127.0.0.1:1/x' },
      'DATABASE_URL: could not connect to Postgres: connect ECONNREFUSED 127.0.0.1:1',
    ],
    [{}, 'HOST and PORT: could not listen'],
  ])('fails in one line with %j', async (settings, message) => {
    const { code, output } = await deployment.cli(['serve'], settings);
    expect([code, output.trim().split('\n')]).toEqual([1, [expect.stringContaining(message)]]);
  });
});
