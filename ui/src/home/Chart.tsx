import { formatDay, formatNumber } from "../i18n/format";
import { classes, type Tone } from "../kit";
import { m } from "./messages";

export interface Series {
  name: string;
  tone: Tone;
  values: number[];
}

export function Legend({ series }: { series: Pick<Series, "name" | "tone">[] }) {
  return (
    <div class="legend">
      {series.map(({ name, tone }) => (
        <span key={name} class={`tone-${tone}`}>
          {name}
        </span>
      ))}
    </div>
  );
}

/** The least round number from max up whose half is whole. */
function ceiling(max: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(max, 1)));
  return [1.2, 1.6, 2, 3, 4, 6, 8, 10].map((n) => n * unit).find((top) => top >= max && top % 2 === 0) ?? max;
}

/** Values by day, as bars or as an area. Screen readers get them as a table. */
export function Chart({ label, dates, series, area }: { label: string; dates: string[]; series: Series[]; area?: boolean }) {
  const top = ceiling(Math.max(...series.flatMap(({ values }) => values)));
  const days = dates.map((date) => formatDay(`${date}T12:00`));
  const points = (values: number[]) => values.map((value, i) => `${i + 0.5},${top - value}`).join(" ");
  return (
    <figure>
      <div class="chart" aria-hidden="true">
        <div class="chart-scale">
          {[top, top / 2, 0].map((n) => (
            <span key={n}>{formatNumber(n)}</span>
          ))}
        </div>
        <div class="chart-plot">
          {area &&
            series.map(({ name, tone, values }) => (
              <svg key={name} class={`tone-${tone}`} viewBox={`0 0 ${days.length} ${top}`} preserveAspectRatio="none" aria-hidden="true">
                <polygon points={`0.5,${top} ${points(values)} ${days.length - 0.5},${top}`} />
                <polyline points={points(values)} />
              </svg>
            ))}
          {days.map((day, i) => (
            <div key={day} class={classes("chart-day", i > days.length / 2 && "late")}>
              {!area &&
                series.map(({ name, tone, values }) => (
                  <i key={name} class={`tone-${tone}`} style={{ height: `${(100 * (values[i] ?? 0)) / top}%` }} />
                ))}
              <div class="chart-tip">
                <strong>{day}</strong>
                <Legend series={series.map(({ name, tone, values }) => ({ name: `${name}: ${formatNumber(values[i] ?? 0)}`, tone }))} />
              </div>
            </div>
          ))}
        </div>
        <div class="chart-dates">
          {[days[0], days[days.length >> 1], days.at(-1)].map((day) => (
            <span key={day}>{day}</span>
          ))}
        </div>
      </div>
      <div class="sr-only">
        <table aria-label={label}>
          <tbody>
            <tr>
              {[m.date, ...series.map(({ name }) => name)].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
            {days.map((day, i) => (
              <tr key={day}>
                <td>{day}</td>
                {series.map(({ name, values }) => (
                  <td key={name}>{values[i]}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </figure>
  );
}
