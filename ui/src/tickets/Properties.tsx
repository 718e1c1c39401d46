import { Pencil } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Answers, editableFields, type FormHandle } from "../forms";
import { common } from "../i18n/common";
import { formatTime, toLocalInput } from "../i18n/format";
import { Button, classes, Facts, Input, Menu, MenuItem, Person } from "../kit";
import { dropDrafts } from "../kit/draft";
import type { TicketDialog } from "./Actions";
import { EditDialog, update } from "./EditDialog";
import { m } from "./messages";
import { PersonChoices } from "./PersonChoices";
import { PriorityIcon, priorities, type Ticket } from "./parts";
import { showFields, type TicketType } from "./values";

interface Props {
  ticket: Ticket;
  type?: TicketType;
}

export function Properties({ ticket, type }: Props) {
  const editable = useWorkspace().can("work");
  const change = useAction((body: Schemas["TicketChange"]) => update(ticket, body));
  const [settingDue, setSettingDue] = useState(false);
  const look = { variant: "ghost", class: "property" } as const;
  const picker = (shown: ComponentChildren, choices: ComponentChildren) =>
    editable ? <Menu trigger={{ ...look, children: shown }}>{choices}</Menu> : shown;
  const late = ticket.state === "open" && ticket.due && Date.parse(ticket.due) < Date.now();
  const due = (
    <span class={classes("truncate", late && "text-danger", !ticket.due && "muted")}>{ticket.due ? formatTime(ticket.due) : m.noDue}</span>
  );
  return (
    <section>
      <h3 class="side-title">{m.details}</h3>
      <Facts
        facts={[
          [
            m.priority,
            picker(
              <>
                <PriorityIcon priority={ticket.priority} />
                {m.priorities[ticket.priority]}
              </>,
              priorities.map((priority) => (
                <MenuItem key={priority} checked={priority === ticket.priority} onSelect={() => change.run({ priority })}>
                  <PriorityIcon priority={priority} />
                  {m.priorities[priority]}
                </MenuItem>
              )),
            ),
          ],
          [
            m.assignee,
            picker(
              ticket.assignee ? <Person name={ticket.assignee} /> : <span class="muted">{m.unassigned}</span>,
              <PersonChoices workspace={ticket.workspace} value={ticket.assignee} onSelect={(assignee) => change.run({ assignee })} />,
            ),
          ],
          [
            m.due,
            editable ? (
              <Button {...look} onClick={() => setSettingDue(true)}>
                {due}
              </Button>
            ) : (
              due
            ),
          ],
          [common.type, type?.name ?? ticket.type],
          [m.closed, ticket.closed && formatTime(ticket.closed)],
        ]}
      />
      {settingDue && <DueDialog ticket={ticket} onClose={() => setSettingDue(false)} />}
    </section>
  );
}

function DueDialog({ ticket, onClose }: TicketDialog) {
  const [first] = useState(toLocalInput(ticket.due));
  const [due, setDue] = useState(first);
  // The control drops seconds, so an untouched one would still differ.
  const entered = () => (due === first ? {} : { due: due && new Date(due).toISOString() });
  const clear = (
    <Button variant="ghost" onClick={() => setDue("")}>
      {m.clear}
    </Button>
  );
  return (
    <EditDialog title={m.due} ticket={ticket} extra={clear} onClose={onClose} entered={entered}>
      <Input label={m.due} bare type="datetime-local" max="8999-12-31T00:00" value={due} onChange={setDue} />
    </EditDialog>
  );
}

export function Fields({ ticket, type }: Props) {
  const editable = useWorkspace().can("work") && (!type || editableFields(type).length > 0);
  const [editing, setEditing] = useState(false);
  const fields = showFields(ticket.fields, type);
  if (fields.length === 0 && !editable) return null;
  return (
    <section>
      <h3 class="side-title">
        {m.fields}
        {editable && <Button variant="ghost" small icon={Pencil} label={m.editFields} onClick={() => setEditing(true)} />}
      </h3>
      {fields.length === 0 ? <p class="hint">{common.none}</p> : <Facts facts={fields} />}
      {editing && <FieldsDialog ticket={ticket} type={type} onClose={() => setEditing(false)} />}
    </section>
  );
}

function FieldsDialog({ ticket, type, onClose }: Props & TicketDialog) {
  const answers = useRef<FormHandle>();
  const draft = `fields/${ticket.id}`;
  useEffect(() => () => dropDrafts(draft), [draft]);
  const [values] = useState(ticket.fields);
  function entered() {
    const filled = answers.current?.collect();
    if (!filled) throw new Error(m.checkFields);
    return { fields: filled.data };
  }
  return (
    <EditDialog title={m.editFields} ticket={ticket} type={type} wide={!type} onClose={onClose} entered={entered}>
      <Answers fields={type && editableFields(type)} values={values} changedOnly draft={draft} handle={answers} />
    </EditDialog>
  );
}
