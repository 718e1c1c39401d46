import "./sla.css";
import { ArrowDown, ArrowUp, type LucideIcon, Timer } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { refresh, useAction, useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Async, Button, Card, Checkbox, Empty, Form, FormDialog, Input, Notice, Select, Table, Textarea, useForm } from "../kit";
import { AddButton, DeleteButton, lines, RowButton } from "../settings/parts";
import { m as tickets } from "../tickets/messages";
import { priorities } from "../tickets/parts";
import { useTicketTypes } from "../tickets/values";
import { useCalendars } from "./Calendars";
import { readDuration, toISO } from "./durations";
import { m, spellDuration, targets } from "./messages";
import { s } from "./settingsMessages";

type Agreement = Schemas["Agreement"];
type Policy = Schemas["Policy"];

const route = "/workspaces/{key}/sla";

/** Changes the agreement as it is stored now, so that what a colleague has saved meanwhile stays. */
async function amend(key: string, change: (stored: Agreement) => Partial<Agreement>) {
  const stored = await api.get(route, { path: { key } });
  return api.put(route, { path: { key }, body: { ...stored, ...change(stored) } });
}

function spell(text = "") {
  const seconds = readDuration(text);
  return seconds === undefined ? text : spellDuration(seconds);
}

function useTypeNames(): [string, string][] {
  const types = useTicketTypes(useWorkspace().key).data ?? [];
  return [...types.map(({ key = "", name }): [string, string] => [key, name]), ["", s.noType]];
}

function useCalendarOptions(): [string, string][] {
  const calendars = useCalendars(useWorkspace().key).data ?? [];
  return [["", m.always], ...calendars.map(({ name = "" }): [string, string] => [name, name])];
}

const includesAll = (wide: string[] = [], narrow: string[] = []) =>
  wide.length === 0 || (narrow.length > 0 && narrow.every((item) => wide.includes(item)));

const shadows = (earlier: Policy, later: Policy) =>
  !earlier.condition && includesAll(earlier.types, later.types) && includesAll(earlier.priorities, later.priorities);

export function Policies() {
  const agreement = useGet(route, { path: { key: useWorkspace().key } });
  return (
    <Async result={agreement}>
      {(stored) => (
        <>
          <PolicyList policies={stored.policies} />
          <Waiting agreement={stored} />
        </>
      )}
    </Async>
  );
}

function PolicyList({ policies }: { policies: Policy[] }) {
  const { key } = useWorkspace();
  const typeNames = new Map(useTypeNames());
  const firstCalendar = useCalendarOptions()[1]?.[0];
  const [editing, setEditing] = useState<Policy>();
  const move = useAction(({ name, by }: { name: string; by: number }) =>
    amend(key, ({ policies }) => {
      const at = policies.findIndex((policy) => policy.name === name);
      return at < 0 ? {} : { policies: policies.toSpliced(at, 1).toSpliced(Math.max(0, at + by), 0, policies[at] as Policy) };
    }),
  );
  function mover(policy: Policy, by: number, icon: LucideIcon, label: string) {
    const possible = !!policies[policies.indexOf(policy) + by] && !move.busy;
    const onClick = () => possible && move.run({ name: policy.name, by });
    return <Button variant="ghost" small icon={icon} label={label} aria-disabled={!possible} onClick={onClick} />;
  }
  function scope(policy: Policy) {
    const { types = [], priorities = [], condition } = policy;
    const parts = [types.map((type) => typeNames.get(type) ?? type), priorities.map((priority) => tickets.priorities[priority])];
    const hidden = policies.slice(0, policies.indexOf(policy)).some((earlier) => shadows(earlier, policy));
    return (
      <>
        {parts.flat().join(", ") || (!condition && s.allTickets)}
        <span class="hint mono">{condition}</span>
        {hidden && <span class="hint text-warning">{s.unreachable}</span>}
      </>
    );
  }
  const add = <AddButton onClick={() => setEditing({ name: "", calendar: firstCalendar })}>{s.newPolicy}</AddButton>;
  const remove = (name: string) => amend(key, ({ policies }) => ({ policies: policies.filter((policy) => policy.name !== name) }));
  return (
    <Card flush title={m.sla} hint={s.policiesHint} actions={add}>
      {policies.length === 0 ? (
        <Empty icon={Timer} title={s.noPolicies} hint={s.noPoliciesHint} />
      ) : (
        <Table
          label={m.sla}
          rows={policies}
          rowKey={({ name }) => name}
          columns={[
            {
              title: common.name,
              cell: (policy) => (
                <>
                  <RowButton onClick={() => setEditing(policy)}>{policy.name}</RowButton>
                  <span class="hint">{policy.calendar || m.always}</span>
                </>
              ),
            },
            { title: s.appliesTo, cell: scope },
            ...targets.map((target) => ({
              title: m.targets[target],
              optional: true,
              cell: (policy: Policy) => spell(policy[target]) || "—",
            })),
            {
              title: "",
              align: "fit",
              cell: (policy) => (
                <div class="rule-buttons">
                  {mover(policy, -1, ArrowUp, s.earlier(policy.name))}
                  {mover(policy, 1, ArrowDown, s.later(policy.name))}
                  <DeleteButton name={policy.name} text={s.deletePolicy} onDelete={() => remove(policy.name)} />
                </div>
              ),
            },
          ]}
        />
      )}
      {editing && <PolicyDialog policy={editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

interface TicksProps<T> {
  label: string;
  options: [T, string][];
  value: T[];
  onChange: (value: T[]) => void;
}

function Ticks<T extends string>({ label, options, value, onChange }: TicksProps<T>) {
  const gone = value.filter((item) => !options.some(([option]) => option === item)).map((item): [T, string] => [item, item]);
  return (
    <fieldset class="tick-list">
      <legend>
        {label}
        <span class="hint">{s.anyHint}</span>
      </legend>
      {[...options, ...gone].map(([item, text]) => (
        <Checkbox
          key={item}
          label={text}
          checked={value.includes(item)}
          onChange={(on) => onChange(on ? [...value, item] : value.filter((other) => other !== item))}
        />
      ))}
    </fieldset>
  );
}

const durations = { ...m.targets, warnBefore: s.warnBefore };

function PolicyDialog({ policy, onClose }: { policy: Policy; onClose: () => void }) {
  const { key } = useWorkspace();
  const [seen, setSeen] = useState(policy.name ? policy : undefined);
  const { values, bind } = useForm({
    name: policy.name,
    calendar: policy.calendar ?? "",
    condition: policy.condition ?? "",
    types: policy.types ?? [],
    priorities: policy.priorities ?? [],
    firstResponse: spell(policy.firstResponse),
    nextResponse: spell(policy.nextResponse),
    resolution: spell(policy.resolution),
    warnBefore: spell(policy.warnBefore),
  });
  async function save() {
    const edited = { ...values };
    for (const [name, label] of Object.entries(durations) as [keyof typeof durations, string][]) {
      const seconds = readDuration(values[name]);
      if (seconds === undefined && values[name].trim()) throw new Error(s.badDuration(label, values[name]));
      edited[name] = seconds === undefined ? "" : toISO(seconds);
    }
    return amend(key, ({ policies }) => {
      const at = policies.findIndex(({ name }) => name === policy.name);
      if (JSON.stringify(policies[at]) !== JSON.stringify(seen)) {
        setSeen(policies[at]);
        throw new Error(s.changed);
      }
      if (at >= 0) return { policies: policies.with(at, edited) };
      // A new policy goes before one that would take all its tickets.
      const wider = policies.findIndex((other) => shadows(other, edited));
      return { policies: policies.toSpliced(wider < 0 ? policies.length : wider, 0, edited) };
    });
  }
  const echo = (text: string) => (readDuration(text) === undefined || spell(text) === text ? undefined : `= ${spell(text)}`);
  return (
    <FormDialog title={policy.name || s.newPolicy} wide success={common.saved} onClose={onClose} onSubmit={save}>
      <div class="columns">
        <Input label={common.name} required {...bind("name")} />
        <Select label={m.calendar} options={useCalendarOptions()} {...bind("calendar")} />
      </div>
      <h3>
        {s.targets}
        <span class="hint">{s.targetsHint}</span>
      </h3>
      <div class="columns" style={{ "--column": "130px" }}>
        {targets.map((target) => (
          <Input key={target} label={m.targets[target]} hint={echo(values[target])} {...bind(target)} />
        ))}
        <Input label={s.warnBefore} hint={echo(values.warnBefore) ?? s.warnHint} {...bind("warnBefore")} />
      </div>
      <h3>{s.appliesTo}</h3>
      <div class="columns">
        <Ticks label={s.types} options={useTypeNames()} {...bind("types")} />
        <Ticks
          label={s.priorities}
          options={priorities.map((priority) => [priority, tickets.priorities[priority]])}
          {...bind("priorities")}
        />
      </div>
      <Textarea
        label={s.condition}
        hint={s.conditionHint}
        class="mono"
        rows={1}
        placeholder={'impact = "Everyone"'}
        {...bind("condition")}
      />
    </FormDialog>
  );
}

function Waiting({ agreement }: { agreement: Agreement }) {
  const { key } = useWorkspace();
  const [statuses, setStatuses] = useState<string>();
  const [calendar, setCalendar] = useState<string>();
  async function send() {
    await amend(key, (stored) => ({
      waitingStatuses: statuses === undefined ? stored.waitingStatuses : lines(statuses),
      calendar: calendar ?? stored.calendar,
    }));
    await refresh();
    setStatuses(undefined);
    setCalendar(undefined);
  }
  const save = useAction(send, { success: common.saved, inline: true });
  return (
    <Card title={s.waiting} hint={s.waitingHint}>
      <Form class="stack" onSubmit={save.run}>
        <div class="columns">
          <Textarea
            label={s.statuses}
            hint={s.statusesHint}
            rows={2}
            value={statuses ?? agreement.waitingStatuses?.join("\n") ?? ""}
            onChange={setStatuses}
          />
          <Select
            label={s.otherCalendar}
            hint={s.otherCalendarHint}
            options={useCalendarOptions()}
            value={calendar ?? agreement.calendar ?? ""}
            onChange={setCalendar}
          />
        </div>
        {save.error && <Notice tone="danger">{save.error.message}</Notice>}
        <div class="form-actions">
          <Button type="submit" variant="primary" busy={save.busy}>
            {common.save}
          </Button>
        </div>
      </Form>
    </Card>
  );
}
