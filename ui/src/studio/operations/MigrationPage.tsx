import { useQuery } from "@tanstack/preact-query";
import { ArrowRight, ArrowRightLeft } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, type Schemas } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useSession } from "../../app/session";
import { Diagram } from "../../diagram";
import { Async, Badge, Button, Card, Checkbox, Empty, Forbidden, Loading, Notice, Page, Select, Table, useFilters } from "../../kit";
import { useBulk } from "./BulkActions";
import { useVersions } from "./DefinitionPage";
import { type Scope, useInstanceFilter } from "./filters";
import { m } from "./messages";
import { drawnAs, type FlowNode, type Model, optionsOf, showLoad, titleOf, useModel } from "./model";
import { crumbsOf, instanceAddress, Pending } from "./parts";

export function MigrationPage({ id }: { id: number }) {
  const model = useModel(id);
  return model.data ? <Migration source={model.data} /> : <Pending result={model} />;
}

function Migration({ source }: { source: Model }) {
  const { definition } = source;
  const allowed = useSession().can("operate", definition.tenant);
  const [view, set] = useFilters({ keys: "", target: "" });
  const { filter } = useInstanceFilter(definition.key);
  const scope = { filter: { ...filter, state: ["active" as const] }, keys: view.keys ? view.keys.split(",").map(Number) : undefined };

  const versions = useVersions(definition)?.filter(({ key }) => key !== definition.key);
  const others = useGet("/definitions", { query: { kind: ["process"], tenant: definition.tenant, latest: true, limit: 1000 } }).data?.items;
  const options = [
    ...(versions ?? []).map(({ key, label }) => [String(key), label] as const),
    ...(others ?? [])
      .filter(({ id }) => id !== definition.id)
      .map((other) => [String(other.key), `${titleOf(other)} v${other.version}`] as const),
  ];
  const chosen = Number(view.target) || versions?.find(({ version }) => version > definition.version)?.key;
  const target = useModel(chosen);

  function body() {
    if (!allowed) return <Forbidden />;
    if (!versions) return <Loading />;
    if (!chosen) return <Empty icon={ArrowRightLeft} title={m.noTarget} hint={m.noTargetHint} />;
    return (
      <Async result={target}>{(target) => <Mapping key={target.definition.key} source={source} target={target} scope={scope} />}</Async>
    );
  }
  return (
    <Page
      title={m.kinds.migrate}
      crumbs={crumbsOf(definition)}
      toolbar={
        <>
          <span>{m.versionN(definition.version)}</span>
          <ArrowRight class="muted" />
          <Select
            label={m.target}
            bare
            value={String(chosen ?? "")}
            options={chosen ? options : [["", m.choose], ...options]}
            onChange={(target) => set({ target })}
          />
        </>
      }
    >
      {body()}
    </Page>
  );
}

/** Counts the tokens of the instances to migrate. For a selection of several, it counts those of the whole version. */
function useLoads({ filter, keys }: Scope): Schemas["ElementLoad"][] | undefined {
  const only = keys?.length === 1 ? keys[0] : undefined;
  const one = useGet("/instances/{key}", { path: { key: only ?? 0 } }, { enabled: !!only }).data;
  const all = useGet("/definitions/{key}/statistics", { path: { key: filter.definition as number } }, { enabled: !only }).data;
  return useMemo(
    () => (one ? Object.entries(one.tokens ?? {}).map(([element, tokens]) => ({ element, tokens, incidents: 0 })) : all?.items),
    [one, all],
  );
}

const family = ({ type }: FlowNode) => type.replace(/^task$|.*Task$/, "task");

function Mapping({ source, target, scope }: { source: Model; target: Model; scope: Scope }) {
  const [, navigate] = useLocation();
  const bulk = useBulk();
  const [elements, setElements] = useState<Record<string, string>>({});
  const [rearm, setRearm] = useState<string[]>([]);
  const [everything, setEverything] = useState(false);
  const mapping = { target: target.definition.key, elements, rearm };
  const request = { source: source.definition.key, ...mapping };
  const check = useQuery({ queryKey: ["migration", request], queryFn: () => api.post("/migrations/check", { body: request }) });
  const automatic = useQuery({
    queryKey: ["migration", request.source, request.target],
    queryFn: () => api.post("/migrations/check", { body: { source: request.source, target: request.target } }),
  }).data?.elements;
  const matching = useGet("/instances", { query: { ...scope.filter, limit: 1, count: true } }, { enabled: !scope.keys }).data?.total;
  const count = scope.keys?.length ?? matching;
  const only = scope.keys?.length === 1 ? scope.keys[0] : undefined;
  const loads = useLoads(scope);

  const mapped = useMemo(() => new Map(Object.entries({ ...automatic, ...elements })), [automatic, elements]);
  const before = useMemo(() => showLoad(loads ?? []), [loads]);
  const after = useMemo(
    () => showLoad((loads ?? []).map((load) => ({ ...load, element: mapped.get(drawnAs(load.element)) ?? "" }))),
    [loads, mapped],
  );
  const held = new Set(before.markers.active);
  const stranded = [...held].filter((id) => !mapped.has(id)).map((id) => source.nodes.get(id)?.name ?? id);

  const migrate = useAction(
    async () => {
      if (!only) return bulk(scope, { kind: "migrate", ...mapping });
      await api.post("/instances/{key}/migrate", { path: { key: only }, body: mapping });
      navigate(instanceAddress(only));
    },
    { inline: true },
  );

  const rows = [...source.nodes.values()]
    .filter(
      ({ id, type }) =>
        everything || held.has(id) || (automatic && !Object.hasOwn(automatic, id) && type !== "endEvent") || type === "boundaryEvent",
    )
    .sort((a, b) => Number(held.has(b.id)) - Number(held.has(a.id)));
  function choice(node: FlowNode) {
    const { [node.id]: _, ...rest } = elements;
    const alike = optionsOf([...target.nodes.values()].filter((other) => family(other) === family(node)));
    return (
      <Select
        label={m.becomes(node.name)}
        bare
        value={mapped.get(node.id) ?? ""}
        options={automatic && Object.hasOwn(automatic, node.id) ? alike : [["", m.unmapped], ...alike]}
        onChange={(id) => setElements(id ? { ...rest, [node.id]: id } : rest)}
      />
    );
  }
  const event = ({ id, type }: FlowNode) =>
    /^(boundaryEvent|intermediateCatchEvent|receiveTask)$/.test(type) &&
    mapped.has(id) && (
      <Checkbox
        label={m.rearm}
        checked={rearm.includes(id)}
        onChange={(on) => setRearm(on ? [...rearm, id] : rearm.filter((other) => other !== id))}
      />
    );

  const fault = check.error ?? migrate.error;
  const ready = !!check.data && !!loads && !!count && !(only && stranded.length);
  const verdict = fault?.message ?? (!check.data ? m.checking : stranded.length ? m.stranded(stranded.join(", ")) : m.mappingValid);
  return (
    <div class="stack">
      <div class="columns comparison">
        {[[source, before] as const, [target, after] as const].map(([{ definition, xml }, drawing], i) => (
          <Card key={definition.key} title={i ? m.after : m.before} hint={`${titleOf(definition)} v${definition.version}`} flush>
            <Diagram xml={xml} inline {...drawing} />
          </Card>
        ))}
      </div>
      <Card
        title={m.mapping}
        hint={m.mappingHint}
        flush
        actions={<Checkbox label={m.allElements} checked={everything} onChange={setEverything} />}
      >
        <Table
          label={m.mapping}
          rows={rows}
          rowKey={({ id }) => id}
          columns={[
            {
              title: m.element,
              cell: ({ id, name }) => (
                <span class="row wrap">
                  {name} {held.has(id) && <Badge tone={mapped.has(id) ? "accent" : "danger"}>{m.holdsTokens}</Badge>}
                </span>
              ),
            },
            { title: m.target, cell: choice },
            { title: "", align: "fit", cell: event },
          ]}
        />
      </Card>
      <Notice
        tone={fault ? "danger" : !check.data ? "neutral" : stranded.length ? "warning" : "success"}
        action={
          <Button variant="primary" disabled={!ready} busy={migrate.busy} onClick={() => migrate.run()}>
            {m.migrateCount(count ?? 0)}
          </Button>
        }
      >
        <span class="prose">{verdict}</span>
      </Notice>
    </div>
  );
}
