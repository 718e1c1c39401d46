import "./lists.css";
import { ArrowDownUp, Download, ListChecks } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation, useSearch } from "wouter-preact";
import { api } from "../api/client";
import { useList } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { BulkBar } from "../everyday/Bulk";
import { w } from "../everyday/messages";
import { SavedMenu } from "../everyday/Saved";
import { formatNumber } from "../i18n/format";
import { Async, Avatar, Button, Checkbox, Menu, MenuItem, Page, Segmented, Time, useFilters } from "../kit";
import { useListKeys, VirtualList } from "../kit/VirtualList";
import { TimeLeft } from "../sla/TimeLeft";
import { FilterBar, type Hidden, HiddenMatches, NewTicketButton, NoTickets, useTicketCount, useTicketFilters } from "./Filters";
import { m } from "./messages";
import { IncidentBadge, lastList, PriorityIcon, Status, type Ticket, ticketAddress } from "./parts";

type Sort = keyof typeof m.sorts;

export default function TicketList() {
  const { key, base, can } = useWorkspace();
  const filters = useTicketFilters();
  const [view, setView] = useFilters({ state: "open" as keyof typeof m.states, sort: "-created" as Sort });
  const query = { ...filters.query, sort: view.sort, state: view.state === "all" ? undefined : view.state };
  const tickets = useList("/workspaces/{key}/tickets", { path: { key }, query: { ...query, limit: 100 } });
  const total = useTicketCount({ ...filters.query, state: query.state }, !!tickets.more);
  const seeksOthers = !!query.state && (!!query.search || (filters.any && tickets.data?.length === 0));
  const hidden: Hidden = {
    view: query.state ?? "open",
    count: useTicketCount({ ...filters.query, state: query.state === "open" ? "closed" : "open" }, seeksOthers),
  };
  const search = useSearch();
  const place = `${base}/tickets${search && `?${search}`}`;
  lastList.set(key, place);
  useListKeys();
  const [, navigate] = useLocation();
  const [chosen, setChosen] = useState<number[]>();
  const listed = tickets.data?.map(({ number }) => number) ?? [];
  const selected = listed.filter((number) => chosen?.includes(number));
  const select = (number: number, on: boolean) => setChosen(on ? [...selected, number] : selected.filter((other) => other !== number));

  function chooseState(state: typeof view.state) {
    if (state === "open") filters.set({ outcome: "", closedAfter: "" });
    setView({ state });
  }
  const actions = (
    <>
      {(can("work") || can("inspect")) && (
        <SavedMenu kind="views" workspace={key} current={search} onUse={(saved) => navigate(`${base}/tickets?${saved}`)} />
      )}
      {can("work") && (
        <Button
          variant="ghost"
          icon={ListChecks}
          label={w.select}
          aria-pressed={!!chosen}
          onClick={() => setChosen(chosen ? undefined : [])}
        />
      )}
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
      <Segmented label={m.state} value={view.state} options={m.states} onChange={chooseState} />
      <FilterBar filters={filters} onChoose={(closed) => view.state === (closed ? "open" : "closed") && setView({ state: "all" })} />
    </>
  );
  const count = tickets.data?.length ? (
    <span class="number">
      {formatNumber(total || tickets.data.length)}
      {tickets.more && !total && "+"}
    </span>
  ) : undefined;
  return (
    <Page title={m.tickets} badge={count} actions={actions} toolbar={toolbar} layout="fill">
      {chosen && <BulkBar listed={listed} selected={selected} onSelect={setChosen} />}
      {!!tickets.data?.length && <HiddenMatches hidden={hidden} />}
      <Async result={tickets} empty={<NoTickets filters={filters} hidden={hidden} />}>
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
            {(ticket) =>
              chosen ? (
                <div class="selectable">
                  <Checkbox
                    bare
                    label={w.selectOne(ticket.number)}
                    checked={selected.includes(ticket.number)}
                    onChange={(on) => select(ticket.number, on)}
                  />
                  <TicketRow ticket={ticket} />
                </div>
              ) : (
                <TicketRow ticket={ticket} />
              )
            }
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
      <Status status={ticket.status} state={ticket.state} refused={ticket.refused} />
      <span class="ticket-row-due">
        <TimeLeft ticket={ticket} />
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
