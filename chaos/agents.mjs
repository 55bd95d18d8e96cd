export const CHUNKS = 12;

/** No two are alike, so that a charge that is lost cannot hide behind another that is doubled. */
export const COSTS = { first: 0.01, middle: 0.002, between: 0.0003 };

/** It reports every attempt at a step, with the time it began. It spends inside each step, and once outside any. */
export async function mixed(run, { sleep }) {
  const { witnessUrl, chunks, costs } = run.config;
  const spend = (name) => run.spend({ model: name, inputTokens: 1, outputTokens: 1, costUsd: costs[name] });
  const witnessed = (name) =>
    run.step(name, async ({ idempotencyKey }) => {
      const attempt = { key: idempotencyKey, beganAt: Date.now() };
      await (await fetch(witnessUrl, { method: 'POST', body: JSON.stringify(attempt) })).text();
      spend(name);
      await sleep(40);
    });
  const { kind, word } = run.input.parts[0].data;

  await witnessed('first');
  spend('between');
  if (kind === 'question') return `${word} ${(await run.ask('And then?')).text}`;
  if (kind.endsWith('delegation')) {
    const { status, text } = await run.call('a2a:peer', { message: { data: { kind, word } } });
    return `${status} ${text}`;
  }
  for (let chunk = 0; chunk < chunks; chunk++) {
    await run.emit(`${chunk},`, { id: 'chunks', append: true });
    await (chunk === chunks / 2 ? witnessed('middle') : sleep(15));
  }
  return word;
}

/** The same function, in the server and on workers. */
export function agentsReportingTo(witnessUrl) {
  const common = { config: { witnessUrl, chunks: CHUNKS, costs: COSTS }, tools: ['a2a:peer'] };
  return { local: { ...common, code: mixed }, edge: { ...common, kind: 'worker' } };
}
