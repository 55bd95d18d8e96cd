export const CHUNKS = 12;
export const STEP_COST = 0.01;

/** Each reports every attempt at a step, with the time it began, and records which attempt gave the result. */
export function agentsReportingTo(witnessUrl) {
  const config = { witnessUrl, chunks: CHUNKS, cost: STEP_COST };
  const code = async (run, { sleep }) => {
    const { witnessUrl, chunks, cost } = run.config;
    const witnessed = (name) =>
      run.step(name, async ({ idempotencyKey }) => {
        const attempt = { key: idempotencyKey, beganAt: Date.now() };
        await (await fetch(witnessUrl, { method: 'POST', body: JSON.stringify(attempt) })).text();
        run.spend({ inputTokens: 1, outputTokens: 1, costUsd: cost });
        await sleep(40);
      });
    const { kind, word } = run.input.parts[0].data;

    await witnessed('first');
    if (kind === 'question') return `${word} ${(await run.ask('And then?')).text}`;
    if (kind === 'delegation' || kind === 'long delegation' || kind === 'canceled delegation') {
      const { status, text } = await run.call('a2a:peer', { message: { data: { kind, word } } });
      return `${status} ${text}`;
    }
    for (let chunk = 0; chunk < chunks; chunk++) {
      await run.emit(`${chunk},`, { id: 'chunks', append: true });
      await (chunk === chunks / 2 ? witnessed('middle') : sleep(15));
    }
    return word;
  };
  return { mixed: { code, config, tools: ['a2a:peer'] } };
}
