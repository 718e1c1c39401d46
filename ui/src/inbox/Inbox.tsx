import "./inbox.css";
import { ArrowDownUp, ArrowLeft, CheckCheck, ListChecks } from "lucide-preact";
import { Link, Redirect, useLocation, useParams, useSearch } from "wouter-preact";
import { type List, useList } from "../api/hooks";
import { useSession } from "../app/session";
import { common } from "../i18n/common";
import { Async, Avatar, Badge, Button, classes, Empty, Menu, MenuItem, More, Page, Segmented, Tabs, useFilters } from "../kit";
import { useListKeys, VirtualList } from "../kit/VirtualList";
import { deadlineOf } from "../sla/TimeLeft";
import { Due, PriorityIcon, priorities, type Ticket, ticketAddress } from "../tickets/parts";
import { m } from "./messages";
import { OpenedEngineTask, OpenedTicketTask } from "./Opened";
import { engineTask, hasTicket, type Task, ticketTask } from "./task";

type Scope = keyof typeof m.scopes;

type Row = Pick<Task, "address" | "name" | "subject" | "tenant" | "assignee" | "priority" | "due" | "suspended">;

/** The row of a ticket that needs the user, although it has no task for them. */
const ticketRow = (ticket: Ticket): Row => ({
  ...ticket,
  address: ticketAddress(ticket.workspace, ticket.number),
  name: ticket.replied ? m.requesterReplied : m.assignedToYou,
  subject: `#${ticket.number} · ${ticket.title}`,
  tenant: ticket.workspace,
  due: deadlineOf(ticket),
});

type Sort = keyof typeof m.sorts;

const rank = {
  priority: (row: Row) => priorities.indexOf(row.priority),
  deadline: (row: Row) => (row.due ? Date.parse(row.due) : Number.MAX_SAFE_INTEGER),
};

const sorted = (rows: Row[], sort: Sort) => rows.toSorted((a, b) => rank[sort](a) - rank[sort](b));

function useEngineTasks(scope: Scope, sort: Sort): List<Task> {
  const session = useSession();
  const { name } = session.me;
  const query = {
    assignee: scope === "mine" ? name : undefined,
    assigned: scope === "available" ? false : undefined,
    sort: sort === "deadline" ? "due,-priority" : "-priority,due",
    limit: 100,
  };
  const list = useList("/tasks", { query }, { enabled: session.can("work") });
  const data = list.data?.filter((task) => !hasTicket(task, session) && (scope !== "todo" || !task.assignee || task.assignee === name));
  return { ...list, data: data?.map((task) => engineTask(task, session)) };
}

export default function Inbox({ engine }: { engine?: boolean }) {
  const { workspaces, can } = useSession();
  const id = Number(useParams<{ id?: string }>().id) || undefined;
  const search = useSearch();
  const [here, navigate] = useLocation();
  const [{ scope, ...view }, filter] = useFilters({ scope: "todo" as Scope, sort: "priority" });
  const sort: Sort = view.sort === "deadline" ? "deadline" : "priority";
  const ofTickets = useList("/inbox", { query: { scope, sort, limit: 100 } });
  const others = useEngineTasks(scope, sort);
  const taskless = useList("/inbox/tickets", { query: { scope, sort, limit: 100 } }, { enabled: !engine });
  useListKeys();
  if (!engine && workspaces.length === 0 && can("work")) return <Redirect to="/inbox/engine" replace />;

  const tasks = engine ? others : { ...ofTickets, data: ofTickets.data?.map(ticketTask) };
  const rows: List<Row> = engine
    ? tasks
    : { ...tasks, data: tasks.data && sorted([...(taskless.data ?? []).map(ticketRow), ...tasks.data], sort) };
  const address = (task?: Row) => (task?.address ?? (engine ? "/inbox/engine" : "/inbox")) + (search && `?${search}`);
  function openNext() {
    const items = (tasks.data ?? []).filter((task) => task.workable || task.address === here);
    const at = items.findIndex((task) => task.address === here);
    navigate(address(items[at + 1] ?? items[at - 1]), { replace: true });
  }
  const Opened = engine ? OpenedEngineTask : OpenedTicketTask;
  const both = workspaces.length > 0 && (engine || !!others.data?.length || !!others.more);
  const sources = both && (
    <Tabs
      label={m.source}
      tabs={[
        [m.ofTickets, "/inbox"],
        [m.withoutTicket, "/inbox/engine"],
      ]}
    />
  );
  const actions = (
    <>
      {sources}
      <Menu trigger={{ variant: "ghost", icon: ArrowDownUp, label: m.sort }}>
        {Object.entries(m.sorts).map(([value, name]) => (
          <MenuItem key={value} checked={value === sort} onSelect={() => filter({ sort: value })}>
            {name}
          </MenuItem>
        ))}
      </Menu>
    </>
  );
  return (
    <Page title={m.inbox} actions={actions} layout="fill">
      <div class={classes("inbox", id && "opened")}>
        <div class="inbox-list">
          <div class="toolbar">
            <Segmented label={m.scope} value={scope} options={m.scopes} onChange={(scope) => filter({ scope })} />
          </div>
          <Async result={rows} empty={<Empty icon={CheckCheck} title={m.empty} hint={m.emptyHint} />}>
            {(items) => (
              <VirtualList
                key={`${engine} ${scope}`}
                label={m.inbox}
                items={items}
                itemKey={(task) => task.address}
                estimate={66}
                more={engine ? undefined : (taskless.more ?? tasks.more)}
              >
                {(task) => <TaskRow task={task} href={address(task)} current={task.address === here} />}
              </VirtualList>
            )}
          </Async>
          {/* Its pages can hold only tickets' tasks, so scrolling must not fetch them all. */}
          {engine && <More list={others} />}
        </div>
        <div class="inbox-task">
          {id ? (
            <>
              <Button variant="ghost" class="inbox-back" icon={ArrowLeft} href={address()}>
                {common.back}
              </Button>
              <Opened key={id} id={id} onDone={openNext} />
            </>
          ) : (
            !!tasks.data?.length && <Empty icon={ListChecks} title={m.pick} hint={m.pickHint} />
          )}
        </div>
      </div>
    </Page>
  );
}

function TaskRow({ task, href, current }: { task: Row; href: string; current: boolean }) {
  const { workspaces } = useSession();
  const workspace = workspaces.length > 1 && workspaces.find(({ key }) => key === task.tenant)?.name;
  return (
    <Link className="task-row" href={href} aria-current={current ? "page" : undefined}>
      <PriorityIcon priority={task.priority} />
      <span class="row">
        <strong class="truncate grow">{task.name}</strong>
        {task.suspended ? <Badge tone="warning">{m.suspended}</Badge> : <Due at={task.due} />}
      </span>
      <span class="row">
        <span class="truncate grow muted">
          {workspace} {task.subject}
        </span>
        {task.assignee && <Avatar name={task.assignee} />}
      </span>
    </Link>
  );
}
