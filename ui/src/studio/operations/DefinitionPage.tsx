import { Download, Pause, PencilRuler, Play, Timer } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation, useSearch } from "wouter-preact";
import { api, type Schemas } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useSession } from "../../app/session";
import { Diagram, type DiagramBadge } from "../../diagram";
import { formatDuration, formatNumber } from "../../i18n/format";
import { Async, Badge, Button, Empty, Input, Menu, MenuItem, Page, Segmented, Select, Table, useFilters } from "../../kit";
import { draftAddress, draftOf, fileOf } from "../modeller/drafts";
import { download } from "../source";
import { VariablesDialog } from "./dialogs";
import { InstanceList } from "./InstanceList";
import { m } from "./messages";
import { type Definition, type Model, nameOf, showLoad, titleOf, useModel } from "./model";
import { home, instanceAddress, Pending, processAddress } from "./parts";

export function DefinitionPage({ id }: { id: number }) {
  const model = useModel(id);
  return model.data ? <Process model={model.data} /> : <Pending result={model} />;
}

/** The versions of a process, newest first, each labelled with how many instances run on it. */
export function useVersions({ id, tenant }: Definition) {
  const versions = useGet("/definitions", { query: { kind: ["process"], id, tenant, limit: 1000 } }).data?.items;
  const loads = useGet("/statistics/definitions", { query: { process: id, tenant } }).data?.items;
  return versions?.map((version) => {
    const active = loads?.find((load) => load.definition === version.key)?.active;
    return {
      ...version,
      label: [m.versionN(version.version), version.versionTag, active && m.runningCount(active)].filter(Boolean).join(" · "),
    };
  });
}

type Timing = Schemas["ElementDuration"];

const shades = 4;

/** Shades each element by its median time, against that of the slowest. */
function showHeat(timings: Timing[]) {
  const slowest = timings[0]?.medianMs ?? 0;
  const markers: Record<string, string[]> = {};
  const badges: DiagramBadge[] = [];
  for (const { element, medianMs, p95Ms } of timings) {
    const shade = `heat${Math.ceil(Math.sqrt(medianMs / slowest) * shades)}`;
    markers[shade] = [...(markers[shade] ?? []), element];
    badges.push({ element, text: formatDuration(medianMs), title: `${m.p95}: ${formatDuration(p95Ms)}`, tone: "neutral" });
  }
  return { markers, badges };
}

function Process({ model }: { model: Model }) {
  const path = { key: model.definition.key };
  const { can, workspaces, workspace } = useSession();
  const [, navigate] = useLocation();
  const search = useSearch();
  const [{ show, element }, set] = useFilters({ show: "tokens", element: "" });
  const [starting, setStarting] = useState(false);
  const versions = useVersions(model.definition);
  const definition = versions?.find(({ key }) => key === path.key) ?? model.definition;
  const heat = show === "durations";
  const loads = useGet("/definitions/{key}/statistics", { path }, { enabled: !heat }).data;
  // Measuring reads the history of many instances, which is too much to do at each change.
  const durations = useGet("/definitions/{key}/durations", { path }, { enabled: heat, live: false, every: 15_000 });
  const timings = useMemo(
    () => durations.data?.items.filter((t) => t.medianMs > 0 && model.nodes.has(t.element)).sort((a, b) => b.medianMs - a.medianMs),
    [durations.data, model],
  );
  const picture = useMemo(() => {
    const { markers, badges } = heat ? showHeat(timings ?? []) : showLoad(loads?.items ?? []);
    return { markers: { ...markers, selected: [element] }, badges };
  }, [heat, timings, loads, element]);

  const suspend = useAction(() => api.post(definition.suspended ? "/definitions/{key}/resume" : "/definitions/{key}/suspend", { path }));
  const studio = workspaces.find(({ key }) => key === definition.tenant) ?? workspace;
  const edit = useAction(async (key: string) => navigate(draftAddress(key, await draftOf(key, definition))));

  return (
    <Page
      title={titleOf(definition)}
      crumbs={[home]}
      layout="fill"
      badge={definition.suspended && <Badge tone="warning">{m.closedToNew}</Badge>}
      actions={
        <>
          <Select
            label={m.version}
            bare
            value={String(path.key)}
            options={versions?.map(({ key, label }) => [String(key), label] as const) ?? []}
            onChange={(key) => navigate(`${processAddress(Number(key))}${search && `?${search}`}`)}
          />
          <Button icon={Play} disabled={definition.suspended} onClick={() => setStarting(true)}>
            {m.start}
          </Button>
          <Menu>
            {studio && can("model", studio.key) && (
              <MenuItem icon={PencilRuler} onSelect={() => edit.run(studio.key)}>
                {m.openModeller}
              </MenuItem>
            )}
            <MenuItem icon={Download} onSelect={() => download(fileOf(definition), model.xml)}>
              {m.download}
            </MenuItem>
            {can("model", definition.tenant) && (
              <MenuItem icon={definition.suspended ? Play : Pause} onSelect={suspend.run}>
                {definition.suspended ? m.allowNew : m.refuseNew}
              </MenuItem>
            )}
          </Menu>
        </>
      }
    >
      <div class="stage">
        <Diagram xml={model.xml} {...picture} onSelect={(id = "") => heat || set({ element: model.nodes.has(id) ? id : "" })} />
        <div class="stage-tools">
          <Segmented label={m.show} value={show} options={m.overlays} onChange={(show) => set({ show, element: "" })} />
          {heat ? (
            <span class="heat-scale hint optional">
              {m.faster} <i /> {m.slower}
            </span>
          ) : (
            <Select
              label={m.position}
              bare
              value={element}
              options={[
                ["", m.anywhere],
                ...[...new Set([...picture.badges.map((badge) => badge.element), element])]
                  .filter(Boolean)
                  .map((id) => [id, nameOf(model, id)] as const),
              ]}
              onChange={(element) => set({ element })}
            />
          )}
        </div>
      </div>
      {heat ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it.
        <div class="scroller" tabIndex={0}>
          <Async result={{ ...durations, data: timings }} empty={<Empty icon={Timer} title={m.noTimings} hint={m.noTimingsHint} />}>
            {(rows) => <Timings model={model} rows={rows} />}
          </Async>
        </div>
      ) : (
        <InstanceList model={model} />
      )}
      {starting && <StartDialog definition={definition} onClose={() => setStarting(false)} />}
    </Page>
  );
}

function Timings({ model, rows }: { model: Model; rows: Timing[] }) {
  const time = (title: string, field: keyof Timing & `${string}Ms`, optional = false) => ({
    title,
    optional,
    align: "end" as const,
    cell: (row: Timing) => formatDuration(row[field]),
  });
  return (
    <Table
      label={m.overlays.durations}
      rows={rows}
      rowKey={(row) => row.element}
      columns={[
        { title: m.measured, cell: (row) => nameOf(model, row.element) },
        { title: m.completedVisits, align: "end", optional: true, cell: (row) => formatNumber(row.completed) },
        time(m.median, "medianMs"),
        time(m.mean, "meanMs", true),
        time(m.p95, "p95Ms", true),
        time(m.longest, "maxMs", true),
      ]}
    />
  );
}

function StartDialog({ definition, onClose }: { definition: Definition; onClose: () => void }) {
  const [, navigate] = useLocation();
  const [businessKey, setBusinessKey] = useState("");
  return (
    <VariablesDialog
      title={m.startTitle(titleOf(definition))}
      action={m.start}
      variables={{}}
      onClose={onClose}
      onSubmit={async (variables) => {
        const { key } = await api.post("/instances", { body: { definition: definition.key, businessKey: businessKey.trim(), variables } });
        navigate(instanceAddress(key));
      }}
    >
      <Input label={m.businessKey} value={businessKey} onChange={setBusinessKey} />
    </VariablesDialog>
  );
}
