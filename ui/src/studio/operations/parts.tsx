import { CircleAlert, CircleCheck, CircleDot, CirclePause, CircleX } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Link } from "wouter-preact";
import { type Result, useGet } from "../../api/hooks";
import { useSession } from "../../app/session";
import { formatNumber } from "../../i18n/format";
import { Async, Badge, Page, Tabs } from "../../kit";
import { m } from "./messages";
import { type Definition, type Instance, nameOf, titleOf, useModel } from "./model";

export const home: [string, string] = [m.operations, "/operations"];
export const processAddress = (key: number) => `/operations/processes/${key}`;
export const instanceAddress = (key: number) => `/operations/instances/${key}`;
export const batchAddress = (key: number) => `/operations/batches/${key}`;
export const crumbsOf = (definition: Definition): [string, string][] => [home, [titleOf(definition), processAddress(definition.key)]];

/** One of the pages that the tabs lead to. */
export function Section({ padded, children }: { padded?: boolean; children: ComponentChildren }) {
  const { can } = useSession();
  const incidents = useGet("/incidents", { query: { limit: 1, count: true } }).data?.total;
  const tabs: [ComponentChildren, string][] = [
    [m.processes, "/operations"],
    [m.instances, "/operations/instances"],
    [
      <>
        {m.incidents}
        {!!incidents && <Badge tone="danger">{formatNumber(incidents)}</Badge>}
      </>,
      "/operations/incidents",
    ],
    [m.engines, "/operations/engines"],
  ];
  if (can("operate")) tabs.splice(3, 0, [m.batches, "/operations/batches"]);
  return (
    <Page title={m.operations} layout={padded ? undefined : "fill"} toolbar={<Tabs label={m.operations} tabs={tabs} />}>
      {children}
    </Page>
  );
}

const looks = {
  active: { tone: "accent", icon: CircleDot },
  failing: { tone: "danger", icon: CircleAlert },
  suspended: { tone: "warning", icon: CirclePause },
  completed: { tone: "success", icon: CircleCheck },
  cancelled: { tone: "neutral", icon: CircleX },
  terminated: { tone: "neutral", icon: CircleX },
} as const;

export function State({ instance: { state, suspended, incidents } }: { instance: Instance }) {
  const shown = state !== "active" ? state : suspended ? "suspended" : incidents ? "failing" : state;
  return <Badge {...looks[shown]}>{m.states[shown]}</Badge>;
}

export function InstanceLink({ id, row }: { id: number; row?: boolean }) {
  return (
    <Link className={row ? "row-link" : undefined} href={instanceAddress(id)}>
      #{id}
    </Link>
  );
}

/** The names of some elements of a definition. */
export function Elements({ definition, ids }: { definition: number; ids: string[] }) {
  const { data } = useModel(ids.length ? definition : undefined);
  const text = [...new Set(ids.map((id) => nameOf(data, id)))].join(", ");
  return (
    <span class="clamp" title={text}>
      {text}
    </span>
  );
}

export function ProcessName({ of }: { of: { definition: number; process: string; version: number } }) {
  const { data } = useModel(of.definition);
  return (
    <span class="clamp">
      {data?.definition.name || of.process} <span class="muted">v{of.version}</span>
    </span>
  );
}

export function useTenantName() {
  const { workspaces } = useSession();
  return (tenant: string) => workspaces.find(({ key }) => key === tenant)?.name ?? (tenant || m.defaultTenant);
}

const longValue = 160;

/** A variable's value as JSON. A long one opens on a click. */
export function Value({ value }: { value: unknown }) {
  const text = JSON.stringify(value ?? null);
  if (text.length <= longValue) return <span class="mono prose">{text}</span>;
  return (
    <details class="value mono">
      <summary class="prose">{text.slice(0, longValue / 2)}…</summary>
      <pre class="mono prose">{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>
    </details>
  );
}

/** The page of something that is still loading, or that failed to. */
export function Pending({ result }: { result: Result<unknown> }) {
  return (
    <Page title={m.operations}>
      <Async result={result}>{() => null}</Async>
    </Page>
  );
}
