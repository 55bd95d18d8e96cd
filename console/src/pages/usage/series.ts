import type { Grouping, UsageGroup } from '../../api/types';

const DAY_MS = 86_400_000;
/** As many as there are colours. The cheapest share the last. */
const MAX_SERIES = 6;
const UNNAMED: Record<Grouping, string> = { agent: 'no agent', client: 'no client', peer: 'our own agents' };

export type Source = 'metered' | 'reported';

export interface Series extends Record<Source, number> {
  id: string;
  colour: number;
  tasks: number;
  tokens: number;
  byDay: Map<string, Record<Source, number>>;
}

/** UTC dates, ending with today. */
export function lastDays(count: number): string[] {
  return Array.from({ length: count }, (_, index) =>
    new Date(Date.now() - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}

/** The costliest first. */
export function seriesOf(groups: UsageGroup[], by: Grouping): Series[] {
  const all = new Map<string, Series>();
  for (const group of groups) {
    const id = group[by] ?? UNNAMED[by];
    const series: Series = all.get(id) ?? {
      id,
      colour: 0,
      tasks: 0,
      tokens: 0,
      metered: 0,
      reported: 0,
      byDay: new Map(),
    };
    const spend = { metered: group.cost_usd ?? 0, reported: group.reported.cost_usd };
    all.set(id, series);
    series.byDay.set(group.day, spend);
    series.tasks += group.tasks;
    series.tokens += group.input_tokens + group.output_tokens;
    series.metered += spend.metered;
    series.reported += spend.reported;
  }
  return [...all.values()]
    .sort((a, b) => Math.max(b.metered, b.reported) - Math.max(a.metered, a.reported))
    .map((series, index) => ({ ...series, colour: Math.min(index, MAX_SERIES - 1) }));
}

export function totalOn(day: string, series: Series[], source: Source): number {
  return series.reduce((sum, { byDay }) => sum + (byDay.get(day)?.[source] ?? 0), 0);
}
