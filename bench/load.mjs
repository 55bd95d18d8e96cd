import { Pool } from 'undici';
import { messageOf } from '../test/support/caller.mjs';

export const median = (values) => percentile(values, 0.5);
export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

/** Sends from that many connections until `seconds` have passed or `count` is reached. Any wrong reply ends the run. */
export async function sendMany({ url, token, apiKey, tls }, { connections, seconds = 600, count = Infinity, isRight }) {
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin, { connections, connect: tls });
  const headers = {
    ...(apiKey ? { 'x-api-key': apiKey } : { authorization: `Bearer ${token}` }),
    'content-type': 'application/json',
    'a2a-version': '1.0',
  };
  const startedAt = performance.now();
  let sent = 0;
  const work = async () => {
    while (sent < count && performance.now() - startedAt < seconds * 1000) {
      const text = `Hello ${++sent}`;
      const body = JSON.stringify({
        jsonrpc: '2.0',
        id: sent,
        method: 'SendMessage',
        params: { message: messageOf(text) },
      });
      const reply = await (await pool.request({ path, method: 'POST', headers, body })).body.json();
      if (!reply.result?.task || !isRight(reply.result.task, text))
        throw new Error(`A wrong reply from ${url}: ${JSON.stringify(reply)}`);
    }
  };
  await Promise.all(Array.from({ length: connections }, work)).finally(() => pool.close());
  return sent / ((performance.now() - startedAt) / 1000);
}

/** The median of each target's results, over rounds in which the targets take turns, after one round to warm up. */
export async function interleaved(targets, rounds, measure) {
  const results = Object.fromEntries(Object.keys(targets).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, target] of Object.entries(targets)) results[name].push(await measure(target));
  }
  return Object.fromEntries(Object.entries(results).map(([name, values]) => [name, median(values.slice(1))]));
}
