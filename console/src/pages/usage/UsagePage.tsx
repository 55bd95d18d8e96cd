import { useState } from 'react';
import { at } from '../../api/client';
import { useRead } from '../../api/queries';
import type { Grouping, Usage } from '../../api/types';
import { useTenant } from '../../shell/tenant';
import { Empty, Loaded } from '../../ui/feedback';
import { Choice } from '../../ui/fields';
import { Page, Section } from '../../ui/Page';
import { Table } from '../../ui/Table';
import { dollars } from '../../ui/values';
import { Chart } from './Chart';
import { lastDays, seriesOf, totalOn } from './series';

/** The next round figure. */
function scaleFor(usd: number): number {
  if (usd <= 0) return 1;
  const power = 10 ** Math.floor(Math.log10(usd));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= usd) ?? 10);
}

export function UsagePage() {
  const [by, setBy] = useState<Grouping>('agent');
  const [period, setPeriod] = useState('30 days');
  const days = lastDays(parseInt(period));
  const usage = useRead<Usage>(at`/usage?tenant=${useTenant().tenant}&from=${days[0] ?? ''}&group_by=day,${by}`);
  return (
    <Page
      title="Usage"
      about="Metered spend is our own agents'. Reported spend is what peers claim, and is never added to it."
    >
      <div className="filters">
        <Choice
          name="by"
          label="By"
          options={['agent', 'client', 'peer']}
          value={by}
          onChange={({ target }) => setBy(target.value as Grouping)}
        />
        <Choice
          name="period"
          label="Period, in UTC"
          options={['7 days', '30 days', '90 days']}
          value={period}
          onChange={({ target }) => setPeriod(target.value)}
        />
      </div>
      <Loaded query={usage}>
        {({ summary, reported, groups }) => {
          if (groups.length === 0)
            return (
              <Empty>Nothing ran in this period. Model agents are metered for you, and modules call run.spend.</Empty>
            );
          const series = seriesOf(groups, by);
          const top = scaleFor(
            Math.max(...days.flatMap((day) => [totalOn(day, series, 'metered'), totalOn(day, series, 'reported')])),
          );
          return (
            <>
              <div className="pair">
                <Section title="Metered here">
                  <p className="total">{dollars(summary.total_cost_usd)}</p>
                  <Chart source="metered" {...{ days, series, top }} />
                </Section>
                <Section title="Reported by peers">
                  <p className="total">{dollars(reported.total_cost_usd)}</p>
                  <Chart source="reported" {...{ days, series, top }} />
                </Section>
              </div>
              {summary.unpriced_calls > 0 && (
                <p className="notice">
                  The price of {summary.unpriced_calls} of the calls is unknown, and is in no sum.
                </p>
              )}
              <Table
                name={`Usage by ${by}`}
                rows={series}
                columns={{
                  Name: ({ id, colour }) => (
                    <>
                      <span className={`swatch colour-${colour}`} /> {id}
                    </>
                  ),
                  '#Tasks': ({ tasks }) => tasks.toLocaleString(),
                  '#Tokens': ({ tokens }) => tokens.toLocaleString(),
                  '#Metered': ({ metered }) => dollars(metered),
                  '#Reported': ({ reported }) => dollars(reported),
                }}
              />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
