import { text } from 'node:stream/consumers';
import { listen } from './net.mjs';

/** A webhook receiver. `answer` gives each try's HTTP status, or nothing to leave it hanging. */
export async function startReceiver(answer = () => 200) {
  const tries = [];
  const server = await listen(async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const attempt = {
      path: request.url,
      headers: request.headers,
      raw,
      body: JSON.parse(raw),
      count: tries.length + 1,
    };
    tries.push(attempt);
    attempt.status = await answer(attempt);
    if (attempt.status) response.writeHead(attempt.status).end();
  });
  const accepted = () => tries.filter(({ status }) => status === 200).map(({ body }) => body);
  const states = () => accepted().flatMap((body) => (body.task ?? body.statusUpdate ?? body).status?.state ?? []);
  return { ...server, tries, accepted, states };
}
