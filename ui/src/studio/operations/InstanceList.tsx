import { Activity, X } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useGet, useList } from "../../api/hooks";
import { useSession } from "../../app/session";
import { formatDuration } from "../../i18n/format";
import { Button, Checkbox, type Column, Empty, ListTable, SearchBox, Select, Time } from "../../kit";
import { BulkActions } from "./BulkActions";
import { useInstanceFilter } from "./filters";
import { m } from "./messages";
import type { Instance, Model } from "./model";
import { Elements, InstanceLink, ProcessName, Section, State } from "./parts";

export function Instances() {
  return (
    <Section>
      <InstanceList />
    </Section>
  );
}

export const durationOf = ({ started, ended }: Instance) => formatDuration((ended ? Date.parse(ended) : Date.now()) - Date.parse(started));

/** Instances with their filters and bulk actions: all of them, or those of one definition. */
export function InstanceList({ model }: { model?: Model }) {
  const { can } = useSession();
  const { values, set, filter } = useInstanceFilter(model?.definition.key);
  const list = useList("/instances", { query: filter });
  const total = useGet("/instances", { query: { ...filter, limit: 1, count: true } }).data?.total;
  const [picked, setPicked] = useState<number[] | "all">([]);
  useEffect(() => filter && setPicked([]), [filter]);

  const rows = list.data ?? [];
  const keys = new Set(picked === "all" ? rows.map((row) => row.key) : picked);
  const chosen = rows.filter((row) => keys.has(row.key));
  const toggle = (key: number) => setPicked(keys.delete(key) ? [...keys] : [...keys, key]);
  const whole = rows.length > 0 && chosen.length === rows.length;
  // Only instances that are in sight, or are of the page's definition, are known to share one.
  const shared = picked !== "all" && chosen.every((row) => row.definition === chosen[0]?.definition) ? chosen[0]?.definition : undefined;

  const columns: (Column<Instance> | false)[] = [
    can("operate", model?.definition.tenant) && {
      title: <Checkbox label={m.selectShown} bare checked={whole} onChange={(on) => setPicked(on ? rows.map((row) => row.key) : [])} />,
      align: "fit",
      cell: ({ key }) => <Checkbox label={m.select(key)} bare checked={keys.has(key)} onChange={() => toggle(key)} />,
    },
    { title: m.instance, align: "fit", cell: ({ key }) => <InstanceLink id={key} row /> },
    !model && { title: m.process, cell: (row) => <ProcessName of={row} /> },
    { title: m.state, align: "fit", cell: (row) => <State instance={row} /> },
    {
      title: m.position,
      optional: !model,
      cell: (row) => <Elements definition={row.definition} ids={row.endElement ? [row.endElement] : Object.keys(row.tokens ?? {})} />,
    },
    { title: m.businessKey, optional: true, cell: ({ businessKey }) => <span class="clamp muted">{businessKey}</span> },
    { title: m.started, optional: true, align: "fit", cell: ({ started }) => <Time at={started} /> },
    { title: m.duration, optional: true, align: "fit", cell: durationOf },
  ];

  return (
    <>
      <div class="toolbar list-tools">
        {chosen.length ? (
          <>
            <Button variant="ghost" icon={X} label={m.deselect} onClick={() => setPicked([])} />
            <strong>{m.selected(picked === "all" ? (total ?? 0) : chosen.length)}</strong>
            {whole && picked !== "all" && !!total && total > rows.length && (
              <Button variant="ghost" class="text-accent" onClick={() => setPicked("all")}>
                {m.selectAll(total)}
              </Button>
            )}
            <span class="grow" />
            <BulkActions
              scope={{ filter, keys: picked === "all" ? undefined : chosen.map((row) => row.key) }}
              count={picked === "all" ? (total ?? 0) : chosen.length}
              sample={chosen}
              definition={model?.definition.key ?? shared}
            />
          </>
        ) : (
          <>
            <Select label={m.state} bare value={values.state} options={m.filters} onChange={(state) => set({ state })} />
            <Select label={m.started} bare value={values.since} options={m.periods} onChange={(since) => set({ since })} />
            <SearchBox label={m.findInstance} value={values.search} onChange={(search) => set({ search })} />
            <span class="grow hint total">{total !== undefined && m.instanceCount(total)}</span>
          </>
        )}
      </div>
      <div class="scroller">
        <ListTable
          label={m.instances}
          list={list}
          rowKey={(row) => row.key}
          columns={columns.filter((column) => !!column)}
          empty={<Empty icon={Activity} title={m.noInstances} hint={m.noInstancesHint} />}
        />
      </div>
    </>
  );
}
