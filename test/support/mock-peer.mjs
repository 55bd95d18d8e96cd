import { json } from 'node:stream/consumers';
import { listen } from './net.mjs';

export const status = (state, text) => ({
  state: `TASK_STATE_${state}`,
  ...(text !== undefined && { message: { messageId: 'm', role: 'ROLE_AGENT', parts: [{ text }] } }),
});

export const task = (state, { text, ...fields } = {}) => ({
  id: 't1',
  contextId: 'c1',
  status: status(state, text),
  ...fields,
});
export const done = (...parts) => task('COMPLETED', { artifacts: [{ artifactId: 'a', parts }] });
export const statusUpdate = (state, text) => ({
  statusUpdate: { taskId: 't1', contextId: 'c1', status: status(state, text) },
});
export const chunk = (text, append) => ({
  artifactUpdate: { taskId: 't1', contextId: 'c1', artifact: { artifactId: 'a', parts: [{ text }] }, append },
});

/**
 * A peer that does exactly what a test says. Each method's handler gets the request, with `count` for how many of that
 * method there have been. It returns the result, or returns nothing and answers through the request's helpers.
 */
export async function startMockPeer({ card, cardPath = '/card', host, ...handlers }) {
  const requests = [];
  const calls = (method) => requests.filter((request) => request.method === method);
  const server = await listen(async (incoming, response) => {
    const { method = 'card', params, id } = incoming.method === 'POST' ? await json(incoming) : {};
    const request = {
      method,
      params,
      path: incoming.url,
      headers: incoming.headers,
      response,
      count: calls(method).length + 1,
    };
    requests.push(request);
    const reply = (body, code = 200) =>
      void response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const error = (code, message = 'No') => reply({ jsonrpc: '2.0', id, error: { code, message } });
    const frames = (...results) => {
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const result of results) response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
    };

    if (method === 'card') {
      if (incoming.url.split('?')[0] !== cardPath.split('?')[0]) return reply({}, 404);
      const supportedInterfaces = [{ url: `${server.url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
      const standard = {
        name: 'Mock',
        supportedInterfaces,
        capabilities: { streaming: Boolean(handlers.SendStreamingMessage) },
      };
      const body = card ? card({ ...request, standard, reply }) : standard;
      return body && reply(body);
    }
    if (!handlers[method]) return error(-32601);
    const result = await handlers[method]({ ...request, reply, error, frames });
    if (result !== undefined) reply({ jsonrpc: '2.0', id, result });
  }, host);
  return { ...server, cardUrl: server.url + cardPath, requests, calls };
}
