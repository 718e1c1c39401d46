import { ChevronDown, Plus, SearchX, Ticket, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useSearch } from "wouter-preact";
import { useGet } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { w } from "../everyday/messages";
import { common } from "../i18n/common";
import { formatDay } from "../i18n/format";
import { Button, classes, Empty, Menu, MenuItem, Notice, SearchBox, useDisplayName, useFilters } from "../kit";
import { describeFigure, figureQuery, noFigure } from "../reports/figures";
import { lists } from "./listMessages";
import { m } from "./messages";
import { PersonChoices } from "./PersonChoices";
import { type Priority, PriorityIcon, priorities, statusName } from "./parts";
import { useTicketTypes } from "./values";

const none = {
  search: "",
  status: "",
  type: "",
  tag: "",
  priority: "",
  assignee: "",
  unassigned: "",
  requester: "",
  overdue: "",
  incident: "",
  outcome: "",
  closedAfter: "",
  ...noFigure,
};

const outcomes = Object.keys(lists.outcomes) as (keyof typeof lists.outcomes)[];

/** The filters in the address, and the query of the API that they stand for. */
export function useTicketFilters() {
  const [values, set] = useFilters(none);
  const text = (value: string) => value || undefined;
  const flag = (value: string) => (value ? true : undefined);
  const query = {
    ...figureQuery(values),
    search: text(values.search.trim()),
    status: text(values.status),
    type: text(values.type),
    tag: values.tag ? [values.tag] : undefined,
    priority: priorities.filter((priority) => values.priority.split(",").includes(priority)),
    assignee: text(values.assignee),
    unassigned: flag(values.unassigned),
    requester: text(values.requester),
    overdue: flag(values.overdue),
    incident: flag(values.incident),
    outcome: outcomes.find((outcome) => outcome === values.outcome),
    closedAfter: Number.isNaN(Date.parse(values.closedAfter)) ? undefined : new Date(values.closedAfter).toISOString(),
  };
  return { values, set, query, any: Object.values(values).some(Boolean), clear: () => set(none) };
}

export type TicketFilters = ReturnType<typeof useTicketFilters>;

function Filter({ name, chosen, children }: { name: string; chosen?: string; children: ComponentChildren }) {
  const label = (
    <>
      <span class="truncate">{chosen ? `${name}: ${chosen}` : name}</span>
      <ChevronDown />
    </>
  );
  return <Menu trigger={{ variant: "ghost", class: classes("filter", chosen && "chosen"), children: label }}>{children}</Menu>;
}

interface BarProps {
  filters: TicketFilters;
  /** Adds the filters by status and outcome, and hears whether the tickets that they choose are closed. */
  onChoose?: (closed: boolean) => void;
}

export function FilterBar({ filters: { values, set, query, any, clear }, onChoose }: BarProps) {
  const assignee = useDisplayName(values.assignee);
  const { me } = useSession();
  const { key, can } = useWorkspace();
  const types = useTicketTypes(key).data ?? [];
  const tags = useGet("/workspaces/{key}/tags", { path: { key } }, { enabled: can("work") || can("inspect") }).data?.items ?? [];
  const toggled = (priority: Priority) => priorities.filter((other) => query.priority.includes(other) !== (other === priority)).join(",");
  const switches = [
    [m.overdue, "overdue", "1"],
    [m.withIncident, "incident", "1"],
    [m.requestedByMe, "requester", me.name],
  ] as const;
  return (
    <>
      <SearchBox label={m.search} value={values.search} onChange={(search) => set({ search })} />
      {(can("work") || can("inspect")) && (
        <div class="filters">
          {(values.figure || values.step) && (
            <Button variant="ghost" class="filter chosen" icon={X} onClick={() => set(noFigure)}>
              {describeFigure(values)}
            </Button>
          )}
          {query.closedAfter && (
            <Button variant="ghost" class="filter chosen" icon={X} onClick={() => set({ closedAfter: "" })}>
              {lists.closedSince(formatDay(query.closedAfter))}
            </Button>
          )}
          {onChoose && (
            <>
              <Filter name={common.status} chosen={statusName(values.status)}>
                <StatusChoices
                  value={values.status}
                  onSelect={(status, closed) => {
                    set({ status });
                    if (status) onChoose(closed);
                  }}
                />
              </Filter>
              <Filter name={lists.outcome} chosen={query.outcome && lists.outcomes[query.outcome]}>
                {outcomes.map((outcome) => (
                  <MenuItem
                    key={outcome}
                    checked={outcome === query.outcome}
                    onSelect={() => {
                      set({ outcome: outcome === query.outcome ? "" : outcome });
                      onChoose(true);
                    }}
                  >
                    {lists.outcomes[outcome]}
                  </MenuItem>
                ))}
              </Filter>
            </>
          )}
          <Filter name={m.priority} chosen={query.priority.map((priority) => m.priorities[priority]).join(", ")}>
            {priorities.map((priority) => (
              <MenuItem key={priority} checked={query.priority.includes(priority)} onSelect={() => set({ priority: toggled(priority) })}>
                <PriorityIcon priority={priority} />
                {m.priorities[priority]}
              </MenuItem>
            ))}
          </Filter>
          <Filter name={m.assignee} chosen={values.unassigned ? m.unassigned : assignee}>
            <PersonChoices
              workspace={key}
              value={values.unassigned ? "" : query.assignee}
              onSelect={(assignee) => set({ assignee, unassigned: assignee ? "" : "1" })}
            />
          </Filter>
          {types.length > 0 && (
            <Filter name={common.type} chosen={types.find((type) => type.key === values.type)?.name}>
              {types.map((type) => (
                <MenuItem
                  key={type.key}
                  checked={type.key === values.type}
                  onSelect={() => set({ type: type.key === values.type ? "" : type.key })}
                >
                  {type.name}
                </MenuItem>
              ))}
            </Filter>
          )}
          {tags.length > 0 && (
            <Filter name={w.tag} chosen={values.tag}>
              {tags.map(({ tag }) => (
                <MenuItem key={tag} checked={tag === values.tag} onSelect={() => set({ tag: tag === values.tag ? "" : tag })}>
                  {tag}
                </MenuItem>
              ))}
            </Filter>
          )}
          <Filter
            name={m.more}
            chosen={switches
              .filter(([, name]) => values[name])
              .map(([text]) => text)
              .join(", ")}
          >
            {switches.map(([text, name, on]) => (
              <MenuItem key={name} checked={!!values[name]} onSelect={() => set({ [name]: values[name] ? "" : on })}>
                {text}
              </MenuItem>
            ))}
          </Filter>
          {any && (
            <Button variant="ghost" onClick={clear}>
              {m.clear}
            </Button>
          )}
        </div>
      )}
    </>
  );
}

/** The start of the days whose closed tickets are on the board. It changes once a day. */
export const recently = () => new Date(new Date().setHours(-7 * 24, 0, 0, 0)).toISOString();

function StatusChoices({ value, onSelect }: { value: string; onSelect: (status: string, closed: boolean) => void }) {
  const { key } = useWorkspace();
  const statuses = useGet("/workspaces/{key}/statuses", { path: { key } }).data?.items ?? [];
  return (
    <>
      {[{ status: "", closed: false }, ...statuses].map(({ status, closed }) => (
        <MenuItem key={status} checked={status === value} onSelect={() => onSelect(status, closed)}>
          {statusName(status) || m.any}
        </MenuItem>
      ))}
    </>
  );
}

export function NewTicketButton() {
  return (
    <Button variant="primary" icon={Plus} href={`${useWorkspace().base}/tickets/new`}>
      {m.newTicket}
    </Button>
  );
}

/** Counts the tickets that a query lists. It is undefined until that is known. */
export function useTicketCount(query: TicketFilters["query"] & { state?: "open" | "closed" }, enabled = true) {
  const { key } = useWorkspace();
  const page = useGet("/workspaces/{key}/tickets", { path: { key }, query: { ...query, limit: 1, count: true } }, { enabled });
  return enabled ? page.data?.total : 0;
}

/** The tickets that match the filters, but that a view leaves out. */
export interface Hidden {
  view: keyof typeof lists.none;
  count: number | undefined;
}

function ShowAll() {
  const search = new URLSearchParams(useSearch());
  search.set("state", "all");
  return <Button href={`${useWorkspace().base}/tickets?${search}`}>{lists.showAll}</Button>;
}

export function HiddenMatches({ hidden: { view, count } }: { hidden: Hidden }) {
  if (!count) return null;
  return (
    <div class="hidden-matches">
      <Notice action={<ShowAll />}>{lists.others[view](count)}</Notice>
    </div>
  );
}

export function NoTickets({ filters, hidden: { view, count } }: { filters: TicketFilters; hidden: Hidden }) {
  if (!filters.any) {
    return (
      <Empty icon={Ticket} title={m.noTickets} hint={m.noTicketsHint}>
        <NewTicketButton />
      </Empty>
    );
  }
  const clear = <Button onClick={filters.clear}>{m.clear}</Button>;
  if (count === 0) {
    return (
      <Empty icon={SearchX} title={m.noMatches} hint={m.noMatchesHint}>
        {clear}
      </Empty>
    );
  }
  return (
    <Empty icon={SearchX} title={lists.none[view]} hint={count ? lists.others[view](count) : undefined}>
      <ShowAll />
      {clear}
    </Empty>
  );
}
