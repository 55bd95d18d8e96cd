import { stateOf } from '../test/support/caller.mjs';
import { median, sendMany } from './load.mjs';

const DAY_MS = 24 * 60 * 60_000;

async function millisecondsFor(read) {
  const times = [];
  for (let round = 0; round < 600; round++) {
    const startedAt = performance.now();
    await read();
    times.push(performance.now() - startedAt);
  }
  return median(times.slice(300));
}

/** The journal is filled by real tasks of one client, so every read has all of it to pass over. */
export async function* growth({ deploy }) {
  const deployment = await deploy();
  const { server } = deployment;
  const caller = await server.caller('spender');
  const run = await caller.send('x');
  const eventsOfRun = (await server.events(run.id)).length;
  let tasks = 1;

  const get = async (path) => (await server.request('GET', path, { token: caller.token })).body;
  const reads = {
    "one run's /events": async () => {
      const { events } = await get(`/events?run_id=${run.id}&limit=1000`);
      if (!(events.length > 48)) throw new Error('Events are missing');
    },
    '/usage for the last 30 days': async () => {
      const [from, to] = [Date.now() - 30 * DAY_MS, Date.now()].map((instant) => new Date(instant).toISOString());
      const { summary } = await get(`/usage?from=${from}&to=${to}&group_by=day,model`);
      if (summary.total_calls !== tasks * 48) throw new Error(`Wrong usage: ${JSON.stringify(summary)}`);
    },
  };

  const times = Object.fromEntries(Object.keys(reads).map((name) => [name, []]));
  for (const events of [100_000, 1_000_000]) {
    const count = Math.ceil(events / eventsOfRun) - tasks;
    await sendMany(caller, { connections: 16, count, isRight: (task) => stateOf(task) === 'COMPLETED' });
    tasks += count;
    await deployment.sql('VACUUM ANALYZE');
    for (const [name, read] of Object.entries(reads)) times[name].push(await millisecondsFor(read));
  }
  for (const [name, [small, large]] of Object.entries(times))
    yield `${name}: ${small.toFixed(2)} ms with 100,000 events, ${large.toFixed(2)} ms with a million (${(large / small).toFixed(1)}x)`;
}
