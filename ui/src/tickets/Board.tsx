import "./lists.css";
import { Link } from "wouter-preact";
import type { Schemas } from "../api/client";
import { useGet, useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { formatNumber } from "../i18n/format";
import { Async, Avatar, Page } from "../kit";
import { useListKeys, VirtualList } from "../kit/VirtualList";
import { TimeLeft } from "../sla/TimeLeft";
import {
  FilterBar,
  type Hidden,
  HiddenMatches,
  NewTicketButton,
  NoTickets,
  recently,
  type TicketFilters,
  useTicketCount,
  useTicketFilters,
} from "./Filters";
import { m } from "./messages";
import { IncidentBadge, PriorityIcon, Status, type Ticket, ticketAddress } from "./parts";

export default function Board() {
  const { key } = useWorkspace();
  const filters = useTicketFilters();
  const query = { ...filters.query, activeSince: recently() };
  const board = useGet("/workspaces/{key}/board", { path: { key }, query }, { keep: true });
  const shown = board.data?.items.reduce((sum, column) => sum + column.count, 0);
  const all = useTicketCount(filters.query, !!query.search || (filters.any && shown === 0));
  const hidden: Hidden = { view: "board", count: all && Math.max(0, all - (shown ?? all)) };
  useListKeys();
  return (
    <Page
      title={m.board}
      badge={<span class="hint optional">{m.boardHint}</span>}
      actions={<NewTicketButton />}
      toolbar={<FilterBar filters={filters} />}
      layout="fill"
    >
      {!!shown && <HiddenMatches hidden={hidden} />}
      <Async result={board}>
        {({ items }) =>
          items.length === 0 ? (
            <NoTickets filters={filters} hidden={hidden} />
          ) : (
            <div class="board">
              {items.map((column) => (
                <Column key={column.status} column={column} query={query} />
              ))}
            </div>
          )
        }
      </Async>
    </Page>
  );
}

function Column({ column: { status, count, closed }, query }: { column: Schemas["BoardColumn"]; query: TicketFilters["query"] }) {
  const { key } = useWorkspace();
  const tickets = useList("/workspaces/{key}/tickets", {
    path: { key },
    query: { ...query, status, sort: closed ? "-updated" : "-priority", limit: 30 },
  });
  return (
    <section class="board-column">
      <h2 class="row">
        <Status status={status} state={closed ? tickets.data?.[0]?.state : "open"} refused={closed && tickets.data?.[0]?.refused} />
        <span class="number">{formatNumber(count)}</span>
      </h2>
      <Async result={tickets}>
        {(items) => (
          <VirtualList label={status} items={items} itemKey={(ticket) => ticket.id} estimate={96} more={tickets.more}>
            {(ticket) => <TicketCard ticket={ticket} />}
          </VirtualList>
        )}
      </Async>
    </section>
  );
}

function TicketCard({ ticket }: { ticket: Ticket }) {
  return (
    <Link className="ticket-card" href={ticketAddress(ticket.workspace, ticket.number)}>
      <span class="ticket-card-title">{ticket.title}</span>
      <IncidentBadge ticket={ticket} />
      <span class="row">
        <PriorityIcon priority={ticket.priority} />
        <span class="number">#{ticket.number}</span>
        <span class="grow row">
          <TimeLeft ticket={ticket} />
        </span>
        {ticket.assignee && <Avatar name={ticket.assignee} />}
      </span>
    </Link>
  );
}
