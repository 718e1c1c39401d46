import "./home.css";
import { Link } from "wouter-preact";
import type { Schemas } from "../api/client";
import { useGet, useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { formatDuration, formatNumber } from "../i18n/format";
import { Async, Card, Page, Segmented, Stat, type Tone, useFilters } from "../kit";
import { deadlineOf, TimeLeft } from "../sla/TimeLeft";
import { PriorityIcon, Status, ticketAddress } from "../tickets/parts";
import { Chart, Legend, type Series } from "./Chart";
import { m } from "./messages";

type Outcome = "resolved" | "refused" | "cancelled";

const periods = [14, 30, 90].map((n) => [String(n), m.days(n)] as const);
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export default function Home() {
  const { key } = useWorkspace();
  const [{ days }, filter] = useFilters({ days: "14" });
  const statistics = useGet("/workspaces/{key}/statistics", { path: { key }, query: { days: Number(days), zone } }, { keep: true });
  return (
    <Page title={m.title} actions={<Segmented label={m.period} value={days} options={periods} onChange={(days) => filter({ days })} />}>
      <div class="stack home">
        <Async result={statistics}>{(data) => <Overview data={data} />}</Async>
      </div>
    </Page>
  );
}

function Overview({ data }: { data: Schemas["TicketStatistics"] }) {
  const { base, can } = useWorkspace();
  const dates = data.days.map((day) => day.date);
  const series = (name: "created" | "resolved" | "refused" | "open", tone: Tone): Series => ({
    name: m[name],
    tone,
    values: data.days.map((day) => day[name]),
  });
  const flow = [series("created", "accent"), series("resolved", "success"), series("refused", "warning")];
  const stat = (name: "open" | "overdue" | "unassigned" | "incidents" | Outcome, query: string, tone?: Tone) => (
    <Stat
      label={
        <Link className="row-link" href={`${base}/tickets${query}`}>
          {m[name]}
        </Link>
      }
      value={formatNumber(data[name])}
      tone={data[name] ? tone : undefined}
    />
  );
  const closed = (outcome: Outcome) =>
    stat(outcome, `?${new URLSearchParams({ state: "closed", outcome, closedAfter: data.since, sort: "-updated" })}`);
  return (
    <>
      {data.open + data.created + data.resolved + data.refused + data.cancelled === 0 && can("administer") && <FirstSteps />}
      <div class="columns stats">
        {stat("open", "")}
        {stat("overdue", "?overdue=1", "danger")}
        {stat("unassigned", "?unassigned=1")}
        {stat("incidents", "?incident=1", "danger")}
        {closed("resolved")}
        {closed("refused")}
        {closed("cancelled")}
        <Stat label={m.meanTime} value={data.resolved ? formatDuration(data.meanSeconds * 1000) : "—"} />
      </div>
      <div class="columns charts">
        <Card title={m.flow} hint={m.flowHint} actions={<Legend series={flow} />}>
          <Chart label={m.flow} dates={dates} series={flow} />
        </Card>
        <Card title={m.backlog} hint={m.backlogHint}>
          <Chart label={m.backlog} dates={dates} series={[series("open", "accent")]} area />
        </Card>
        <ByStatus />
        <DueNext />
      </div>
    </>
  );
}

function FirstSteps() {
  const { base } = useWorkspace();
  const steps = [
    [m.steps.model, "/models"],
    [m.steps.types, "/settings/types"],
    [m.steps.members, "/settings/members"],
    [m.steps.ticket, "/tickets/new"],
  ];
  return (
    <Card title={m.start}>
      <ol class="columns steps">
        {steps.map(([text, path]) => (
          <li key={path}>
            <Link href={base + path}>{text}</Link>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function ByStatus() {
  const { key, base } = useWorkspace();
  const open = useGet("/workspaces/{key}/board", { path: { key }, query: { state: "open" } });
  const overdue = useGet("/workspaces/{key}/board", { path: { key }, query: { state: "open", overdue: true } }).data?.items;
  return (
    <Card
      flush
      title={m.byStatus}
      hint={m.byStatusHint}
      actions={
        <Legend
          series={[
            { name: m.onTime, tone: "accent" },
            { name: m.overdue, tone: "danger" },
          ]}
        />
      }
    >
      <Async result={open}>
        {({ items }) => {
          const most = Math.max(...items.map((column) => column.count));
          if (items.length === 0) return <p class="card-body muted">{m.nothingOpen}</p>;
          return items.map(({ status, count }) => {
            const late = overdue?.find((column) => column.status === status)?.count ?? 0;
            return (
              <Link key={status} className="home-row by-status" href={`${base}/tickets?status=${encodeURIComponent(status)}`}>
                <Status status={status} />
                <span class="meter" role="img" aria-label={`${m.overdue}: ${late}`} title={`${m.overdue}: ${late}`}>
                  <i class="tone-accent" style={{ width: `${(100 * (count - late)) / most}%` }} />
                  <i class="tone-danger" style={{ width: `${(100 * late) / most}%` }} />
                </span>
                <span class="number">{formatNumber(count)}</span>
              </Link>
            );
          });
        }}
      </Async>
    </Card>
  );
}

function DueNext() {
  const { key } = useWorkspace();
  const tickets = useList("/workspaces/{key}/tickets", { path: { key }, query: { state: "open", sort: "deadline", limit: 6 } });
  return (
    <Card flush title={m.dueNext} hint={m.dueNextHint}>
      <Async result={{ ...tickets, data: tickets.data?.filter(deadlineOf) }} empty={<p class="card-body muted">{m.nothingDue}</p>}>
        {(items) =>
          items.map((ticket) => (
            <Link key={ticket.id} className="home-row" href={ticketAddress(key, ticket.number)}>
              <PriorityIcon priority={ticket.priority} />
              <span class="number">#{ticket.number}</span>
              <span class="truncate grow">{ticket.title}</span>
              <TimeLeft ticket={ticket} />
            </Link>
          ))
        }
      </Async>
    </Card>
  );
}
