import { json } from 'node:stream/consumers';
import { listen } from './net.mjs';

const EXTENSION = 'https://swarmkit.dev/a2a/federation/v1';

/**
 * A callee with SwarmKit's wire and habits: 0.3 over JSON-RPC, never blocking, frames with a null id, no snapshot on a
 * subscription, and a cancel that takes effect a little later. Its one run ends when the test says so.
 */
export async function startSwarmKit({ token, usage, audit = [] }) {
  const requests = [];
  const streams = new Set();
  const run = { state: 'working', more: {} };
  const hasEnded = () => !['working', 'input-required'].includes(run.state);
  const metadata = () => ({
    swarmkit: {
      run_id: 'run-7',
      ...run.more,
      ...(hasEnded() && { usage, observability: { events: true, audit: true } }),
    },
  });
  const task = () => ({
    kind: 'task',
    id: 'task-7',
    contextId: 'context',
    status: { state: run.state },
    artifacts: run.state === 'completed' ? [{ artifactId: 'result', parts: [{ kind: 'text', text: 'Reviewed' }] }] : [],
    metadata: metadata(),
  });
  const frame = (response, result) =>
    response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id: null, result })}\n\n`);
  function become(state, more = {}) {
    Object.assign(run, { state, more });
    for (const response of streams) {
      frame(response, {
        kind: 'status-update',
        taskId: 'task-7',
        status: { state },
        final: true,
        metadata: metadata(),
      });
      response.end();
    }
    streams.clear();
  }

  const server = await listen(async (request, response) => {
    const reply = (body, code = 200) =>
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url === '/card') {
      const params = { runtime: '1.2.3', returns_usage: true, returns_observability: true, honors_budget: true };
      return reply({
        name: 'Swarm',
        url: `${server.url}/a2a`,
        protocolVersion: '0.3.0',
        capabilities: { streaming: true, extensions: [{ uri: EXTENSION, params }] },
        securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
        skills: [{ id: 'review', name: 'Review', description: 'Reviews' }],
      });
    }
    if (request.headers.authorization !== `Bearer ${token}`) return reply({}, 401);
    if (request.url === '/usage/run-7')
      return reply({
        total_input_tokens: usage.input_tokens,
        total_output_tokens: usage.output_tokens,
        total_cost_usd: usage.cost_usd,
      });
    if (request.url.startsWith('/audit?run_id=run-7')) return reply(audit);

    const { id, method, params } = await json(request);
    requests.push({ method, params });
    if (method === 'tasks/cancel') setTimeout(() => become('canceled'), 300);
    if (method !== 'message/stream' && method !== 'tasks/resubscribe')
      return reply({ jsonrpc: '2.0', id, result: task() });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    if (method === 'message/stream') frame(response, task());
    streams.add(response);
  });
  return { ...server, cardUrl: `${server.url}/card`, requests, become };
}
