import "./inbox.css";
import { ArrowLeft, ArrowUpRight, CheckCheck, ListChecks } from "lucide-preact";
import { Link, useLocation, useParams, useSearch } from "wouter-preact";
import { ApiError } from "../api/client";
import { useGet, useList } from "../api/hooks";
import { useSession } from "../app/session";
import { common } from "../i18n/common";
import { Async, Avatar, Button, classes, Empty, Facts, Page, Person, Segmented, useFilters } from "../kit";
import { useListKeys, VirtualList } from "../kit/VirtualList";
import { m as tickets } from "../tickets/messages";
import { Due, PriorityIcon, Status, ticketAddress } from "../tickets/parts";
import { showFields, useTicketTypes } from "../tickets/values";
import { m } from "./messages";
import { type Task, TaskWork } from "./TaskWork";

export default function Inbox() {
  const id = Number(useParams<{ id?: string }>().id) || undefined;
  const search = useSearch();
  const [, navigate] = useLocation();
  const [{ scope }, filter] = useFilters({ scope: "todo" as keyof typeof m.scopes });
  const tasks = useList("/inbox", { query: { scope, limit: 100 } });
  const address = (task?: Task) => `/inbox${task ? `/${task.id}` : ""}${search && `?${search}`}`;
  useListKeys();

  function openNext() {
    const items = tasks.data ?? [];
    const at = items.findIndex((task) => task.id === id);
    navigate(address(items[at + 1] ?? items[at - 1]), { replace: true });
  }
  return (
    <Page title={m.inbox} layout="fill">
      <div class={classes("inbox", id && "opened")}>
        <div class="inbox-list">
          <div class="toolbar">
            <Segmented label={m.scope} value={scope} options={m.scopes} onChange={(scope) => filter({ scope })} />
          </div>
          <Async result={tasks} empty={<Empty icon={CheckCheck} title={m.empty} hint={m.emptyHint} />}>
            {(items) => (
              <VirtualList key={scope} label={m.inbox} items={items} itemKey={(task) => task.id} estimate={66} more={tasks.more}>
                {(task) => <TaskRow task={task} href={address(task)} current={task.id === id} />}
              </VirtualList>
            )}
          </Async>
        </div>
        <div class="inbox-task">
          {id ? (
            <>
              <Button variant="ghost" class="inbox-back" icon={ArrowLeft} href={address()}>
                {common.back}
              </Button>
              <OpenedTask key={id} id={id} onDone={openNext} />
            </>
          ) : (
            !!tasks.data?.length && <Empty icon={ListChecks} title={m.pick} hint={m.pickHint} />
          )}
        </div>
      </div>
    </Page>
  );
}

function TaskRow({ task, href, current }: { task: Task; href: string; current: boolean }) {
  const { workspaces } = useSession();
  const workspace = workspaces.length > 1 && workspaces.find(({ key }) => key === task.workspace)?.name;
  return (
    <Link className="task-row" href={href} aria-current={current ? "page" : undefined}>
      <PriorityIcon priority={task.ticket.priority} />
      <span class="row">
        <strong class="truncate grow">{task.name}</strong>
        <Due at={task.due} />
      </span>
      <span class="row">
        <span class="truncate grow muted">
          {workspace} #{task.ticket.number} · {task.ticket.title}
        </span>
        {task.assignee && <Avatar name={task.assignee} />}
      </span>
    </Link>
  );
}

function OpenedTask({ id, onDone }: { id: number; onDone: () => void }) {
  const result = useGet("/inbox/{id}", { path: { id } });
  if (result.error instanceof ApiError && result.error.status === 404) return <Empty icon={CheckCheck} title={m.gone} hint={m.goneHint} />;
  return (
    <Async result={result}>
      {(task) => (
        <div class="stack">
          <header class="row spread">
            <h2 class="headline">{task.ticket.title}</h2>
            <Button icon={ArrowUpRight} href={ticketAddress(task.workspace, task.ticket.number)}>
              {m.ticket} #{task.ticket.number}
            </Button>
          </header>
          <Context task={task} />
          <TaskWork task={task} onDone={onDone} />
        </div>
      )}
    </Async>
  );
}

/** What the ticket says, for whoever works its task. */
function Context({ task: { workspace: key, ticket: brief } }: { task: Task }) {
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
