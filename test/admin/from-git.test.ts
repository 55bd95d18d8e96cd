import { expect, it } from 'vitest';
import { deployForTest, onPostgres } from '../support/suites.mjs';

const echo = async (run) => run.input.text;
const peers = { old: { cardUrl: 'https://old.example/card' } };

onPostgres('applying from git', () => {
  it(
    'shows a difference without secrets, prunes only what the file wrote, and is not undone by an old pod',
    { timeout: 90_000 },
    async () => {
      const first = { acme: { peers, agents: { echo, gone: echo } }, empty: {}, used: { agents: { echo } }, mixed: {} };
      const deployment = await deployForTest({ tenants: first, wellKnown: 'acme/gone' });
      const { server } = deployment;
      await server.put('/acme/peers/by-hand', peers.old);
      await server.put('/mixed/peers/by-hand', peers.old);
      await (await server.caller('used/echo')).send('Hi');
      const idsIn = async (path) => (await server.admin('GET', path)).body.items.map(({ id }) => id);
      const state = () => Promise.all(['', '/acme/peers', '/acme/agents'].map(idsIn));
      const before = [await state(), await deployment.sql('SELECT count(*) FROM journal')];

      deployment.declare({ acme: { agents: { echo: { code: echo, tools: ['a2a:old'] } } } });
      expect(await deployment.cli(['apply', '--prune'])).toMatchObject({
        code: 1,
        output: expect.stringContaining('no tool "a2a:old"'),
      });

      deployment.declare({
        acme: { clients: { partner: { secret: 'CHANGED', scopes: ['tasks:read'] } }, agents: { echo } },
      });
      const { code, output } = await deployment.cli(['apply', '--dry-run', '--prune']);
      expect(output).toContain(
        'updated acme/clients/partner\n  - scopes: ["tasks:write","tasks:read"]\n  + scopes: ["tasks:read"]\n  ~ secret: (not shown)\n',
      );
      for (const line of [
        'deleted acme/peers/old',
        'deleted acme/wellKnown/gone',
        'deleted empty\n',
        'kept used\n  it has sessions',
        'kept mixed\n  it has rows',
      ])
        expect(output).toContain(line);
      expect([
        code,
        output.includes('CHANGED'),
        await state(),
        await deployment.sql('SELECT count(*) FROM journal'),
      ]).toEqual([0, false, ...before]);

      const runs = await Promise.all([1, 2].map(() => deployment.cli(['apply', '--prune'])));
      expect(runs.map((run) => [run.code, run.output.includes('deleted')]).sort()).toEqual([
        [0, false],
        [0, true],
      ]);
      const pruned = [['acme', 'mixed', 'used'], ['by-hand'], ['echo']];
      expect(await state()).toEqual(pruned);

      deployment.declare(first);
      await server.restart('SIGKILL', ['--no-apply']);
      expect(await state()).toEqual(pruned);
    },
  );
});
