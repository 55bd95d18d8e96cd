import { randomUUID } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { collect } from '../support/caller.mjs';
import { freePort } from '../support/net.mjs';
import { officialClient, WAYS } from '../support/official-clients.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { deployForFile } from '../support/suites.mjs';

const desk = {
  skills: [{ id: 'open' }, { id: 'discreet', authenticatedOnly: true }],
  code: async (run, { gate }) => {
    const { text, parts } = run.input;
    if (text === 'ask') return `You said ${(await run.ask('Which?')).text}`;
    if (text === 'mirror') return parts;
    if (text === 'hold') await run.step('hold', () => gate(run.id, run.signal));
    if (text === 'chunks' || text === 'hold') {
      for (const chunk of ['a', 'b', 'c']) await run.emit(chunk, { id: 'letters', append: true });
      return undefined;
    }
    run.spend({ inputTokens: 3, outputTokens: 4, costUsd: 0.25 });
    return text === 'fail' ? run.fail('It would not work') : text.toUpperCase();
  },
};
const { server, probe } = await deployForFile({
  wellKnown: 'acme/desk',
  tenants: {
    acme: { clients: { reader: { scopes: ['tasks:read'] } }, agents: { desk } },
    globex: { agents: { desk } },
  },
  env: { LEGATION_GRPC_PORT: String(await freePort()), LEGATION_WEBHOOK_ALLOW: '127.0.0.1' },
});

const refusalOf = (attempt) =>
  (attempt[Symbol.asyncIterator] ? collect(attempt) : attempt).then(
    () => 'no refusal',
    (error) => `${error.name}: ${error.message}`,
  );

describe.each(WAYS)('the official $version client over $binding', async (way) => {
  const as = async (clientId) => officialClient(way, server.url, clientId && (await server.token(clientId)));
  const client = await as('acme.partner');

  it('sends, and reads the task back', async () => {
    const task = await client.send('héllo \u0000 🌍');
    expect(task).toMatchObject({ state: 'COMPLETED', text: 'HÉLLO \u0000 🌍' });
    expect(await client.get(task.id)).toEqual(task);
  });

  it('answers a question, and limits the history', async () => {
    const { id, state, said } = await client.send('ask');
    expect([state, said]).toEqual(['INPUT_REQUIRED', 'Which?']);
    expect(await client.send('this', { taskId: id })).toMatchObject({ id, state: 'COMPLETED', text: 'You said this' });
    expect((await client.get(id, 2)).historyLength).toBe(2);

    expect((await client.get(id, 9)).historyLength).toBe(3);
  });

  it('carries text, data and files both ways', async () => {
    const [bytes, uri, data] = [
      Buffer.from([0, 255, 128]).toString('base64'),
      'http://127.0.0.1/a.pdf',
      { a: [1, false], b: {} },
    ];
    const parts =
      way.version === '1.0'
        ? [
            { text: 'mirror' },
            { data },
            { raw: bytes, mediaType: 'image/png' },
            { url: uri, mediaType: 'application/pdf' },
          ]
        : [
            { kind: 'text', text: 'mirror' },
            { kind: 'data', data },
            { kind: 'file', file: { bytes, mimeType: 'image/png' } },
            { kind: 'file', file: { uri, mimeType: 'application/pdf' } },
          ];
    const task = await client.send(parts);
    expect(task.parts).toMatchObject(parts);
    expect((await server.session(task.id)).messages[0].parts[2].base64).toBe(bytes);
  });

  it('streams, closing at the end and at a question', async () => {
    const frames = await collect(client.stream('chunks'));
    expect(frames.map(({ text = '' }) => text).join('')).toBe('abc');
    expect([frames[0].historyLength, frames.at(-1).state]).toEqual([1, 'COMPLETED']);
    expect((await collect(client.stream('ask'))).at(-1)).toMatchObject({ state: 'INPUT_REQUIRED', said: 'Which?' });
  });

  it('subscribes to a task that it did not wait for', async () => {
    const { id, state } = await client.send('hold', { blocking: false });
    expect(state).toBe('WORKING');
    const seen = [];
    for await (const frame of client.subscribe(id)) {
      seen.push(frame.state ?? frame.text);
      probe.open(id);
    }
    expect(seen).toEqual(['WORKING', 'a', 'b', 'c', 'COMPLETED']);
  });

  it('cancels, twice, but not what has completed', async () => {
    const { id } = await client.send('hold', { blocking: false });
    expect([(await client.cancel(id)).state, (await client.cancel(id)).state]).toEqual(['CANCELED', 'CANCELED']);
    expect(await refusalOf(client.cancel((await client.send('x')).id))).toMatch(/NotCancelable|already ended/);
  });

  it('is told the run and its usage, also of a failure and in the last frame', async () => {
    const usage = { input_tokens: 3, output_tokens: 4, cost_usd: 0.25 };
    for (const last of [await client.send('x'), await client.send('fail'), (await collect(client.stream('x'))).at(-1)])
      expect(last.metadata.swarmkit).toMatchObject({ run_id: last.id, usage });
  });

  it.runIf(way.version === '1.0')('lists its tasks by page', async () => {
    const contextId = randomUUID();
    const ids = [(await client.send('1', { contextId })).id, (await client.send('2', { contextId })).id];
    const first = await client.list({ contextId, pageSize: 1, includeArtifacts: true });
    const second = await client.list({ contextId, pageSize: 1, pageToken: first.nextPageToken });
    expect([second.tasks[0].id, first.tasks[0].id, second.nextPageToken, first.totalSize]).toEqual([...ids, '', 2]);
    expect([first.tasks[0].artifacts.length, second.tasks[0].artifacts.length]).toEqual([1, 0]);
  });

  it('manages webhooks, which never show their secrets', async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.close);
    const secrets = { token: 'tok', authentication: { scheme: 'Bearer', credentials: 'cred' } };
    const { id } = await client.send('hold', {
      blocking: false,
      webhook: { id: 'inline', url: `${receiver.url}/inline`, ...secrets },
    });
    const shown = (name) => ({ id: name, url: `${receiver.url}/${name}`, secrets: '' });
    expect(await client.setWebhook(id, { id: 'later', url: `${receiver.url}/later`, ...secrets })).toEqual(
      shown('later'),
    );
    expect(await client.getWebhook(id, 'later')).toEqual(shown('later'));
    expect(await client.listWebhooks(id)).toEqual([shown('inline'), shown('later')]);
    await client.deleteWebhook(id, 'later');
    await client.deleteWebhook(id, 'later');
    expect(await client.listWebhooks(id)).toEqual([shown('inline')]);

    probe.open(id);
    await expect
      .poll(() => receiver.states().at(-1))
      .toBe(way.version === '1.0' ? 'TASK_STATE_COMPLETED' : 'completed');
    expect(receiver.tries.at(-1)).toMatchObject({
      path: '/inline',
      headers: { authorization: 'Bearer cred', 'x-a2a-notification-token': 'tok' },
    });
  });

  it('reads the extended card', async () => {
    expect((await client.extendedCard()).skills.map(({ id }) => id)).toEqual(['open', 'discreet']);
  });

  it.each(['acme.other', 'globex.partner'])(
    "gives %s, for another's live task, the answer that an unknown id gets",
    async (clientId) => {
      const { id } = await client.send('ask');
      await client.setWebhook(id, { id: 'hook', url: 'http://127.0.0.1:1/' });
      const stranger = await as(clientId);
      for (const attempt of [
        (taskId) => stranger.get(taskId),
        (taskId) => stranger.cancel(taskId),
        (taskId) => stranger.send('mine', { taskId }),
        (taskId) => stranger.stream('mine', { taskId }),
        (taskId) => stranger.subscribe(taskId),
        (taskId) => stranger.setWebhook(taskId, { id: 'hook', url: 'http://127.0.0.1:2/' }),
        (taskId) => stranger.getWebhook(taskId, 'hook'),
        (taskId) => stranger.listWebhooks(taskId),
        (taskId) => stranger.deleteWebhook(taskId, 'hook'),
      ]) {
        const refusal = await refusalOf(attempt(id));
        expect(refusal).toMatch(/not ?found|no such/i);
        expect(refusal).toBe(await refusalOf(attempt(randomUUID())));
      }
      expect((await client.get(id)).state).toBe('INPUT_REQUIRED');
      expect(await client.listWebhooks(id)).toMatchObject([{ url: 'http://127.0.0.1:1/' }]);
      await client.deleteWebhook(id, 'hook');
    },
  );

  it('is refused for the same reasons, by name', async () => {
    expect(await refusalOf((await as()).send('x'))).toContain('A bearer token is required');
    expect(await refusalOf((await as('acme.reader')).send('x'))).toContain('lacks the scope tasks:write');
    expect(await refusalOf(client.send([]))).toContain('message.parts: ');
    const metadata = { swarmkit: { budget: { max_turns: -1 } } };
    expect(await refusalOf(client.send('x', { metadata }))).toContain('swarmkit.budget.max_turns');
    expect(await refusalOf(client.send('x', { webhook: { url: 'http://127.0.0.2:1/' } }))).toContain(
      'not a public address',
    );
  });
});
