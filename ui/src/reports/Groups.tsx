import type { Schemas } from "../api/client";
import { useWorkspace } from "../app/session";
import { formatNumber } from "../i18n/format";
import { Card, type Column, PersonName, Segmented, Table } from "../kit";
import { formatWork } from "../sla/messages";
import { m as tickets } from "../tickets/messages";
import type { Priority } from "../tickets/parts";
import { useTicketTypes } from "../tickets/values";
import { type Dimension, dimensionNames, figureNames, type Scope } from "./figures";
import { m } from "./messages";
import { Behind, percent } from "./parts";

type Row = Schemas["Breakdown"];

export function GroupName({ by, group }: { by: Dimension; group: string }) {
  const types = useTicketTypes(useWorkspace().key).data;
  if (!group) return <>{m.none[by]}</>;
  if (by === "agent") return <PersonName name={group} />;
  const names = { type: types?.find(({ key }) => key === group)?.name, priority: tickets.priorities[group as Priority], team: group };
  return <>{names[by] ?? group}</>;
}

interface Props {
  report: Schemas["Report"];
  scope: Scope;
  by: Dimension;
  onChange: (filters: { view: string } | { by: string; group: string }) => void;
}

export function Groups({ report, scope, by, onChange }: Props) {
  // A report is narrowed to one group at a time, so only the whole report is broken down.
  if (scope.by) return null;
  const rows = report.groups.filter((row) => row.by === by);
  const within = ({ group }: Row) => ({ ...scope, by, group });
  const count = (figure: "opened" | "closed" | "backlog" | "reopened"): Column<Row> => ({
    title: figureNames[figure],
    align: "end",
    cell: (row) => <Behind scope={within(row)} figure={figure} count={row.figures[figure]} />,
  });
  const time = (name: "responseTime" | "resolutionTime", figure: "responded" | "resolved"): Column<Row> => ({
    title: m[name],
    align: "end",
    cell(row) {
      const times = row.figures[name];
      return (
        <>
          <Behind scope={within(row)} figure={figure} count={row.figures[figure]}>
            {times ? formatWork(times.medianSeconds) : "—"}
          </Behind>
          {times && <span class="hint">{formatWork(times.p90Seconds)}</span>}
        </>
      );
    },
  });
  const columns: Column<Row>[] = [
    {
      title: dimensionNames[by],
      cell: ({ group }) => (
        <button type="button" class="group-name" onClick={() => onChange({ by, group })}>
          <GroupName by={by} group={group} />
        </button>
      ),
    },
    count("opened"),
    count("closed"),
    count("backlog"),
    {
      title: m.sla,
      align: "end",
      cell: (row) => (
        <Behind scope={within(row)} figure="slaMet" count={row.figures.sla.met}>
          {percent(row.figures.sla.percent) ?? "—"}
        </Behind>
      ),
    },
    { title: m.missed, align: "end", cell: (row) => <Behind scope={within(row)} figure="slaMissed" count={row.figures.sla.missed} /> },
    time("responseTime", "responded"),
    time("resolutionTime", "resolved"),
    {
      title: m.rating,
      align: "end",
      cell: (row) => (
        <Behind scope={within(row)} figure="rated" count={row.figures.rated}>
          {row.figures.meanRating ? formatNumber(row.figures.meanRating) : "—"}
        </Behind>
      ),
    },
    count("reopened"),
  ];
  return (
    <Card flush title={m.groups} hint={m.groupsHint}>
      <div class="report-choice">
        <Segmented label={m.groupBy} value={by} options={dimensionNames} onChange={(view) => onChange({ view })} />
      </div>
      {rows.length === 0 ? (
        <p class="card-body muted">{m.nothing}</p>
      ) : (
        <Table label={m.groups} rows={rows} rowKey={({ group }) => group} columns={columns} />
      )}
    </Card>
  );
}
