import "./parts.css";
import {
  ChevronDown,
  ChevronsUp,
  ChevronUp,
  CircleCheck,
  CircleDot,
  CircleSlash,
  CircleX,
  Clock,
  Equal,
  TriangleAlert,
} from "lucide-preact";
import type { Schemas } from "../api/client";
import { baseOf } from "../app/session";
import { Badge, classes, hueOf, Time } from "../kit";
import { m } from "./messages";

export type Ticket = Schemas["Ticket"];
export type Priority = Ticket["priority"];

export const priorities = Object.keys(m.priorities) as Priority[];

/** The path parameters of a ticket's routes. */
export const pathOf = (ticket: Pick<Ticket, "workspace" | "id">) => ({ key: ticket.workspace, id: ticket.id });

export const ticketAddress = (workspace: string, number: number | string) => `${baseOf(workspace)}/tickets/${number}`;

/** The address of the list that was seen last in each workspace, with its filters. */
export const lastList = new Map<string, string>();

/** Translates the statuses that the desk itself sets. */
export const statusName = (status: string) => (Object.hasOwn(m.statuses, status) ? m.statuses[status] : status);

const stateIcons = { open: CircleDot, resolved: CircleCheck, refused: CircleX, cancelled: CircleSlash };

export function Status({ status, state = "open", refused }: { status: string; state?: Ticket["state"]; refused?: boolean }) {
  const look = refused ? "refused" : state;
  const Icon = stateIcons[look];
  // Red and green are kept for incidents and resolved tickets.
  return (
    <span class={`status ${look}`} style={{ "--hue": 190 + (hueOf(status) % 150) }} title={statusName(status)}>
      <Icon />
      <span class="truncate">{statusName(status)}</span>
    </span>
  );
}

const priorityIcons = { urgent: ChevronsUp, high: ChevronUp, normal: Equal, low: ChevronDown };

export function PriorityIcon({ priority }: { priority: Priority }) {
  const Icon = priorityIcons[priority];
  const name = `${m.priority}: ${m.priorities[priority]}`;
  return (
    <span class={`priority ${priority}`} role="img" aria-label={name} title={name}>
      <Icon />
    </span>
  );
}

export function Due({ at, warnAt, label = m.due }: { at?: string; warnAt?: string; label?: string }) {
  if (!at) return null;
  const passed = (time = "") => Date.parse(time) < Date.now();
  return (
    <span class={classes("due", passed(at) ? "text-danger" : passed(warnAt) && "text-warning")} title={label}>
      <Clock />
      <span class="sr-only">{label}</span>
      <Time at={at} />
    </span>
  );
}

export function IncidentBadge({ ticket }: { ticket: Ticket }) {
  if (!ticket.incident) return null;
  return (
    <Badge tone="danger" icon={TriangleAlert}>
      {m.incident}
    </Badge>
  );
}
