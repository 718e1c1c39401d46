import { Shapes } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Card, Empty, ListTable } from "../kit";
import { MissingDefinitions } from "../studio/modeller/WorkspaceCheck";
import { type TicketType, useTicketTypes } from "../tickets/values";
import { m } from "./deskMessages";
import { AddButton, DeleteButton, RowButton } from "./parts";
import { TypeDialog } from "./TypeDialog";

const route = "/workspaces/{key}/types/{type}";

export function Types() {
  const { key } = useWorkspace();
  const types = useTicketTypes(key);
  const [editing, setEditing] = useState<TicketType>();
  return (
    <Card flush title={m.types} hint={m.typesHint} actions={<AddButton onClick={() => setEditing({ name: "" })}>{m.newType}</AddButton>}>
      <MissingDefinitions basis={types.data?.map((type) => type.processKey)} />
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
