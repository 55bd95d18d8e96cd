import type { Probe } from '../a2a/wire/probe.js';
import { Refusal } from '../platform/refusal.js';
import { printJson, printTable } from './print.js';
import { type TargetOptions, withAgent } from './target.js';

/** Resolves to whether the agent can be used. */
export async function probe(name: string, options: TargetOptions & { json?: boolean }): Promise<boolean> {
  const found = await withAgent(name, options, (agent) => Promise.resolve(agent.probe)).catch(
    (error: unknown): Probe => {
      if (!options.json || !(error instanceof Refusal)) throw error;
      return { supported: false, detail: error.message };
    },
  );
  if (options.json || !found.supported) {
    printJson(found);
    return found.supported;
  }
  const handsBack = [
    found.returns_usage && 'usage',
    found.returns_observability && 'events and audit',
    found.is_legation && 'receipts and run trees',
  ];
  printTable(
    [
      ['Name', found.name ?? '-'],
      ['About', found.description ?? '-'],
      ['Address', found.url ?? '-'],
      ['Speaks', found.interfaces.map(({ binding, version }) => `${binding} ${version}`).join(', ')],
      ['Streams', found.streaming ? 'yes' : 'no'],
      ['Auth', found.auth.join(', ') || 'none'],
      ['Server', found.is_legation ? 'Legation' : found.is_swarmkit ? 'SwarmKit' : 'another kind'],
      ['Hands back', handsBack.filter(Boolean).join(', ') || 'only its answer'],
      ['Budgets', found.honors_budget ? 'honoured' : 'not promised'],
      ...found.skills.map(({ id, description }, index) => [index === 0 ? 'Skills' : '', `${id}: ${description ?? ''}`]),
    ],
    () => false,
  );
  return true;
}
