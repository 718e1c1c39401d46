import { Lock } from "lucide-preact";
import { Link } from "wouter-preact";
import { api, type Schemas } from "../api/client";
import { useAction, useList } from "../api/hooks";
import { useSession } from "../app/session";
import { wordError } from "../i18n/errors";
import { Async, Avatar, Badge, Button, Checkbox, classes, Form, More, PersonName, Textarea, Time, useDisplayNames } from "../kit";
import { useDraft } from "../kit/draft";
import { m as sla, type Target } from "../sla/messages";
import { afterSending } from "./edits";
import { m } from "./messages";
import { pathOf, statusName, type Ticket, ticketAddress } from "./parts";
import { showAttribute, showField, type TicketType } from "./values";

type Entry = Schemas["TicketEvent"];

export function Timeline({ ticket, type }: { ticket: Ticket; type?: TicketType }) {
  const entries = useList("/workspaces/{key}/tickets/{id}/timeline", { path: pathOf(ticket), query: { limit: 500 } });
  return (
    <section class="stack">
      <h3 class="activity-title">{m.activity}</h3>
      <Async result={entries}>
        {(items) => (
          <ol class="timeline">
            {items
              .filter((entry, i) => !repeats(entry, items[i - 1]))
              .map((entry) =>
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

/** A ticket's comments alone, for whoever works its task. */
export function Comments({ ticket }: { ticket: Ticket }) {
  const comments = useList("/workspaces/{key}/tickets/{id}/comments", { path: pathOf(ticket), query: { limit: 500 } }, { keep: false });
  if (comments.data?.length === 0) return null;
  return (
    <section aria-label={m.comments}>
      <h3 class="side-title">{m.comments}</h3>
      <Async result={comments}>
        {(items) => (
          <ol class="timeline">
            {items.map((entry) => (
              <Comment key={entry.id} entry={entry} />
            ))}
          </ol>
        )}
      </Async>
      <More list={comments} />
    </section>
  );
}

function Comment({ entry }: { entry: Entry }) {
  return (
    <li class={classes("comment", entry.internal && "internal")}>
      <div class="row wrap">
        <Avatar name={entry.actor} />
        <strong>
          <PersonName name={entry.actor} />
        </strong>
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

/** A claim changes the ticket's assignee too, which needs no line of its own. */
function repeats(entry: Entry, previous?: Entry) {
  const [change, ...others] = entry.changes ?? [];
  const sameAct = previous?.kind === "task-assigned" && previous.time === entry.time && previous.actor === entry.actor;
  return (
    sameAct && entry.kind === "changed" && others.length === 0 && change?.field === "assignee" && change.to === previous.changes?.[0]?.to
  );
}

function showAnswer({ name, label, value, option }: Schemas["TicketAnswer"], type?: TicketType): string {
  if (!name) return [label, value].filter(Boolean).join(" → ");
  const [fieldLabel, shown] = showField(name, value, type);
  return `${label || fieldLabel}: ${option || shown}`;
}

const tones: Partial<Record<Entry["kind"], string>> = {
  incident: "danger",
  undelivered: "danger",
  "rule-failed": "danger",
  overdue: "warning",
  "sla-warning": "warning",
  "sla-breach": "danger",
  resolved: "success",
  status: "accent",
};

function Happening({ entry, ticket, type }: { entry: Entry; ticket: Ticket; type?: TicketType }) {
  const { text, actor, changes = [], answers = [] } = entry;
  const assigned = changes.find(({ field }) => field === "assignee");
  const holder = String(assigned?.to ?? "");
  const nameOf = useDisplayNames([actor, holder]);
  const holderName = holder ? nameOf(holder) : m.unassigned;
  const ownAct =
    entry.kind === "task-assigned" && (holder === actor ? m.claimedTask : !holder && assigned?.from === actor && m.releasedTask);
  function showChange({ field, to }: Schemas["FieldChange"]) {
    const [label, value] = showAttribute(field, to, type);
    return field === "description" ? label : `${label} → ${field === "assignee" ? holderName : value}`;
  }
  const kind = entry.kind as keyof typeof m.events;
  const over = kind === "incident" && !text;
  const neutral = over || (kind === "resolved" && ticket.refused);
  const impersonal = kind === "overdue" || kind.startsWith("sla-") || kind === "undelivered";
  const objects: Partial<Record<Entry["kind"], preact.ComponentChild>> = {
    changed: changes.map(showChange).join("; "),
    status: statusName(text),
    resolved: statusName(text),
    "rule-failed": kind === "rule-failed" && wordError(text),
    undelivered: kind === "undelivered" && wordError(text),
    cancelled: "",
    reopened: "",
    "sla-warning": sla.targets[text as Target],
    "sla-breach": sla.targets[text as Target],
    opened: <Link href={ticketAddress(ticket.workspace, text)}>#{text}</Link>,
    "task-assigned": ownAct ? text : `${text} → ${holderName}`,
  };
  return (
    <li class={`happening tone-${(!neutral && tones[kind]) || "neutral"}`}>
      <p>
        {!impersonal && <b>{entry.rule ? m.rule(entry.rule) : nameOf(actor) || m.theProcess}</b>}{" "}
        {over ? m.incidentOver : ownAct || m.events[kind]} <b>{objects[kind] ?? text}</b>
        {" · "}
        <Time at={entry.time} />
      </p>
      {answers.length > 0 && (
        <ul class="answers">
          {answers.map((answer, i) => (
            <li key={i}>{showAnswer(answer, type)}</li>
          ))}
        </ul>
      )}
    </li>
  );
}

export function Composer({ ticket }: { ticket: Ticket }) {
  const { can } = useSession();
  const [comment, setComment] = useDraft(`comment/${ticket.id}`, { text: "", internal: false });
  const send = useAction(
    () => api.post("/workspaces/{key}/tickets/{id}/comments", { path: pathOf(ticket), body: comment }).then(() => comment.text),
    {
      onDone: (sent) => setComment({ ...comment, text: afterSending(comment.text, sent) }),
    },
  );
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
          {(can("work", ticket.workspace) || can("inspect", ticket.workspace)) && (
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
