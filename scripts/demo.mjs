// `npm run demo`: three organisations on three servers. A delegates to B with OAuth, and B to C with mutual TLS.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Caller, outputOf, stateOf } from '../test/support/caller.mjs';
import { freePort } from '../test/support/net.mjs';
import { CLI, Process, ROOT, Server } from '../test/support/server.mjs';

const EXAMPLE = join(ROOT, 'examples/federation');
const BUDGET_USD = 0.04;

const manuscript = readFileSync(process.argv[2] ?? join(EXAMPLE, 'manuscript.txt'), 'utf8');
const directory = mkdtempSync(join(tmpdir(), 'legation-demo-'));
const servers = [];

async function organisation(agent, more) {
  const env = {
    LEGATION_DATA_DIR: join(directory, agent),
    LEGATION_EGRESS_ALLOW: '127.0.0.1',
    CLIENT_SECRET: randomBytes(24).toString('hex'),
    LEGATION_ADMIN_TOKEN: randomBytes(24).toString('hex'),
    ...more,
  };
  const server = Object.assign(new Server({ directory, env }, await freePort(), env), { agent });
  servers.push(server);
  return server;
}

try {
  const port = await freePort();
  const c = await organisation('indexer', {
    LEGATION_TRUST_DOMAIN: 'initech.example',
    LEGATION_FEDERATION_PORT: String(port),
  });
  const b = await organisation('proofreader', {
    LEGATION_TRUST_DOMAIN: 'globex.example',
    PEER_URL: `https://127.0.0.1:${port}`,
  });
  const a = await organisation('editor', { PEER_URL: b.url, PEER_SECRET: b.env.CLIENT_SECRET });
  console.log('Starting three servers, each on a new embedded database...');
  await Promise.all(servers.map((server) => server.start(['--config', join(EXAMPLE, `${server.agent}.yaml`)])));
  for (const [truster, trusted] of [
    [b, c],
    [c, b],
  ]) {
    const { text: pem } = await trusted.request('GET', '/pki/bundle.pem');
    await truster.operate('PUT', `/trust-bundles/${trusted.env.LEGATION_TRUST_DOMAIN}`, { pem });
  }
  console.log('Acme calls Globex with OAuth. Globex and Initech have exchanged trust bundles, and use mutual TLS.');
  const token = await a.token('acme.author', { secret: a.env.CLIENT_SECRET });
  const editor = new Caller(`${a.url}/a2a/acme/editor`, token);

  for (const budget of [undefined, { max_cost_usd: BUDGET_USD }]) {
    console.log(
      budget
        ? `\nThe same, with a budget of $${BUDGET_USD} given to the editor:\n`
        : '\nA manuscript, with no budget:\n',
    );
    const task = await editor.send(manuscript, { metadata: budget && { swarmkit: { budget } } });
    console.log(
      stateOf(task) === 'COMPLETED' ? outputOf(task) : `${stateOf(task)}: ${task.metadata.legation.reason}\n`,
    );
    const trace = new Process([CLI, 'trace', task.id, '--server', a.url], {
      env: { LEGATION_TOKEN: token },
      cwd: directory,
    });
    process.exitCode ||= await trace.exited;
    console.log(`$ legation trace ${task.id}\n${trace.output.trimEnd()}`);
  }
} finally {
  await Promise.all(servers.map((server) => server.process?.kill('SIGTERM')));
  rmSync(directory, { recursive: true, force: true });
}
