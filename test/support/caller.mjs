import { randomUUID } from 'node:crypto';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { until } from './net.mjs';

export const stateOf = (task) => task.status.state.replace('TASK_STATE_', '');
export const textOf = (holder) => holder.parts.map((part) => part.text ?? '').join('');
export const outputOf = (task) => {
  const [part] = task.artifacts?.find(({ artifactId }) => artifactId === 'output')?.parts ?? [];
  if (!part) throw new Error(`The task has no output: ${JSON.stringify(task.status)}`);
  return part.text ?? part.data;
};

/** A string is a text part, an array is the parts themselves, and anything else is a data part. */
export function messageOf(content, fields = {}) {
  const parts = Array.isArray(content)
    ? content
    : [typeof content === 'string' ? { text: content } : { data: content }];
  return { messageId: randomUUID(), role: 'ROLE_USER', parts, ...fields };
}

export async function* eventsOf(response) {
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of events) yield JSON.parse(data);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** The text that a snapshot and the frames after it add up to, for one artifact. */
export function streamedText(frames, id) {
  let text = '';
  for (const { task, artifactUpdate: update } of frames) {
    const opening = task?.artifacts?.find(({ artifactId }) => artifactId === id);
    if (opening) text = textOf(opening);
    if (update?.artifact.artifactId === id) text = (update.append ? text : '') + textOf(update.artifact);
  }
  return text;
}

export class RpcError extends Error {
  constructor(error, status) {
    super(error.message);
    Object.assign(this, { code: error.code, data: error.data, status });
  }
}

/** JSON-RPC to one agent with nothing in between, so that tests see exactly what is on the wire. */
export class Caller {
  constructor(url, token) {
    this.url = url;
    this.token = token;
  }

  fetch(url, init) {
    return fetch(url, init);
  }

  post(body, { headers, ...init } = {}) {
    return this.fetch(this.url, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${this.token}`,
        'content-type': 'application/json',
        'a2a-version': '1.0',
        ...headers,
      },
      body: body?.constructor === Object ? JSON.stringify(body) : body,
      ...init,
    });
  }

  async rpc(method, params, init) {
    return this.resultOf(await this.post({ jsonrpc: '2.0', id: 1, method, params }, init));
  }

  async resultOf(response) {
    const body = await response.json();
    if (body.result === undefined) throw new RpcError(body.error ?? { message: body.detail }, response.status);
    return body.result;
  }

  async *stream(method, params, init) {
    const response = await this.post({ jsonrpc: '2.0', id: 1, method, params }, init);
    if (!response.headers.get('content-type').startsWith('text/event-stream')) await this.resultOf(response);
    for await (const { result, error } of eventsOf(response)) {
      if (error) throw new RpcError(error, response.status);
      yield result;
    }
  }

  async send(content, fields, configuration) {
    return (await this.rpc('SendMessage', { message: messageOf(content, fields), configuration })).task;
  }

  start(content, fields) {
    return this.send(content, fields, { returnImmediately: true });
  }

  sendStreaming(content, fields, init) {
    return this.stream('SendStreamingMessage', { message: messageOf(content, fields) }, init);
  }

  subscribe(id, init) {
    return this.stream('SubscribeToTask', { id }, init);
  }

  get(id) {
    return this.rpc('GetTask', { id });
  }

  cancel(id) {
    return this.rpc('CancelTask', { id });
  }

  /** Waits until the task has ended or asks something. */
  settled(id) {
    return until(async () => {
      const task = await this.get(id);
      return !['SUBMITTED', 'WORKING'].includes(stateOf(task)) && task;
    }, `task ${id} to settle`);
  }
}
