import { Lock } from "lucide-preact";
import { Link } from "wouter-preact";
import { api, type Schemas } from "../api/client";
import { useAction, useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Async, Avatar, Badge, Button, Checkbox, classes, Form, More, Textarea, Time } from "../kit";
import { useDraft } from "../kit/draft";
import { m } from "./messages";
import { type Priority, pathOf, statusName, type Ticket, ticketAddress } from "./parts";
import { showField, showValue, type TicketType } from "./values";

type Entry = Schemas["TicketEvent"];

export function Timeline({ ticket, type }: { ticket: Ticket; type?: TicketType }) {
  const entries = useList("/workspaces/{key}/tickets/{id}/timeline", { path: pathOf(ticket), query: { limit: 500 } });
  return (
    <section class="stack">
      <h3 class="activity-title">{m.activity}</h3>
      <Async result={entries}>
        {(items) => (
          <ol class="timeline">
            {items.map((entry) =>
              entry.kind === "comment" ? (
                <Comment key={entry.id} entry={entry} />
              ) : (
                <Happening key={entry.id} entry={entry} ticket={ticket} type={type} />
              ),
            )}
          </ol>
        )}
      </Async>
      <More list={entries} />
      <Composer ticket={ticket} />
    </section>
  );
}

function Comment({ entry }: { entry: Entry }) {
  return (
    <li class={classes("comment", entry.internal && "internal")}>
      <div class="row wrap">
        <Avatar name={entry.actor} />
        <strong>{entry.actor}</strong>
        <span class="hint">
          <Time at={entry.time} />
        </span>
        {entry.internal && (
          <Badge tone="warning" icon={Lock}>
            {m.internal}
          </Badge>
        )}
      </div>
      <p class="prose">{entry.text}</p>
    </li>
  );
}

const attributes: Record<string, string> = {
  title: m.title,
  description: m.description,
  priority: m.priority,
  assignee: m.assignee,
  due: m.due,
  status: common.status,
};

function showChange({ field, to }: Schemas["FieldChange"], type?: TicketType): string {
  if (field === "description") return m.description;
  if (field.startsWith("fields.")) return showField(field.slice("fields.".length), to, type).join(" → ");
  const value = field === "priority" ? m.priorities[to as Priority] : showValue(to, field === "due" ? "datetime" : undefined);
  return `${attributes[field] ?? field} → ${value}`;
}

const tones: Partial<Record<Entry["kind"], string>> = {
  incident: "danger",
  undelivered: "danger",
  "rule-failed": "danger",
  overdue: "warning",
  resolved: "success",
  status: "accent",
};

function Happening({ entry, ticket, type }: { entry: Entry; ticket: Ticket; type?: TicketType }) {
  const { text, changes = [] } = entry;
  const kind = entry.kind as keyof typeof m.events;
  const over = kind === "incident" && !text;
  const impersonal = kind === "overdue" || kind === "undelivered";
  const objects: Partial<Record<Entry["kind"], preact.ComponentChild>> = {
    changed: changes.map((change) => showChange(change, type)).join("; "),
    status: statusName(text),
    resolved: statusName(text),
    cancelled: "",
    reopened: "",
    opened: <Link href={ticketAddress(ticket.workspace, text)}>#{text}</Link>,
    "task-assigned": `${text} → ${changes[0]?.to || m.unassigned}`,
  };
  return (
    <li class={`happening tone-${(!over && tones[kind]) || "neutral"}`}>
      <p>
        {!impersonal && <b>{entry.rule ? m.rule(entry.rule) : entry.actor || m.theProcess}</b>} {over ? m.incidentOver : m.events[kind]}{" "}
        <b>{objects[kind] ?? text}</b>
        {" · "}
        <Time at={entry.time} />
      </p>
    </li>
  );
}

function Composer({ ticket }: { ticket: Ticket }) {
  const { can } = useWorkspace();
  const [comment, setComment] = useDraft(`comment/${ticket.id}`, { text: "", internal: false });
  const send = useAction(() => api.post("/workspaces/{key}/tickets/{id}/comments", { path: pathOf(ticket), body: comment }), {
    onDone: () => setComment({ ...comment, text: "" }),
  });
  return (
    <Form class={classes("composer", comment.internal && "internal")} onSubmit={() => comment.text.trim() && send.run()}>
      <Textarea
        label={m.commentHint}
        bare
        placeholder={m.commentHint}
        value={comment.text}
        onChange={(text) => setComment({ ...comment, text })}
      />
      <div class="row spread">
        <span>
          {(can("work") || can("inspect")) && (
            <Checkbox label={m.internalHint} checked={comment.internal} onChange={(internal) => setComment({ ...comment, internal })} />
          )}
        </span>
        <Button type="submit" busy={send.busy}>
          {m.comment}
        </Button>
      </div>
    </Form>
  );
}
