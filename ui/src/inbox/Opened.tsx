import { ArrowUpRight, CheckCheck } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { ApiError, type Schemas } from "../api/client";
import { type Result, useGet } from "../api/hooks";
import { useSession } from "../app/session";
import { common } from "../i18n/common";
import { Async, Button, Empty, Facts, Person } from "../kit";
import { m as tickets } from "../tickets/messages";
import { Status, ticketAddress } from "../tickets/parts";
import { showFields, useTicketTypes } from "../tickets/values";
import { m } from "./messages";
import { TaskWork } from "./TaskWork";
import { engineTask, ticketTask } from "./task";

interface Props {
  id: number;
  onDone: () => void;
}

/** Like Async, for what exists only while a task is open. */
function WhileOpen<T>({ result, children }: { result: Result<T>; children: (data: T) => ComponentChildren }) {
  const gone = result.error instanceof ApiError && [404, 409].includes(result.error.status);
  return gone ? <Empty icon={CheckCheck} title={m.gone} hint={m.goneHint} /> : <Async result={result}>{children}</Async>;
}

function Heading({ title, link, href }: { title: string; link: string; href: string | false }) {
  return (
    <header class="row spread">
      <h2 class="headline">{title}</h2>
      {href && (
        <Button icon={ArrowUpRight} href={href}>
          {link}
        </Button>
      )}
    </header>
  );
}

export function OpenedTicketTask({ id, onDone }: Props) {
  return (
    <WhileOpen result={useGet("/inbox/{id}", { path: { id } })}>
      {(task) => (
        <div class="stack">
          <Heading
            title={task.ticket.title}
            link={`${m.ticket} #${task.ticket.number}`}
            href={ticketAddress(task.workspace, task.ticket.number)}
          />
          <Context task={task} />
          <TaskWork task={ticketTask(task)} detail={task} onDone={onDone} />
        </div>
      )}
    </WhileOpen>
  );
}

/** What the ticket says, for whoever works its task. */
function Context({ task: { workspace: key, ticket: brief } }: { task: Schemas["InboxTask"] }) {
  const ticket = useGet("/workspaces/{key}/tickets/{id}", { path: { key, id: brief.id } }).data;
  const type = useTicketTypes(key).data?.find((type) => type.key === ticket?.type);
  return (
    <>
      {ticket?.description && <p class="prose">{ticket.description}</p>}
      <Facts
        facts={[
          [tickets.requester, brief.requester && <Person name={brief.requester} />],
          [common.status, <Status key="status" status={brief.status} />],
          ...showFields(ticket?.fields ?? {}, type),
        ]}
      />
    </>
  );
}

export function OpenedEngineTask({ id: key, onDone }: Props) {
  const session = useSession();
  const record = useGet("/tasks/{key}", { path: { key } });
  const form = useGet("/tasks/{key}/form", { path: { key } });
  return (
    <WhileOpen result={form}>
      {({ schema, variables }) => (
        <Async result={record}>
          {(found) => {
            const task = engineTask(found, session);
            return (
              <div class="stack">
                <Heading
                  title={task.subject}
                  link={m.instance}
                  href={session.can("inspect", task.tenant) && `/operations/instances/${found.instance}`}
                />
                <TaskWork task={task} detail={{ description: found.description, form: schema, variables }} onDone={onDone} />
              </div>
            );
          }}
        </Async>
      )}
    </WhileOpen>
  );
}
