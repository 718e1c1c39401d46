import "./lists.css";
import { ArrowDownUp, Download } from "lucide-preact";
import { Link, useSearch } from "wouter-preact";
import { api } from "../api/client";
import { useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Async, Avatar, Button, Menu, MenuItem, Page, Segmented, Time, useFilters } from "../kit";
import { useListKeys, VirtualList } from "../kit/VirtualList";
import { FilterBar, NewTicketButton, NoTickets, useTicketFilters } from "./Filters";
import { m } from "./messages";
import { Due, IncidentBadge, lastList, PriorityIcon, Status, type Ticket, ticketAddress } from "./parts";

type Sort = keyof typeof m.sorts;

export default function TicketList() {
  const { key, base } = useWorkspace();
  const filters = useTicketFilters();
  const [view, setView] = useFilters({ state: "open" as keyof typeof m.states, sort: "-created" as Sort });
  const query = { ...filters.query, sort: view.sort, state: view.state === "all" ? undefined : view.state };
  const tickets = useList("/workspaces/{key}/tickets", { path: { key }, query: { ...query, limit: 100 } });
  const search = useSearch();
  const place = `${base}/tickets${search && `?${search}`}`;
  lastList.set(key, place);
  useListKeys();

  const actions = (
    <>
      <Menu trigger={{ variant: "ghost", icon: ArrowDownUp, label: m.sort }}>
        {Object.entries(m.sorts).map(([sort, name]) => (
          <MenuItem key={sort} checked={sort === view.sort} onSelect={() => setView({ sort: sort as Sort })}>
            {name}
          </MenuItem>
        ))}
      </Menu>
      <Button
        variant="ghost"
        class="optional"
        icon={Download}
        label={m.exportCSV}
        download
        href={api.url("/workspaces/{key}/tickets.csv", { path: { key }, query })}
      />
      <NewTicketButton />
    </>
  );
  const toolbar = (
    <>
      <Segmented label={m.state} value={view.state} options={m.states} onChange={(state) => setView({ state })} />
      <FilterBar filters={filters} withStatus />
    </>
  );
  const count = tickets.data?.length ? (
    <span class="number">
      {tickets.data.length}
      {tickets.more && "+"}
    </span>
  ) : undefined;
  return (
    <Page title={m.tickets} badge={count} actions={actions} toolbar={toolbar} layout="fill">
      <Async result={tickets} empty={<NoTickets filters={filters} />}>
        {(items) => (
          <VirtualList
            key={place}
            place={place}
            label={m.tickets}
            items={items}
            itemKey={(ticket) => ticket.id}
            estimate={44}
            more={tickets.more}
          >
            {(ticket) => <TicketRow ticket={ticket} />}
          </VirtualList>
        )}
      </Async>
    </Page>
  );
}

function TicketRow({ ticket }: { ticket: Ticket }) {
  return (
    <Link className="ticket-row" href={ticketAddress(ticket.workspace, ticket.number)}>
      <PriorityIcon priority={ticket.priority} />
      <span class="number">#{ticket.number}</span>
      <span class="row ticket-row-title">
        <span class="truncate">{ticket.title}</span>
        <IncidentBadge ticket={ticket} />
      </span>
      <Status status={ticket.status} state={ticket.state} />
      <span class="ticket-row-due">
        <Due at={ticket.due} open={ticket.state === "open"} />
      </span>
      <span class="ticket-row-assignee">
        {ticket.assignee ? <Avatar name={ticket.assignee} /> : <span class="avatar nobody" title={m.unassigned} />}
      </span>
      <span class="hint optional">
        <Time at={ticket.created} />
      </span>
    </Link>
  );
}
