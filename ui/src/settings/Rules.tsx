import { Zap } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Badge, Card, Checkbox, Empty, FormDialog, Input, ListTable, Select, Textarea, useForm } from "../kit";
import { useTicketTypes } from "../tickets/values";
import { m } from "./deskMessages";
import { AddButton, DeleteButton, Items, lines, RowButton } from "./parts";

type Rule = Schemas["Rule"];
type Action = Schemas["RuleAction"];

const route = "/workspaces/{key}/rules/{id}";

export function Rules() {
  const { key } = useWorkspace();
  const rules = useList("/workspaces/{key}/rules", { path: { key } });
  const [editing, setEditing] = useState<Rule>();
  const add = (
    <AddButton onClick={() => setEditing({ id: 0, name: "", event: "created", actions: [{ kind: "set" }] })}>{m.newRule}</AddButton>
  );
  return (
    <Card flush title={m.rules} hint={m.rulesHint} actions={add}>
      <ListTable
        label={m.rules}
        list={rules}
        rowKey={(rule) => rule.id}
        empty={<Empty icon={Zap} title={m.noRules} hint={m.noRulesHint} />}
        columns={[
          {
            title: common.name,
            cell: (rule) => (
              <>
                <RowButton onClick={() => setEditing(rule)}>{rule.name}</RowButton> {rule.disabled && <Badge>{m.off}</Badge>}
              </>
            ),
          },
          {
            title: m.when,
            cell: (rule) => (
              <>
                {m.events[rule.event]}
                <span class="hint mono">
                  {rule.schedule} {rule.condition}
                </span>
              </>
            ),
          },
          { title: m.actions, optional: true, cell: (rule) => rule.actions.map(summary) },
          {
            title: "",
            align: "fit",
            cell: ({ id, name }) => (
              <DeleteButton name={name} text={m.deleteRuleText} onDelete={() => api.delete(route, { path: { key, id } })} />
            ),
          },
        ]}
      />
      {editing && <RuleDialog rule={editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

const summary = ({ kind, field, value }: Action, i: number) => (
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

function RuleDialog({ rule, onClose }: { rule: Rule; onClose: () => void }) {
  const { key } = useWorkspace();
  const { values, bind, set } = useForm({
    schedule: "",
    condition: "",
    eachTicket: false,
    disabled: false,
    ...rule,
    actions: rule.actions.map(toInputs),
  });
  async function save() {
    const body = { ...values, actions: values.actions.map(toAction) };
    await (rule.id ? api.put(route, { path: { key, id: rule.id }, body }) : api.post("/workspaces/{key}/rules", { path: { key }, body }));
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
      <Items title={m.actions} hint={m.valueHint} add={m.addAction} blank={toInputs({ kind: "set" })} {...bind("actions")}>
        {(action, set) => <ActionInputs action={action} set={set} />}
      </Items>
    </FormDialog>
  );
}

function ActionInputs({ action, set }: { action: Inputs; set: (change: Partial<Inputs>) => void }) {
  const { kind } = action;
  const types = useTicketTypes(useWorkspace().key).data ?? [];
  const fields = new Set([
    "ticket.priority",
    "ticket.due",
    "ticket.title",
    "ticket.status",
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
            suggestions={[...fields].map((name) => [name, ""])}
            value={action.field}
            onChange={(field) => set({ field })}
          />
        )}
        <Textarea label={m.actionValues[kind]} rows={1} value={action.value} onChange={(value) => set({ value })} />
        {kind === "open" && (
          <Select
            label={common.type}
            value={action.type}
            options={[["", common.none], ...types.map(({ key = "", name }) => [key, name] as const)]}
            onChange={(type) => set({ type })}
          />
        )}
      </div>
      {(kind === "message" || kind === "open") && (
        <Textarea label={m.values[kind]} hint={m.valuesHint} class="mono" rows={1} value={action.text} onChange={(text) => set({ text })} />
      )}
    </>
  );
}
