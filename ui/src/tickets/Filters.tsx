import { ChevronDown, Plus, SearchX, Ticket } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useGet } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Button, classes, Empty, Menu, MenuItem, SearchBox, useFilters } from "../kit";
import { m } from "./messages";
import { PersonChoices } from "./PersonChoices";
import { type Priority, PriorityIcon, priorities, statusName } from "./parts";
import { useTicketTypes } from "./values";

const none = { search: "", status: "", type: "", priority: "", assignee: "", unassigned: "", requester: "", overdue: "", incident: "" };

/** The filters in the address, and the query of the API that they stand for. */
export function useTicketFilters() {
  const [values, set] = useFilters(none);
  const text = (value: string) => value || undefined;
  const flag = (value: string) => (value ? true : undefined);
  const query = {
    search: text(values.search.trim()),
    status: text(values.status),
    type: text(values.type),
    priority: priorities.filter((priority) => values.priority.split(",").includes(priority)),
    assignee: text(values.assignee),
    unassigned: flag(values.unassigned),
    requester: text(values.requester),
    overdue: flag(values.overdue),
    incident: flag(values.incident),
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

export function FilterBar({ filters: { values, set, query, any, clear }, withStatus }: { filters: TicketFilters; withStatus?: boolean }) {
  const { me } = useSession();
  const { key, can } = useWorkspace();
  const types = useTicketTypes(key).data ?? [];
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
          {withStatus && (
            <Filter name={common.status} chosen={statusName(values.status)}>
              <StatusChoices value={values.status} onSelect={(status) => set({ status })} />
            </Filter>
          )}
          <Filter name={m.priority} chosen={query.priority.map((priority) => m.priorities[priority]).join(", ")}>
            {priorities.map((priority) => (
              <MenuItem key={priority} checked={query.priority.includes(priority)} onSelect={() => set({ priority: toggled(priority) })}>
                <PriorityIcon priority={priority} />
                {m.priorities[priority]}
              </MenuItem>
            ))}
          </Filter>
          <Filter name={m.assignee} chosen={values.unassigned ? m.unassigned : values.assignee}>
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

function StatusChoices({ value, onSelect }: { value: string; onSelect: (status: string) => void }) {
  const { key } = useWorkspace();
  const columns = useGet("/workspaces/{key}/board", { path: { key }, query: { activeSince: recently() } }).data?.items ?? [];
  return (
    <>
      {["", ...columns.map((column) => column.status)].map((status) => (
        <MenuItem key={status} checked={status === value} onSelect={() => onSelect(status)}>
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

export function NoTickets({ filters }: { filters: TicketFilters }) {
  return filters.any ? (
    <Empty icon={SearchX} title={m.noMatches} hint={m.noMatchesHint}>
      <Button onClick={filters.clear}>{m.clear}</Button>
    </Empty>
  ) : (
    <Empty icon={Ticket} title={m.noTickets} hint={m.noTicketsHint}>
      <NewTicketButton />
    </Empty>
  );
}
