import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { Caller, stateOf } from './support/caller.mjs';
import { Process, ROOT } from './support/server.mjs';
import { deployForTest, onPostgres } from './support/suites.mjs';

const INVOICE = join(ROOT, 'examples/invoice.txt');

/** `npm start`, on the deployment's port and data directory, with no other setting but those given. */
async function startExample(deployment, settings = {}) {
  const env = {
    PORT: String(deployment.server.port),
    LEGATION_DATA_DIR: join(deployment.directory, 'data'),
    ...settings,
  };
  const server = new Process([join(ROOT, 'scripts/start.mjs')], { env, cwd: deployment.directory });
  onTestFinished(() => server.kill('SIGTERM'));
  await server.printed('The console is at');
  const play = async (file, terms) => {
    const client = new Process([join(ROOT, 'examples/client.mjs'), file, terms], { env, cwd: deployment.directory });
    await client.exited;
    return client.output;
  };
  const secret = (name) => readFileSync(join(env.LEGATION_DATA_DIR, name), 'utf8').trim();
  return { server, env, play, secret };
}

it('plays the example from no settings, and still has the task after being killed', async () => {
  const deployment = await deployForTest({ start: false, cluster: null });
  const first = await startExample(deployment);

  const pasted = /paste:\n\n([^]+?)\n\n/.exec(first.server.output)[1];
  expect(JSON.parse(execSync(pasted, { encoding: 'utf8' })).result.task.status.message.parts[0].text).toContain(
    'comes to 48.00',
  );

  const transcript = await first.play(INVOICE, 'contract');
  expect(transcript).toContain('Was it ordered on standard or contract terms?');
  expect(transcript).toContain('Pay 282.16; the invoice asks for 302.00.');
  expect(transcript).toContain('BRACKET-L: 60 x 2.16 is 129.60, not 139.60');
  expect(transcript).toContain('HINGE-75: billed at 4.10, but the contract price is 3.69');

  const fromWindows = join(deployment.directory, 'windows.txt');
  writeFileSync(fromWindows, '\ufeff3 x HINGE-75 @ 4.10 = 12.30\r\nTotal:\t12.30\r\n');
  expect(await first.play(fromWindows, 'standard')).toContain('The invoice is right: pay 12.30.');

  const embedded = { ...first.env, LEGATION_ADMIN_TOKEN: undefined, LEGATION_MASTER_KEY: undefined };
  expect(await deployment.cli(['verify'], embedded)).toEqual({
    code: 0,
    output: expect.stringContaining('all intact'),
  });
  expect(await deployment.cli(['migrate'], embedded)).toEqual({
    code: 1,
    output: expect.stringContaining(`in use by process ${first.server.child.pid}`),
  });

  const token = await deployment.server.token('acme.partner', { secret: first.secret('partner-secret') });
  await first.server.kill('SIGKILL');
  const second = await startExample(deployment);
  const task = await new Caller(`${deployment.server.url}/a2a/acme/invoices`, token).get(
    /Task (\S+) is/.exec(transcript)[1],
  );
  expect(stateOf(task)).toBe('COMPLETED');
  expect(task.artifacts[0].parts[1].data.due).toBe('282.16');
  expect(second.server.output).toContain('"changes":[]');
  expect(await second.server.kill('SIGTERM')).toBe(0);
}, 120_000);

onPostgres('the secrets of the example', () => {
  it('are in no event, no row and no log line', async () => {
    const deployment = await deployForTest({ start: false });
    const { server, play, secret } = await startExample(deployment, { ...deployment.env, LEGATION_LOG_LEVEL: 'debug' });
    expect(await play(INVOICE, 'contract')).toContain('TASK_STATE_COMPLETED');

    const tables = await deployment.sql(
      "SELECT schemaname || '.' || tablename AS name FROM pg_tables WHERE schemaname IN ('public', 'pgboss')",
    );
    const rows = await Promise.all(tables.map(({ name }) => deployment.sql(`SELECT t::text AS row FROM ${name} t`)));
    const everything = [server.output, ...rows.flat().map(({ row }) => row)].join('\n');
    expect(everything).toContain('a2a.task_opened');
    expect(everything).toContain('globex.acme');

    const { LEGATION_ADMIN_TOKEN, LEGATION_MASTER_KEY } = deployment.env;
    for (const value of [
      secret('supplier-secret'),
      secret('partner-secret'),
      LEGATION_ADMIN_TOKEN,
      LEGATION_MASTER_KEY,
    ]) {
      for (const encoding of ['utf8', 'hex', 'base64url'])
        expect(everything).not.toContain(Buffer.from(value).toString(encoding));
    }
    const headers = everything
      .match(/eyJ[\w-]+(?=\.eyJ)/g)
      .map((header) => JSON.parse(Buffer.from(header, 'base64url')));
    expect(headers.map(({ typ }) => typ)).toEqual(['legation-receipt+jwt']);
  });
});
