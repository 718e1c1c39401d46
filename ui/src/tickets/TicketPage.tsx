import "./ticket.css";
import { Activity } from "lucide-preact";
import { useParams } from "wouter-preact";
import { useAction, useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Diagram } from "../diagram";
import { TaskCard, TaskWork } from "../inbox/TaskWork";
import { ticketTask } from "../inbox/task";
import { Async, Button, Card, Loading, Notice, Page, Person, Time } from "../kit";
import { Actions } from "./Actions";
import { Attachments } from "./Attachments";
import { m } from "./messages";
import { Fields, Properties } from "./Properties";
import { attach, lastList, pathOf, Status, type Ticket } from "./parts";
import { Timeline } from "./Timeline";
import { useTicketTypes } from "./values";

export default function TicketPage() {
  const { key, base } = useWorkspace();
  const { id = "" } = useParams<{ id: string }>();
  const result = useGet("/workspaces/{key}/tickets/{id}", { path: { key, id } });
  const ticket = result.data;
  return (
    <Page
      title={ticket ? `#${ticket.number}` : "…"}
      crumbs={[[m.tickets, lastList.get(key) ?? `${base}/tickets`]]}
      badge={
        ticket && (
          <span class="status-pill" role="status">
            <Status status={ticket.status} state={ticket.state} />
          </span>
        )
      }
      actions={ticket && <Actions ticket={ticket} />}
      layout="fill"
    >
      <Async result={result}>{(ticket) => <Body key={ticket.id} ticket={ticket} />}</Async>
    </Page>
  );
}

function Body({ ticket }: { ticket: Ticket }) {
  const { key, can, engine } = useWorkspace();
  const type = useTicketTypes(key).data?.find((type) => type.key === ticket.type);
  const upload = useAction((files: File[]) => attach(ticket, files));
  const inspect = can("inspect") && engine.kind === "builtin" && ticket.processInstanceId && (
    <Button variant="ghost" small icon={Activity} href={`/operations/instances/${ticket.processInstanceId}`}>
      {m.openInstance}
    </Button>
  );
  function onDrag(e: DragEvent) {
    if (!e.dataTransfer?.types.includes("Files")) return;
    e.preventDefault();
    if (e.type === "drop") upload.run([...e.dataTransfer.files]);
  }
  return (
    <article class="ticket" onDragOver={onDrag} onDrop={onDrag}>
      <div class="ticket-top stack">
        <header>
          <h2 class="headline">{ticket.title}</h2>
          <p class="row wrap muted byline">
            {ticket.requester && <Person name={ticket.requester} />}
            <span>
              {m.openedThis} <Time at={ticket.created} />
            </span>
          </p>
        </header>
        {ticket.description && <p class="prose">{ticket.description}</p>}
        {ticket.incident && (
          <Notice tone="danger" action={inspect}>
            <strong>{m.stuck}</strong> {ticket.incident}
          </Notice>
        )}
        {ticket.processKey && ticket.state === "open" && <Tasks ticket={ticket} />}
      </div>
      <aside class="ticket-side stack" aria-label={m.details}>
        <Properties ticket={ticket} type={type} />
        <Fields ticket={ticket} type={type} />
        <Attachments ticket={ticket} upload={upload} />
      </aside>
      <div class="ticket-rest stack">
        {ticket.processInstanceId ? (
          <Card flush title={m.process} actions={inspect}>
            <Progress ticket={ticket} />
          </Card>
        ) : (
          ticket.processKey && ticket.state === "open" && !ticket.incident && <Notice>{m.starting}</Notice>
        )}
        <Timeline ticket={ticket} type={type} />
      </div>
    </article>
  );
}

function Tasks({ ticket }: { ticket: Ticket }) {
  const tasks = useGet("/workspaces/{key}/tickets/{id}/tasks", { path: pathOf(ticket) }).data?.items ?? [];
  const first = tasks.find((task) => task.workable);
  return (
    <>
      {tasks.map((task) => (task === first ? <OpenTask key={task.id} id={task.id} /> : <TaskCard key={task.id} task={ticketTask(task)} />))}
    </>
  );
}

function OpenTask({ id }: { id: number }) {
  const { data, error } = useGet("/inbox/{id}", { path: { id } });
  if (data) return <TaskWork task={ticketTask(data)} detail={data} />;
  return error ? <Notice tone="danger">{error.message}</Notice> : <Loading />;
}

function Progress({ ticket }: { ticket: Ticket }) {
  const { data, error } = useGet("/workspaces/{key}/tickets/{id}/diagram", { path: pathOf(ticket) });
  if (error && !data)
    return (
      <p class="card-body muted">
        {m.noDiagram} {error.message}
      </p>
    );
  return (
    <div class="ticket-diagram">
      {data ? (
        <Diagram
          inline
          focus={data.incidents[0] ?? data.active.at(-1)}
          xml={data.xml}
          markers={{ visited: data.visited, active: data.active, incident: data.incidents }}
        />
      ) : (
        <Loading />
      )}
    </div>
  );
}
