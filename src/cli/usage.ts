import { invalidField } from '../platform/refusal.js';
import type { Grouping, UsageReport } from '../substrate/audit/model/usage-view.js';
import { Api, type ApiOptions } from './api.js';
import { dollars, printJson, printTable } from './print.js';

type RunUsage = UsageReport['summary'] & Omit<UsageReport, 'summary'>;

const count = (amount: number) => amount.toLocaleString('en-US');

export async function usage(
  run: string | undefined,
  options: ApiOptions & { from?: string; to?: string; groupBy?: string; csv?: boolean },
): Promise<void> {
  const api = Api.open(options);
  const { from, to, groupBy = 'agent' } = options;
  if (options.csv) {
    if (run) throw invalidField('--csv', "is for a tenant's usage, and not for one run");
    return void process.stdout.write(
      (await api.exchange('GET', '/usage', { from, to, group_by: groupBy, format: 'csv' })).text,
    );
  }
  const reply = await (run
    ? api.ask<RunUsage>('GET', `/usage/${encodeURIComponent(run)}`)
    : api.ask<UsageReport>('GET', '/usage', { from, to, group_by: groupBy }));
  if (options.json) return printJson(reply);

  const summary = 'summary' in reply ? reply.summary : reply;
  const keys = (run ? ['model', 'peer'] : groupBy.split(/, ?/)) as Grouping[];
  const groups = reply.groups ?? groupsOfRun(reply);
  const total = [summary.total_tasks, summary.total_calls, summary.total_input_tokens, summary.total_output_tokens].map(
    count,
  );
  printTable(
    [
      [...keys, 'tasks', 'calls', 'input', 'output', 'metered', 'reported'].map((heading) => heading.toUpperCase()),
      ...groups.map((group) => [
        ...keys.map((key) => group[key] ?? '-'),
        ...[group.tasks, group.calls, group.input_tokens, group.output_tokens].map(count),
        ...[group.cost_usd, group.reported.cost_usd].map(dollars),
      ]),
      [
        ...keys.map((_key, index) => (index === 0 ? 'total' : '')),
        ...total,
        ...[summary.total_cost_usd, reply.reported.total_cost_usd].map(dollars),
      ],
    ],
    (column) => column >= keys.length,
  );
  if (summary.unpriced_calls > 0)
    console.log(`The price of ${count(summary.unpriced_calls)} of the calls is unknown, and is in no sum.`);
}

function groupsOfRun({ by_model, reported }: Omit<UsageReport, 'summary'>): NonNullable<UsageReport['groups']> {
  const nothing = { calls: 0, input_tokens: 0, output_tokens: 0, cost_usd: 0 };
  const blank = { tasks: 0, cache_tokens: 0, unpriced_calls: 0, ...nothing, reported: nothing };
  return [
    ...by_model.map((row) => ({ ...blank, ...row })),
    ...reported.by_peer.map((row) => ({ ...blank, peer: row.peer, reported: row })),
  ];
}
