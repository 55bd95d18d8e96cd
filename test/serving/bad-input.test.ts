import { request } from 'node:http';
import { afterAll, describe, expect, it } from 'vitest';
import { messageOf, outputOf, stateOf } from '../support/caller.mjs';
import { deployForFile } from '../support/suites.mjs';

const MIB = 1024 * 1024;

const { server } = await deployForFile({
  tenants: {
    acme: {
      agents: {
        untouched: async () => 'ran',
        measure: async (run) => ({ data: [run.input.parts.length, run.input.text.length] }),
        images: { code: async () => 'seen', inputModes: ['image/*', 'text/plain'] },
      },
    },
  },
});

const [caller, measure] = [await server.caller('untouched'), await server.caller('measure')];
const send = (fields, configuration) => ({ message: { ...messageOf('x'), ...fields }, configuration });
const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));

afterAll(async () => expect((await caller.rpc('ListTasks')).totalSize, 'no bad request starts a task').toBe(0));

describe('malformed JSON-RPC', () => {
  it.each([
    ['{"jsonrpc": "2.0", "id": 1,', -32700, null],
    ['', -32700, null],
    ['[]', -32600, null],
    ['"text"', -32600, null],
    ['{"id": 1, "method": "GetTask"}', -32600, 1],
    ['{"jsonrpc": "2.0", "id": {}, "method": "GetTask"}', -32600, null],
    ['{"jsonrpc": "2.0", "id": "a", "method": 7}', -32600, 'a'],
    ['{"jsonrpc": "2.0", "id": 0, "method": "constructor"}', -32601, 0],
    ['{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": []}', -32602, 1],
  ])('%s is %i', async (body, code, id) => {
    expect(await (await caller.post(body)).json()).toMatchObject({ jsonrpc: '2.0', id, error: { code } });
  });

  it('names the media type and the version that it needs', async () => {
    await expect(caller.rpc('ListTasks', {}, { headers: { 'content-type': 'text/plain' } })).rejects.toMatchObject({
      code: -32005,
    });
    await expect(caller.rpc('ListTasks', {}, { headers: { 'a2a-version': '2.0' } })).rejects.toMatchObject({
      code: -32009,
    });
    expect(await caller.rpc('ListTasks', {}, { headers: { 'a2a-version': '1.0.7' } })).toHaveProperty('tasks');
  });

  it('reads a body with a byte order mark', async () => {
    const body = `\ufeff${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ListTasks' })}`;
    expect((await (await caller.post(body)).json()).result.totalSize).toBe(0);
  });
});

describe('a bad field', () => {
  it.each([
    ['SendMessage', {}, 'message: is required'],
    ['SendMessage', send({ parts: undefined }), 'message.parts: is required'],
    ['SendMessage', send({ parts: [] }), 'message.parts: must have at least one part'],
    ['SendMessage', send({ role: 'bogus' }), 'message.role: must be ROLE_USER'],
    ['SendMessage', send({ role: 'ROLE_AGENT' }), 'message.role: must be ROLE_USER'],
    ['SendMessage', send({ messageId: '' }), 'message.messageId: is required'],
    ['SendMessage', send({ parts: [{ text: {} }] }), 'message.parts[0].text: must be a string'],
    [
      'SendMessage',
      send({ parts: [{ text: 'a' }, {}] }),
      'message.parts[1]: must have exactly one of text, raw, url and data',
    ],
    [
      'SendMessage',
      send({ parts: [{ text: 'a', data: 1 }] }),
      'message.parts[0]: must have exactly one of text, raw, url and data',
    ],
    ['SendMessage', send({ parts: [{ raw: 'not base64!' }] }), 'message.parts[0].raw: must be base64'],
    ['SendMessage', send({ parts: [{ url: 'a.pdf' }] }), 'message.parts[0].url: must be an absolute URL'],
    ['SendMessage', send({ metadata: [] }), 'message.metadata: must be an object'],
    [
      'SendMessage',
      send({ contextId: 'a\u0000b' }),
      'message.contextId: must not hold control characters or lone surrogates',
    ],
    [
      'SendMessage',
      send({ context_id: '\ud800' }),
      'message.contextId: must not hold control characters or lone surrogates',
    ],
    [
      'SendMessage',
      send({ contextId: 'c'.repeat(257) }),
      'message.contextId: is longer than the limit of 256 (LEGATION_MAX_ID_LENGTH)',
    ],
    [
      'SendMessage',
      send({ parts: Array(257).fill({}) }),
      'message.parts: has more parts than the limit of 256 (LEGATION_MAX_MESSAGE_PARTS)',
    ],
    ['SendMessage', send({}, { returnImmediately: 'false' }), 'configuration.returnImmediately: must be true or false'],
    [
      'SendMessage',
      send({ metadata: { swarmkit: { budget: { max_cost_usd: -1 } } } }),
      'message.metadata.swarmkit.budget.max_cost_usd: must be a number, zero or more',
    ],
    [
      'SendStreamingMessage',
      send({}, { historyLength: 1.5 }),
      'configuration.historyLength: must be a whole number, 0 or more',
    ],
    ['GetTask', {}, 'id: is required'],
    ['CancelTask', { id: 7 }, 'id: must be a string'],
    ['ListTasks', { pageSize: -1 }, 'pageSize: must be a whole number from 1 to 100'],
    ['ListTasks', { pageSize: 101 }, 'pageSize: must be a whole number from 1 to 100'],
    ['ListTasks', { pageToken: 'nonsense' }, 'pageToken: is not one that this server gave out'],
    ['ListTasks', { statusTimestampAfter: 'yesterday' }, 'statusTimestampAfter: must be an RFC 3339 timestamp'],
  ])('in %s is named (%#)', async (method, params, message) => {
    const [field, description] = message.split(': ');
    await expect(caller.rpc(method, params)).rejects.toMatchObject({
      code: -32602,
      message,
      data: expect.arrayContaining([
        { '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations: [{ field, description }] },
      ]),
    });
  });

  it('is a media type that the agent does not take', async () => {
    const images = await server.caller('images');
    await expect(images.send([{ text: 'a' }, { data: {} }])).rejects.toMatchObject({
      code: -32005,
      message: 'message.parts[1] is application/json; this agent takes image/*, text/plain',
    });
    expect(stateOf(await images.send([{ text: 'a' }, { raw: 'AA==', mediaType: 'Image/PNG; x=1' }]))).toBe('COMPLETED');
  });
});

describe('limits', () => {
  it('take a request at the limit', async () => {
    expect(outputOf(await measure.send(Array(256).fill({ text: '' }), { contextId: 'é'.repeat(256) }))).toEqual([
      256, 255,
    ]);
    expect(outputOf(await measure.send([{ data: nested(59) }]))).toEqual([1, 0]);
    expect(outputOf(await measure.send('['.repeat(16 * MIB - 1000), {}, { historyLength: 0 }))).toEqual([
      1,
      16 * MIB - 1000,
    ]);
  });

  it('refuse deep JSON by name', async () => {
    await expect(caller.send([{ data: nested(60) }])).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('LEGATION_MAX_JSON_DEPTH'),
    });
    expect((await (await caller.post('['.repeat(8 * MIB))).json()).error.message).toContain('LEGATION_MAX_JSON_DEPTH');
  });

  it('refuse a large body by name', async () => {
    await expect(caller.send('x'.repeat(16 * MIB))).rejects.toMatchObject({
      status: 413,
      message: expect.stringContaining('LEGATION_MAX_BODY_BYTES'),
    });
  });

  it.each([
    ['a declared length', { 'content-length': 1024 * MIB }, 1, 413],
    ['a chunked body that has passed the limit', {}, 17 * MIB, 413],
    ['a bad token', { authorization: 'Bearer wrong' }, 1, 401],
  ])('refuse %s without waiting for the rest', async (_name, headers, bytes, status) => {
    const upload = request(caller.url, {
      method: 'POST',
      headers: { authorization: `Bearer ${caller.token}`, ...headers },
    });
    upload.write(Buffer.alloc(bytes, ' '));
    const response = await new Promise((resolve, reject) => upload.on('response', resolve).on('error', reject));
    upload.destroy();
    expect(response.statusCode).toBe(status);
  });

  it('answer a path that cannot be decoded with a plain 400', async () => {
    const { status, text } = await server.request('POST', '/a2a/acme/%E0%A4%A', { token: caller.token });
    expect([status, /\bat .*:\d+/.test(text)]).toEqual([400, false]);
  });
});
