import { mixed } from './agents.mjs';

const AGENTS = { 'acme/edge': mixed };

/** A real `legation worker`, enrolled at one replica, that keeps its identity when it is started again. */
export async function enrollWorker(deployment, server) {
  const runs = [await deployment.addWorker(AGENTS, { server })];
  return {
    id: runs[0].id,
    get process() {
      return runs.at(-1);
    },
    get log() {
      return runs.map(({ output }) => output).join('');
    },
    async start() {
      runs.push(deployment.spawnWorker(AGENTS, [], { name: runs[0].name }));
      await this.process.printed('"connected"');
    },
  };
}
