import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Button, Checkbox, FormDialog, Input, Notice, Select, Textarea, useForm } from "../kit";
import { m as tickets } from "../tickets/messages";
import { useTicketTypes } from "../tickets/values";
import { m } from "./deskMessages";
import { Items, lines } from "./parts";
import { Revealed } from "./Revealed";
import { RuleTrial } from "./RuleTrial";
import { mergeRule } from "./ruleMerge";
import { r } from "./ruleMessages";

type Rule = Schemas["Rule"];
type Action = Schemas["RuleAction"];

export const summary = ({ kind, field, value }: Action, i: number) => (
  <p key={i}>
    {m.actionKinds[kind]}
    <span class="hint mono">{[field, value].filter(Boolean).join(" ← ")}</span>
  </p>
);

const writeValues = (values: Action["values"] = {}) =>
  Object.entries(values)
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");

/** An action as it is edited. */
const toInputs = (action: Action) => ({ field: "", value: "", type: "", ...action, text: writeValues(action.values) });
type Inputs = ReturnType<typeof toInputs>;

function readValues(text: string) {
  const values = new Map<string, string>();
  for (const line of lines(text)) {
    const [, name, value = ""] = line.match(/^([^:]+?)\s*:\s*(.*)$/) ?? [];
    if (!name || values.has(name)) throw new Error(m.badLine(line));
    values.set(name, value);
  }
  return Object.fromEntries(values);
}

function toAction({ kind, field, value, type, values, text }: Inputs): Action {
  if (kind === "set") return { kind, field: field.trim(), value };
  if (kind === "assign") return { kind, value };
  // Values made through the API can span lines, so they stay as they are unless edited.
  return { kind, value, type: kind === "open" ? type : undefined, values: text === writeValues(values) ? values : readValues(text) };
}

const toForm = (rule: Rule) => ({
  schedule: "",
  condition: "",
  eachTicket: false,
  disabled: false,
  ...rule,
  actions: rule.actions.map(toInputs),
});

export function RuleDialog({ rule, onClose }: { rule: Rule; onClose: () => void }) {
  const { key } = useWorkspace();
  const { values, bind, set } = useForm(toForm(rule));
  const [opened, setOpened] = useState(rule);
  const [conflict, setConflict] = useState<Rule>();
  const read = (): Rule => ({ ...values, actions: values.actions.map(toAction) });
  async function save() {
    if (!opened.id) return api.post("/workspaces/{key}/rules", { path: { key }, body: read() });
    const saved = (await api.get("/workspaces/{key}/rules", { path: { key } })).items.find(({ id }) => id === opened.id);
    if (!saved) {
      setOpened({ ...opened, id: 0 });
      throw new Error(r.deleted);
    }
    const { merged, conflict } = mergeRule(opened, read(), saved);
    if (!conflict) return api.put("/workspaces/{key}/rules/{id}", { path: { key, id: saved.id }, body: merged });
    setConflict(saved);
    throw new Error(r.conflict);
  }
  function settle(saved: Rule, kept: Rule) {
    set(toForm(kept));
    setOpened(saved);
    setConflict(undefined);
  }
  const enabled = <Checkbox label={m.enabled} checked={!values.disabled} onChange={(on) => set({ disabled: !on })} />;
  return (
    <FormDialog title={rule.name || m.newRule} wide success={common.saved} extra={enabled} onClose={onClose} onSubmit={save}>
      <div class="columns">
        <Input label={common.name} required {...bind("name")} />
        <Select label={m.when} options={m.events} {...bind("event")} />
      </div>
      {values.event === "schedule" && (
        <>
          <Input label={m.schedule} hint={m.scheduleHint} class="mono" required {...bind("schedule")} />
          <Checkbox
            label={m.eachTicket}
            hint={m.eachTicketHint}
            checked={values.eachTicket}
            onChange={(eachTicket) => set({ eachTicket })}
          />
        </>
      )}
      <Textarea
        label={m.condition}
        hint={m.conditionHint}
        class="mono"
        rows={1}
        placeholder={'ticket.priority = "urgent"'}
        {...bind("condition")}
      />
      <Items title={m.actions} hint={r.valueHint} add={m.addAction} blank={toInputs({ kind: "set" })} {...bind("actions")}>
        {(action, set) => <ActionInputs action={action} set={set} />}
      </Items>
      <RuleTrial read={read} version={JSON.stringify(values)} needsTicket={values.event !== "schedule" || values.eachTicket} />
      {conflict && (
        <Revealed>
          <Notice tone="warning">
            <p>{r.theirs}</p>
            <strong>{conflict.name}</strong> {conflict.disabled && `(${m.off})`}
            <p>
              {m.events[conflict.event]}
              <span class="hint mono">
                {conflict.schedule} {conflict.condition}
              </span>
            </p>
            {conflict.actions.map(summary)}
            <div class="row wrap">
              <Button onClick={() => settle(conflict, mergeRule(opened, read(), conflict).merged)}>{r.keepMine}</Button>
              <Button onClick={() => settle(conflict, mergeRule(opened, conflict, read()).merged)}>{r.takeTheirs}</Button>
            </div>
          </Notice>
        </Revealed>
      )}
    </FormDialog>
  );
}

function ActionInputs({ action, set }: { action: Inputs; set: (change: Partial<Inputs>) => void }) {
  const { kind } = action;
  const { key, processKey } = useWorkspace();
  const types = useTicketTypes(key).data ?? [];
  const driven = [...types.filter((type) => type.processKey).map((type) => type.name), ...(processKey ? [r.untyped] : [])];
  const statusIsFree = driven.length === 0 || types.some((type) => !type.processKey);
  const hints: Record<string, string> = { "ticket.due": r.dueHint, "ticket.status": driven.length ? r.statusHint(driven.join(", ")) : "" };
  const fields = new Set([
    "ticket.priority",
    "ticket.due",
    "ticket.title",
    ...(statusIsFree ? ["ticket.status"] : []),
    ...types.flatMap((type) => type.fields ?? []).map((field) => field.name),
  ]);
  return (
    <>
      <div class="columns">
        <Select label={m.action} value={kind} options={m.actionKinds} onChange={(kind) => set({ kind })} />
        {kind === "set" && (
          <Input
            label={m.field}
            class="mono"
            required
            hint={Object.hasOwn(hints, action.field) && hints[action.field]}
            suggestions={[...fields].map((name) => [name, ""])}
            value={action.field}
            onChange={(field) => set({ field })}
          />
        )}
        {kind === "set" && action.field.trim() === "ticket.priority" ? (
          <PriorityValue value={action.value} onChange={(value) => set({ value })} />
        ) : (
          <Textarea label={m.actionValues[kind]} rows={1} value={action.value} onChange={(value) => set({ value })} />
        )}
        {kind === "open" && (
          <Select
            label={common.type}
            value={action.type}
            options={[["", common.none], ...types.map(({ key = "", name }) => [key, name] as const)]}
            onChange={(type) => set({ type })}
          />
        )}
      </div>
      {kind !== "set" && kind !== "assign" && (
        <Textarea label={m.values[kind]} hint={m.valuesHint} class="mono" rows={1} value={action.text} onChange={(text) => set({ text })} />
      )}
    </>
  );
}

function PriorityValue({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const text = value.trim().toLowerCase();
  const computed = text.startsWith("=");
  return (
    <>
      <Select
        label={m.actionValues.set}
        required
        value={computed ? "=" : Object.hasOwn(tickets.priorities, text) ? text : ""}
        options={[["", ""], ...Object.entries(tickets.priorities), ["=", r.expression]]}
        onChange={onChange}
      />
      {computed && (
        <Textarea
          label={r.expressionLabel}
          class="mono"
          rows={1}
          value={value.trimStart().slice(1)}
          onChange={(source) => onChange(`=${source}`)}
        />
      )}
    </>
  );
}
