import { Shapes } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Card, Checkbox, Empty, FormDialog, Input, ListTable, Select, Textarea, useForm } from "../kit";
import { type TicketType, useTicketTypes } from "../tickets/values";
import { m } from "./deskMessages";
import { AddButton, DefinitionInput, DeleteButton, Items, lines, RowButton, toKey } from "./parts";

const route = "/workspaces/{key}/types/{type}";

export function Types() {
  const { key } = useWorkspace();
  const types = useTicketTypes(key);
  const [editing, setEditing] = useState<TicketType>();
  return (
    <Card flush title={m.types} hint={m.typesHint} actions={<AddButton onClick={() => setEditing({ name: "" })}>{m.newType}</AddButton>}>
      <ListTable
        label={m.types}
        list={types}
        rowKey={(type) => type.key ?? ""}
        empty={<Empty icon={Shapes} title={m.noTypes} hint={m.typesHint} />}
        columns={[
          { title: common.name, cell: (type) => <RowButton onClick={() => setEditing(type)}>{type.name}</RowButton> },
          { title: m.process, cell: (type) => <span class="mono">{type.processKey}</span> },
          {
            title: m.fields,
            optional: true,
            cell: (type) => <span class="muted">{type.fields?.map((field) => field.label || field.name).join(", ")}</span>,
          },
          {
            title: "",
            align: "fit",
            cell: ({ name, key: type = "" }) => (
              <DeleteButton name={name} text={m.deleteTypeText} onDelete={() => api.delete(route, { path: { key, type } })} />
            ),
          },
        ]}
      />
      {editing && <TypeDialog type={editing} others={types.data ?? []} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

function TypeDialog({ type, others, onClose }: { type: TicketType; others: TicketType[]; onClose: () => void }) {
  const workspace = useWorkspace();
  const { form: _, fields = [], ...stored } = type;
  const { values, bind } = useForm({
    ...{ key: "", description: "", processKey: "", formId: "", dueIn: "", ...stored },
    fields: fields.map((field) => ({ label: "", required: false, ...field, options: field.options?.join("\n") ?? "" })),
  });
  const key = values.key.trim() || toKey(values.name);
  async function save() {
    if (!type.key && others.some((other) => other.key === key)) throw new Error(m.keyTaken);
    const fields = values.fields.map((field) => ({
      ...field,
      name: field.name.trim(),
      options: field.type === "choice" ? lines(field.options) : undefined,
    }));
    await api.put(route, { path: { key: workspace.key, type: key }, body: { ...values, fields } });
  }
  return (
    <FormDialog title={type.name || m.newType} wide success={common.saved} onClose={onClose} onSubmit={save}>
      <div class="columns">
        <Input label={common.name} required {...bind("name")} />
        <Input label={m.key} class="mono" readOnly={!!type.key} required={!key} placeholder={key} {...bind("key")} />
      </div>
      <Input label={m.description} {...bind("description")} />
      <div class="columns">
        <DefinitionInput kind="process" label={m.process} hint={m.processHint} {...bind("processKey")} />
        <DefinitionInput kind="form" label={m.form} hint={m.formHint} {...bind("formId")} />
        <Input label={m.dueIn} hint={m.dueInHint} class="mono" {...bind("dueIn")} />
      </div>
      <Items
        title={m.fields}
        add={m.addField}
        blank={{ name: "", label: "", type: "text", required: false, options: "" }}
        {...bind("fields")}
      >
        {(field, set) => (
          <>
            <div class="columns">
              <Input label={m.variable} class="mono" required value={field.name} onChange={(name) => set({ name })} />
              <Input label={m.label} value={field.label} onChange={(label) => set({ label })} />
              <Select label={common.type} value={field.type} options={m.fieldTypes} onChange={(type) => set({ type })} />
            </div>
            {field.type === "choice" && (
              <Textarea label={m.options} required value={field.options} onChange={(options) => set({ options })} />
            )}
            <Checkbox label={m.required} checked={field.required} onChange={(required) => set({ required })} />
          </>
        )}
      </Items>
    </FormDialog>
  );
}
