import { dollars } from '../../ui/values';
import { type Series, type Source, totalOn } from './series';

interface Props {
  source: Source;
  days: string[];
  series: Series[];
  /** Of the scale, which both charts share. */
  top: number;
}

/** A stacked bar for each day. Reported spend is hatched. */
export function Chart({ source, days, series, top }: Props) {
  const spentOn = days.filter((day) => totalOn(day, series, source) > 0);
  const described = spentOn.map((day) => `${day} ${dollars(totalOn(day, series, source))}`).join(', ') || 'none';
  return (
    <div className="chart" role="img" aria-label={`Spend ${source} each day: ${described}`}>
      <div className="scale muted">
        {[top, top / 2, 0].map((usd) => (
          <span key={usd}>{dollars(usd).replace(/(\.\d\d+?)0+$/, '$1')}</span>
        ))}
      </div>
      <div className="days">
        {days.map((day) => (
          <div key={day}>
            {series.map(({ id, colour, byDay }) => {
              const usd = byDay.get(day)?.[source];
              return usd ? (
                <div
                  key={id}
                  className={`colour-${colour} ${source}`}
                  style={{ height: `${(100 * usd) / top}%` }}
                  title={`${day}, ${id}: ${dollars(usd)}`}
                />
              ) : null;
            })}
          </div>
        ))}
      </div>
      <div className="dates muted">
        {[days[0], days[Math.floor(days.length / 2)], days.at(-1)].map((day) => (
          <span key={day}>{day}</span>
        ))}
      </div>
    </div>
  );
}
