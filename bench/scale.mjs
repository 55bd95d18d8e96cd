import { readFileSync } from 'node:fs';
import { Agent, request } from 'undici';
import { messageOf } from '../test/support/caller.mjs';
import { callMany, getMany, interleaved, median, sendMany, storeEchoes } from './load.mjs';
import { cpuMicrosecondsOf, megabytesOf } from './processes.mjs';

const OWN_TASKS = 1000;
const SLICES = 20;
const SOAK_MINUTES = 10;
const STREAMS = 5000;

/** Real tasks, sent by another client of the same agent. The caller's own are spread among them. */
async function fill({ server }, tasks) {
  const [own, filler] = [await server.caller('echo'), await server.caller('echo', 'acme.other')];
  const stored = [];
  for (let slice = 0; slice < SLICES; slice++) {
    await sendMany(filler, { connections: 64, count: (tasks - OWN_TASKS) / SLICES });
    stored.push(...(await storeEchoes(own, OWN_TASKS / SLICES)));
  }
  return { own, filler, stored };
}

async function readings(deployment) {
  const [{ bytes, wal, tasks, directory }] = await deployment.sql(`
    SELECT pg_database_size(current_database())::float8 AS bytes, (pg_current_wal_lsn() - '0/0')::float8 AS wal,
      (SELECT count(*)::int FROM sessions) AS tasks, current_setting('data_directory') AS directory`);
  const postmaster = parseInt(readFileSync(`${directory}/postmaster.pid`, 'utf8'));
  const cpu = {
    postgres: cpuMicrosecondsOf(postmaster),
    replica: cpuMicrosecondsOf(deployment.server.process.child.pid),
  };
  return { bytes, wal, tasks, ...cpu };
}

/** Two databases take turns, so that a change in the machine's speed falls on both. */
export async function* million({ deploy }) {
  const [small, large] = [await deploy(), await deploy()];
  const targets = { small: await fill(small, 100_000) };

  const memory = [];
  const sampler = setInterval(() => memory.push(megabytesOf(large.server, 'VmRSS')), 1000);
  const before = await readings(large);
  targets.large = await fill(large, 1_000_000);
  const after = await readings(large);
  clearInterval(sampler);
  const each = (name) => Math.round((after[name] - before[name]) / (after.tasks - before.tasks));
  yield `${after.tasks} tasks in ${memory.length} s. Each took ${each('postgres')} µs of CPU in Postgres and ${each('replica')} in the replica, ${each('bytes')} bytes on disk and ${each('wal')} of WAL`;
  for (const deployment of [small, large]) await deployment.sql('VACUUM ANALYZE');
  await large.sql('CHECKPOINT');

  const load = { connections: 1, count: 500 };
  const isPage = ({ tasks, totalSize }) => tasks.length === 50 && totalSize === OWN_TASKS;
  const calls = {
    'A page of ListTasks': ({ own }) =>
      callMany(own, { ...load, count: 150 }, () => ({ method: 'ListTasks', isRight: isPage })),
    GetTask: ({ own, stored }) => getMany(own, stored, load),
    SendMessage: ({ own }) => sendMany(own, load),
  };
  for (const [name, call] of Object.entries(calls)) {
    const time = await interleaved(targets, 9, async (target) => 1000 / (await call(target)));
    yield `${name}: ${time.small.toFixed(2)} ms with 100,000 tasks, ${time.large.toFixed(2)} ms with a million (${(time.large / time.small).toFixed(2)}x)`;
  }
  const rate = await interleaved(targets, 5, ({ filler }) => sendMany(filler, { connections: 64, seconds: 3 }));
  yield `Tasks a second at 64 connections: ${Math.round(rate.small)} and ${Math.round(rate.large)} (${(rate.small / rate.large).toFixed(2)}x as long)`;
}

/** Sends, streams that are read and streams that are left, questions, cancels, reads and lists, all at once. */
export async function* soak({ deploy }) {
  const { server } = await deploy();
  const [echo, counter, asker] = await Promise.all(['echo', 'counter', 'asker'].map((name) => server.caller(name)));
  const stored = await storeEchoes(echo, 1000);
  const seconds = SOAK_MINUTES * 60;
  const endsAt = Date.now() + seconds * 1000;
  let conversations = 0;
  const converse = async () => {
    for (; Date.now() < endsAt; conversations++) {
      for await (const frame of counter.sendStreaming('chunks 20'))
        if (frame.artifactUpdate && conversations % 2) break;
      const { id } = await asker.send('x');
      await (conversations % 3 ? asker.send('y', { taskId: id }) : asker.cancel(id));
      if (conversations % 100 === 0) await asker.rpc('ListTasks', {});
    }
  };
  const memory = Array.from({ length: SOAK_MINUTES }, () => []);
  const sampler = setInterval(
    () => memory[Math.floor(SOAK_MINUTES - (endsAt - Date.now()) / 60_000)]?.push(megabytesOf(server, 'VmRSS')),
    1000,
  );
  const [sends, gets] = await Promise.all([
    sendMany(echo, { connections: 48, seconds }),
    getMany(echo, stored, { connections: 4, seconds }),
    ...Array.from({ length: 12 }, converse),
  ]).finally(() => clearInterval(sampler));
  yield (
    `${Math.round(sends * seconds)} sends, ${Math.round(gets * seconds)} reads and ${conversations} streams and questions. ` +
    `Median resident memory in each minute: ${memory.map(median).join(', ')} MB`
  );
}

/** Each stream has a running session of its own, which is the costliest kind. */
export async function* streams({ deploy }) {
  const { server } = await deploy({ LEGATION_MAX_TENANT_SESSIONS: '6000', LEGATION_MAX_REPLICA_SESSIONS: '6000' });
  const holder = await server.caller('holder');
  const dispatcher = new Agent();
  const headers = { authorization: `Bearer ${holder.token}`, 'content-type': 'application/json', 'a2a-version': '1.0' };
  const open = () => {
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'SendStreamingMessage',
      params: { message: messageOf('wait') },
    });
    return request(holder.url, { method: 'POST', headers, body, dispatcher });
  };
  const responses = [];
  while (responses.length < STREAMS) responses.push(...(await Promise.all(Array.from({ length: 100 }, open))));
  const whileOpen = megabytesOf(server, 'VmRSS');
  await holder.send('go');
  for (const { body } of responses)
    if (!(await body.text()).includes('TASK_STATE_COMPLETED')) throw new Error('A stream did not complete');
  await dispatcher.close();
  yield `Resident memory with ${STREAMS} open streams: ${whileOpen} MB, and ${megabytesOf(server, 'VmHWM')} MB at the peak, with all ending at once`;
}
