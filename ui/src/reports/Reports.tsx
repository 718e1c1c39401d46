import "../home/home.css";
import "./reports.css";
import { CalendarRange, Mail, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Schemas } from "../api/client";
import { useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Chart, Legend, type Series } from "../home/Chart";
import { formatNumber, toLocalInput } from "../i18n/format";
import { Async, Button, Card, Input, Menu, MenuItem, Notice, Page, Table, useFilters } from "../kit";
import { formatWork, m as sla, targets } from "../sla/messages";
import { asDimension, dimensionNames, type Figure, figureNames, type Scope, scopeOf, ticketsAddress } from "./figures";
import { GroupName, Groups } from "./Groups";
import { m } from "./messages";
import { Behind, ExportButton, percent } from "./parts";
import { Steps } from "./Steps";
import { Subscribers } from "./Subscribers";

type Report = Schemas["Report"];

/** Each period's length in months, and how many such periods ago it was. */
const periods = { month: [1, 0], lastMonth: [1, 1], quarter: [3, 0], lastQuarter: [3, 1], year: [12, 0], lastYear: [12, 1] } as const;

function periodOf(name: keyof typeof periods) {
  const [months, ago] = periods[name];
  const now = new Date();
  const first = now.getMonth() - (now.getMonth() % months) - ago * months;
  const date = (month: number, day: number) => toLocalInput(new Date(now.getFullYear(), month, day, 12)).slice(0, 10);
  return { from: date(first, 1), to: date(first + months, 0) };
}

export default function Reports() {
  const { key } = useWorkspace();
  const [filters, filter] = useFilters({ from: "", to: "", by: "", group: "", view: "type" });
  const scope = scopeOf(filters);
  const report = useGet("/workspaces/{key}/report", { path: { key }, query: scope }, { keep: true, live: false });
  const [subscribing, setSubscribing] = useState(false);
  const [from, to] = [filters.from || report.data?.from || "", filters.to || report.data?.to || ""];
  // A year that is being typed passes through 0002, 0020 and 0202.
  const whenWhole = (set: (date: string) => void) => (date: string) => date >= "1970" && set(date);
  const toolbar = (
    <>
      <Menu trigger={{ icon: CalendarRange, children: m.period }}>
        {Object.entries(m.periods).map(([name, text]) => {
          const period = periodOf(name as keyof typeof periods);
          return (
            <MenuItem key={name} checked={period.from === from && period.to === to} onSelect={() => filter(period)}>
              {text}
            </MenuItem>
          );
        })}
      </Menu>
      <div class="row">
        <DateInput label={m.from} value={from} onChange={whenWhole((from) => filter({ from, to }))} />
        <DateInput label={m.to} value={to} onChange={whenWhole((to) => filter({ from, to }))} />
      </div>
      {scope.by && (
        <Button icon={X} onClick={() => filter({ by: "", group: "" })}>
          {dimensionNames[scope.by]}: <GroupName by={scope.by} group={filters.group} />
        </Button>
      )}
    </>
  );
  const actions = (
    <>
      <ExportButton scope={scope} part="groups" />
      <Button variant="ghost" small icon={Mail} label={m.mail} onClick={() => setSubscribing(true)} />
    </>
  );
  return (
    <Page title={m.title} toolbar={toolbar} actions={actions}>
      <div class="stack home report">
        {report.error && report.data && <Notice tone="danger">{report.error.message}</Notice>}
        <Async result={report}>
          {(data) => {
            const shown = { ...scope, from: data.from, to: data.to };
            return (
              <>
                <Tiles figures={data.total} scope={shown} />
                <p class="hint">{m.zone(data.zone)}</p>
                <Days report={data} scope={shown} />
                <Attainment figures={data.total} scope={shown} />
                <Groups report={data} scope={shown} by={asDimension(filters.view) ?? "type"} onChange={filter} />
                <Steps scope={shown} />
              </>
            );
          }}
        </Async>
      </div>
      {subscribing && <Subscribers onClose={() => setSubscribing(false)} />}
    </Page>
  );
}

/** Keeps what is being typed, although only a whole date changes the report. */
function DateInput({ label, value, onChange }: { label: string; value: string; onChange: (date: string) => void }) {
  const [typed, setTyped] = useState<string>();
  function change(date: string) {
    setTyped(date);
    onChange(date);
  }
  return (
    <Input bare label={label} type="date" max="9999-12-31" value={typed ?? value} onChange={change} onBlur={() => setTyped(undefined)} />
  );
}

interface FiguresProps {
  figures: Schemas["Figures"];
  scope: Scope;
}

function Tiles({ figures, scope }: FiguresProps) {
  const { base } = useWorkspace();
  const tile = (figure: Figure, label: string, value: string | undefined, note?: ComponentChildren) => (
    <div class="stat">
      <Link className="row-link muted" href={ticketsAddress(base, scope, { figure })}>
        {label}
      </Link>
      <strong>{value ?? "—"}</strong>
      <span class="hint">{note}</span>
    </div>
  );
  const time = (figure: Figure, label: string, times?: Schemas["Percentiles"]) =>
    tile(figure, m.medianOf(label), times && formatWork(times.medianSeconds), times && m.nineInTen(formatWork(times.p90Seconds)));
  const part = (figure: Figure, n: number) => (
    <Behind key={figure} scope={scope} figure={figure} count={n}>
      {`${figureNames[figure]}: ${formatNumber(n)}`}
    </Behind>
  );
  const outcomes = (["resolved", "refused", "cancelled"] as const).flatMap((name) => (figures[name] ? [part(name, figures[name])] : []));
  return (
    <div class="columns stats">
      {tile("opened", figureNames.opened, formatNumber(figures.opened))}
      {tile("closed", figureNames.closed, formatNumber(figures.closed), outcomes)}
      {tile("backlog", figureNames.backlog, formatNumber(figures.backlog), m.atEnd)}
      {tile("reopened", figureNames.reopened, formatNumber(figures.reopened))}
      {tile("slaMet", m.attainment, percent(figures.sla.percent), figures.sla.missed > 0 && part("slaMissed", figures.sla.missed))}
      {time("responded", m.responseTime, figures.responseTime)}
      {time("resolved", m.resolutionTime, figures.resolutionTime)}
      {tile("rated", m.rating, figures.meanRating ? `${formatNumber(figures.meanRating)} / 5` : undefined, m.ratings(figures.rated))}
    </div>
  );
}

function Days({ report: { days }, scope }: { report: Report; scope: Scope }) {
  if (days.length < 2) return null;
  const dates = days.map((day) => day.date);
  const series = (name: "opened" | "closed" | "backlog", tone: Series["tone"]) => ({
    name: figureNames[name],
    tone,
    values: days.map((day) => day[name]),
  });
  const flow = [series("opened", "accent"), series("closed", "success")];
  return (
    <div class="columns charts">
      <Card title={m.flow} actions={<Legend series={flow} />}>
        <Chart label={m.flow} dates={dates} series={flow} />
      </Card>
      <Card title={figureNames.backlog} actions={<ExportButton scope={scope} part="days" />}>
        <Chart label={figureNames.backlog} dates={dates} series={[series("backlog", "accent")]} area />
      </Card>
    </div>
  );
}

function Attainment({ figures, scope }: FiguresProps) {
  const { base, can } = useWorkspace();
  const rows = targets.filter((target) => figures[target].percent !== undefined);
  return (
    <Card flush title={m.attainment} hint={m.attainmentHint}>
      {rows.length === 0 ? (
        <p class="card-body muted">
          {m.noTargets} {can("model") && <Link href={`${base}/settings/sla`}>{m.setUp}</Link>}
        </p>
      ) : (
        <Table
          label={m.attainment}
          rows={rows}
          rowKey={(target) => target}
          columns={[
            { title: m.target, cell: (target) => sla.targets[target] },
            {
              title: m.share,
              optional: true,
              cell: (target) => (
                <span class="meter" aria-hidden="true">
                  <i class="tone-success" style={{ flex: `${figures[target].met} 0 0` }} />
                  <i class="tone-danger" style={{ flex: `${figures[target].missed} 0 0` }} />
                </span>
              ),
            },
            { title: m.met, align: "end", cell: (target) => <Behind scope={scope} figure={`${target}Met`} count={figures[target].met} /> },
            {
              title: m.missed,
              align: "end",
              cell: (target) => <Behind scope={scope} figure={`${target}Missed`} count={figures[target].missed} />,
            },
            { title: "%", align: "end", cell: (target) => percent(figures[target].percent) },
          ]}
        />
      )}
    </Card>
  );
}
