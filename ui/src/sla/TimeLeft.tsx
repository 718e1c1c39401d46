import { Pause } from "lucide-preact";
import type { Schemas } from "../api/client";
import { Due } from "../tickets/parts";
import { formatWork, m } from "./messages";

type Ticket = Schemas["Ticket"];

/** The earlier of an open ticket's due time and that of its service level. */
export function deadlineOf({ state, due, sla }: Ticket): string | undefined {
  if (state !== "open") return undefined;
  return due && (!sla?.due || Date.parse(due) < Date.parse(sla.due)) ? due : sla?.due;
}

/** How long a ticket has left, or that its clocks rest. */
export function TimeLeft({ ticket }: { ticket: Ticket }) {
  const { sla } = ticket;
  const deadline = deadlineOf(ticket);
  if (!deadline && sla?.paused) {
    const left = sla.leftSeconds ?? 0;
    return (
      <span class={left < 0 ? "due text-danger" : "due"} title={`${m.pausedHint}: ${left < 0 ? m.overdue : m.left(formatWork(left))}`}>
        <Pause />
        {m.states.paused}
      </span>
    );
  }
  const own = deadline === sla?.due ? sla : undefined;
  return <Due at={deadline} warnAt={own?.warnAt} label={own?.target && m.targets[own.target]} />;
}
