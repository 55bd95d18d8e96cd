import { randomUUID } from 'node:crypto';
import { GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import { describe, expect, it } from 'vitest';
import { collect, messageOf, outputOf, stateOf, streamedText, textOf } from '../support/caller.mjs';
import { until } from '../support/net.mjs';
import { deployForFile } from '../support/suites.mjs';

const echo = async (run) => run.input.parts;

const { server, probe } = await deployForFile({
  wellKnown: 'acme/asker',
  env: { LEGATION_KEEP_ALIVE_SECONDS: '1' },
  tenants: {
    acme: {
      agents: {
        echo,
        listed: async (run) => (run.input.text === 'ask' ? (await run.ask('Well?')).text : run.input.text),
        always: { code: echo, deduplicate: false },
        asker: async (run) => `${(await run.ask('First?')).text} ${(await run.ask('Second?')).text}`,
        replier: async (run) => run.reply(`Re: ${run.input.text}`),
        gated: async (run, { gate, hit }) => {
          run.signal.addEventListener('abort', () => hit(`${run.input.text} ${run.signal.reason.code}`));
          run.progress('Begun');
          await run.emit('a', { id: 'x' });
          await run.step('wait', () => gate(run.input.text));
          await run.emit('b', { id: 'x', append: true, last: true });
        },
        rewriter: async (run) => {
          await run.emit('ab', { id: 'x' });
          await run.emit('cd', { id: 'x', append: true });
          await run.ask('Go on?');
          await run.emit('z', { id: 'x' });
        },
        priced: async (run) => {
          run.spend({ inputTokens: 10, outputTokens: 5, costUsd: 0.1 });
          await run.step('think', () => run.spend({ inputTokens: 1, outputTokens: 2, costUsd: 0.2 }));
          if (run.input.text === 'fail') throw new Error('password=hunter2');
        },
      },
    },
    globex: { agents: { gated: echo } },
  },
});

const [echoes, asker, gated] = await Promise.all(['echo', 'asker', 'gated'].map((agent) => server.caller(agent)));
const summary = (frame) =>
  frame.task
    ? `task ${stateOf(frame.task)}`
    : frame.statusUpdate
      ? stateOf(frame.statusUpdate)
      : textOf(frame.artifactUpdate.artifact);

describe('the official client', () => {
  it('sends, streams, answers, reads, lists and cancels', async () => {
    const client = await new ClientFactory().createFromUrl(server.url);
    const options = { serviceParameters: { authorization: `Bearer ${asker.token}` } };
    const contextId = randomUUID();
    const request = (text, taskId) => SendMessageRequest.fromJSON({ message: messageOf(text, { taskId, contextId }) });

    const { id, status } = await client.sendMessage(request('Hello'), options);
    expect(status.state).toBe(TaskState.TASK_STATE_INPUT_REQUIRED);
    const subscription = client.resubscribeTask({ id, tenant: '' }, options);
    expect((await subscription.next()).value.payload.$case).toBe('task');

    const frames = await collect(client.sendMessageStream(request('one', id), options));
    expect(frames.map(({ payload }) => payload.value.status.state)).toEqual([
      TaskState.TASK_STATE_WORKING,
      TaskState.TASK_STATE_INPUT_REQUIRED,
    ]);
    await client.sendMessage(request('two', id), options);
    expect((await collect(subscription)).at(-1).payload.value.status.state).toBe(TaskState.TASK_STATE_COMPLETED);
    expect((await client.getTask(GetTaskRequest.fromJSON({ id }), options)).artifacts[0].parts[0].content.value).toBe(
      'one two',
    );

    const second = await client.sendMessage(request('Again'), options);
    expect((await client.cancelTask({ id: second.id, tenant: '' }, options)).status.state).toBe(
      TaskState.TASK_STATE_CANCELED,
    );
    const { tasks } = await client.listTasks(ListTasksRequest.fromJSON({ contextId }), options);
    expect(tasks.map((task) => task.id)).toEqual([second.id, id]);
  });
});

describe('SendMessage', () => {
  it('round-trips every kind of part, with NUL and lone surrogates', async () => {
    const parts = [
      { text: 'a\u0000b \ud800 🎉' },
      { text: '' },
      { raw: 'AP8+/w==', filename: 'a\u0000.bin', mediaType: 'application/octet-stream' },
      { url: 'https://files.example/a.pdf', metadata: { page: 2 } },
      { data: JSON.parse('{"\\u0000": ["\\udc00", null], "__proto__": {"a": 1}}') },
      { data: null },
    ];
    const task = await echoes.send(parts, { metadata: { note: '\u0000' } });
    expect(JSON.stringify(task.artifacts)).toBe(JSON.stringify([{ artifactId: 'output', name: 'output', parts }]));
    expect(task.history[0]).toMatchObject({ parts, role: 'ROLE_USER', taskId: task.id, metadata: { note: '\u0000' } });
    expect(await echoes.get(task.id)).toEqual(task);
  });

  it('takes the other forms that ProtoJSON allows', async () => {
    const message = {
      message_id: randomUUID(),
      context_id: 'snake',
      task_id: '',
      role: 1,
      metadata: null,
      parts: [{ raw: 'AP8-_w', data: null, media_type: 'a/b' }],
    };
    const { task } = await echoes.rpc('SendMessage', { message, configuration: { history_length: '0' } });
    expect(task).toMatchObject({ contextId: 'snake', artifacts: [{ parts: [{ raw: 'AP8+/w==', mediaType: 'a/b' }] }] });
    expect(task).not.toHaveProperty('history');
  });

  it('returns at once when asked to, and otherwise waits', async () => {
    const started = await gated.start('soon');
    expect(stateOf(started)).toBe('WORKING');
    const blocked = gated.send('soon');
    await probe.reached('soon', 2);
    probe.open('soon');
    expect(stateOf(await blocked)).toBe('COMPLETED');
    expect(textOf((await gated.settled(started.id)).artifacts[0])).toBe('ab');
  });

  it('answers only a blocking send with the Message of run.reply', async () => {
    const replier = await server.caller('replier');
    const { message } = await replier.rpc('SendMessage', { message: messageOf('hi', { contextId: 'chat' }) });
    expect(message).toMatchObject({ role: 'ROLE_AGENT', contextId: 'chat', parts: [{ text: 'Re: hi' }] });
    expect(message).not.toHaveProperty('taskId');
    expect(outputOf(await replier.settled((await replier.start('there')).id))).toBe('Re: there');
    expect(streamedText(await collect(replier.sendStreaming('you')), 'output')).toBe('Re: you');
  });

  it('refuses a message for a task that is unknown, ended, busy or in another context', async () => {
    await expect(asker.send('x', { taskId: randomUUID() })).rejects.toMatchObject({ code: -32001 });
    await expect(echoes.send('x', { taskId: (await echoes.send('done')).id })).rejects.toMatchObject({ code: -32004 });
    await expect(gated.send('x', { taskId: (await gated.start('busy')).id })).rejects.toMatchObject({ code: -32004 });
    const { id } = await asker.send('Hello');
    await expect(asker.send('x', { taskId: id, contextId: 'elsewhere' })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('contextId'),
    });
    expect((await asker.get(id)).history).toHaveLength(2);
  });

  it('takes exactly one of two answers that race', async () => {
    const listed = await server.caller('listed');
    const { id } = await listed.send('ask');
    const outcomes = await Promise.allSettled(['left', 'right'].map((text) => listed.send(text, { taskId: id })));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(await server.events(id, 'session.answered')).toHaveLength(1);
  });
});

describe('a repeated message', () => {
  it('returns the first task, however many copies arrive at once, and is charged once', async () => {
    const priced = await server.caller('priced');
    const messageId = randomUUID();
    const tasks = await Promise.all(Array.from({ length: 10 }, () => priced.send('x', { messageId })));
    expect(new Set(tasks.map((task) => JSON.stringify(task))).size).toBe(1);
    expect(await server.events(tasks[0].id, 'spend.metered')).toHaveLength(2);
  });

  it('is the same whatever the order of its keys', async () => {
    const messageId = randomUUID();
    expect((await echoes.send({ b: 2, a: 1 }, { messageId })).id).toBe(
      (await echoes.send({ a: 1, b: 2 }, { messageId })).id,
    );
  });

  it('is a new task with other content, from another client, or when the agent does not deduplicate', async () => {
    const messageId = randomUUID();
    const [other, always] = [await server.caller('echo', 'acme.other'), await server.caller('always')];
    const sends = [
      [echoes, 'x'],
      [echoes, 'y'],
      [other, 'x'],
      [always, 'x'],
      [always, 'x'],
    ];
    const tasks = await Promise.all(sends.map(([caller, text]) => caller.send(text, { messageId })));
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(5);
  });

  it('does not answer the next question too', async () => {
    const { id } = await asker.send('Hello');
    const answer = { taskId: id, messageId: randomUUID() };
    await asker.send('one', answer);
    expect(textOf((await asker.send('one', answer)).status.message)).toBe('Second?');
    expect(outputOf(await asker.send('two', { taskId: id }))).toBe('one two');
  });

  it('is tried afresh if the first was refused', async () => {
    const fields = { messageId: randomUUID() };
    const refused = await echoes.send('x', { ...fields, metadata: { swarmkit: { budget: { max_turns: 0 } } } });
    expect([stateOf(refused), refused.metadata.legation.reason]).toEqual(['REJECTED', 'The budget allows no turns']);
    expect(stateOf(await echoes.send('x', fields))).toBe('COMPLETED');
  });
});

describe('streams', () => {
  it('open with the task, and close when it ends', async () => {
    probe.open('open');
    const frames = await collect(gated.sendStreaming('open'));
    expect(frames.map(summary)).toEqual(['task WORKING', 'WORKING', 'a', 'b', 'COMPLETED']);
    expect(textOf(frames[1].statusUpdate.status.message)).toBe('Begun');
    expect(frames[3].artifactUpdate).toMatchObject({ append: true, lastChunk: true });
  });

  it('leave the task running when the socket drops', async () => {
    const socket = new AbortController();
    const { value } = await gated.sendStreaming('dropped', {}, { signal: socket.signal }).next();
    await probe.reached('dropped');
    socket.abort();
    probe.open('dropped');
    expect(textOf((await gated.settled(value.task.id)).artifacts[0])).toBe('ab');
  });

  it('give a subscriber a snapshot and then the rest, through a pause', async () => {
    const rewriter = await server.caller('rewriter');
    const { id, artifacts } = await rewriter.send('go');
    expect(artifacts.map(textOf)).toEqual(['abcd']);
    const subscription = rewriter.subscribe(id);
    expect(summary((await subscription.next()).value)).toBe('task INPUT_REQUIRED');
    expect((await rewriter.send('yes', { taskId: id })).artifacts.map(textOf)).toEqual(['z']);
    expect((await collect(subscription)).map(summary)).toEqual(['WORKING', 'z', 'COMPLETED']);
  });

  it('are refused, before any stream header, for a task that is unknown or has ended', async () => {
    const { id } = await echoes.send('over');
    for (const [target, code] of [
      [id, -32004],
      ['nonsense', -32001],
    ]) {
      const response = await echoes.post({ jsonrpc: '2.0', id: 7, method: 'SubscribeToTask', params: { id: target } });
      expect(response.headers.get('content-type')).toBe('application/json');
      expect(await response.json()).toMatchObject({ id: 7, error: { code } });
    }
  });

  it('send keep-alives while nothing happens', async () => {
    const response = await asker.post({
      jsonrpc: '2.0',
      id: 1,
      method: 'SubscribeToTask',
      params: { id: (await asker.send('Hi')).id },
    });
    let received = '';
    for await (const text of response.body.pipeThrough(new TextDecoderStream()))
      if ((received += text).includes('keep-alive')) break;
    expect(received).toMatch(/^data: .*\n\n: keep-alive\n\n$/);
  });
});

describe('CancelTask', () => {
  it("fires the agent's signal, stays canceled, and can be repeated", async () => {
    const { id } = await gated.start('doomed');
    await probe.reached('doomed');
    const canceled = await gated.cancel(id);
    expect(stateOf(canceled)).toBe('CANCELED');
    await probe.reached('doomed cancel');
    probe.open('doomed');
    await until(async () => (await server.events(id, 'step.settled')).length > 0);
    expect((await gated.cancel(id)).status).toEqual(canceled.status);
    expect((await server.events(id)).slice(-2).map(({ type }) => type)).toEqual(['session.canceled', 'step.settled']);
  });

  it('refuses a task that has ended', async () => {
    await expect(echoes.cancel((await echoes.send('over')).id)).rejects.toMatchObject({ code: -32002 });
  });
});

describe('GetTask', () => {
  it('gives all of the history, none, or the latest messages', async () => {
    const { id } = await asker.send('Hello');
    await asker.send('one', { taskId: id });
    const history = async (historyLength) => (await asker.rpc('GetTask', { id, historyLength })).history?.map(textOf);
    expect(await history(undefined)).toEqual(['Hello', 'First?', 'one', 'Second?']);
    expect(await history(0)).toBeUndefined();
    expect(await history(2)).toEqual(['one', 'Second?']);
    expect(await history(99)).toHaveLength(4);
  });
});

describe('ListTasks', () => {
  it('pages by status time, newest first, and filters', async () => {
    const listed = await server.caller('listed', 'acme.other');
    const list = (params) => listed.rpc('ListTasks', params);
    expect(await list()).toEqual({ tasks: [], nextPageToken: '', pageSize: 50, totalSize: 0 });

    const tasks = [];
    for (const text of ['ask', 'b', 'c', 'ask', 'e']) tasks.push(await listed.send(text, { contextId: text }));
    await new Promise((resolve) => setTimeout(resolve, 2));
    const answered = await listed.send('a', { taskId: tasks[0].id });
    const ids = (page) => page.tasks.map(({ id }) => tasks.findIndex((task) => task.id === id));

    const pages = [await list({ pageSize: 2 })];
    while (pages.at(-1).nextPageToken) pages.push(await list({ pageSize: 2, pageToken: pages.at(-1).nextPageToken }));
    expect(pages.map(ids)).toEqual([[0, 4], [3, 2], [1]]);
    expect(pages.map(({ totalSize }) => totalSize)).toEqual([5, 5, 5]);
    expect(pages[0].tasks[0]).not.toHaveProperty('artifacts');

    expect(ids(await list({ contextId: 'ask' }))).toEqual([0, 3]);
    expect(ids(await list({ status: 'TASK_STATE_INPUT_REQUIRED' }))).toEqual([3]);
    expect(ids(await list({ status: 'TASK_STATE_AUTH_REQUIRED' }))).toEqual([]);
    expect(ids(await list({ statusTimestampAfter: answered.status.timestamp }))).toEqual([0]);
    expect(ids(await list({ statusTimestampAfter: answered.status.timestamp.replace('Z', '001Z') }))).toEqual([]);
    expect(
      (await list({ contextId: 'ask', includeArtifacts: true })).tasks.map(({ artifacts }) => artifacts.map(textOf)),
    ).toEqual([['a'], []]);
  });
});

describe("someone else's task", () => {
  it('looks like one that does not exist, in every method', async () => {
    const { id, contextId } = await gated.start('private');
    const strangers = [await server.caller('gated', 'acme.other'), await server.caller('globex/gated'), echoes];
    for (const stranger of strangers) {
      for (const method of ['GetTask', 'CancelTask', 'SubscribeToTask', 'SendMessage', 'SendStreamingMessage']) {
        const reply = async (target) => {
          const params = { id: target, tenant: 'acme', message: messageOf('x', { taskId: target }) };
          return (await stranger.post({ jsonrpc: '2.0', id: 1, method, params })).text();
        };
        expect(await reply(id)).toBe(await reply(randomUUID()));
        expect(await reply(id)).toContain('-32001');
      }
      expect((await stranger.rpc('ListTasks', { contextId })).totalSize).toBe(0);
    }
    expect(stateOf(await gated.get(id))).toBe('WORKING');
  });
});

describe('usage', () => {
  it('is the same for blocking, polled and streamed sends, and for a failure', async () => {
    const priced = await server.caller('priced');
    const failed = await priced.send('fail');
    const endings = [
      await priced.send('x'),
      await priced.settled((await priced.start('x')).id),
      (await collect(priced.sendStreaming('x'))).at(-1).statusUpdate,
      failed,
    ];
    for (const { metadata } of endings)
      expect(metadata.swarmkit.usage).toEqual({ input_tokens: 11, output_tokens: 7, cost_usd: 0.3 });

    expect(stateOf(failed)).toBe('FAILED');
    expect(JSON.stringify(failed)).not.toContain('hunter2');
    expect((await server.session(failed.id)).outcome.detail).toContain('password=hunter2');
    expect((await echoes.send('free')).metadata.swarmkit).not.toHaveProperty('usage');
  });
});
