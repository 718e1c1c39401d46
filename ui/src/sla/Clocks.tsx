import "./sla.css";
import { Info } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../api/client";
import { useGet } from "../api/hooks";
import { locale } from "../i18n";
import { formatTime } from "../i18n/format";
import { Badge, Button, Dialog, Facts, Table, type Tone } from "../kit";
import { pathOf, type Ticket } from "../tickets/parts";
import { formatDate, formatWork, m, spellDuration, targets } from "./messages";

type Clock = Schemas["ClockAccount"];

const passed = (at?: string) => !!at && Date.parse(at) <= Date.now();

function toneOf({ state, due, warnAt }: Clock): Tone {
  if (passed(due)) return "danger";
  if (state === "running") return passed(warnAt) ? "warning" : "accent";
  return state === "met" ? "success" : "neutral";
}

const State = ({ clock }: { clock: Clock }) => (
  <Badge tone={toneOf(clock)}>{!clock.stop && passed(clock.due) ? m.overdue : m.states[clock.state]}</Badge>
);

/** How each of a ticket's targets stands. Only staff get a ticket's service level, so only they see this. */
export function Clocks({ ticket }: { ticket: Ticket }) {
  const clocks = useGet("/workspaces/{key}/tickets/{id}/clocks", { path: pathOf(ticket) }, { enabled: !!ticket.sla }).data?.items;
  const [explaining, setExplaining] = useState(false);
  if (!ticket.sla || !clocks?.length) return null;
  const latest = targets.flatMap((target) => clocks.findLast((clock) => clock.target === target) ?? []);
  function detail({ state, due, allowedSeconds, usedSeconds }: Clock) {
    if (due && state !== "missed") return formatTime(due);
    return state === "paused" ? m.left(formatWork(allowedSeconds - usedSeconds)) : formatWork(usedSeconds);
  }
  return (
    <section>
      <h3 class="side-title">
        {m.sla}
        <Button variant="ghost" small icon={Info} label={m.explain} onClick={() => setExplaining(true)} />
      </h3>
      {latest.map((clock) => (
        <div key={clock.target} class="clock">
          <span>{m.targets[clock.target]}</span>
          <State clock={clock} />
          <span class="hint">{detail(clock)}</span>
        </div>
      ))}
      {explaining && (
        <Dialog title={m.explain} wide onClose={() => setExplaining(false)}>
          <div class="dialog-body stack">
            {clocks.map((clock) => (
              <Account key={clock.target + clock.start} clock={clock} />
            ))}
          </div>
        </Dialog>
      )}
    </section>
  );
}

/** A formatter in a zone. A browser that does not know the zone shows UTC, and says so. */
function formatIn(timeZone: string, options: Intl.DateTimeFormatOptions) {
  try {
    return new Intl.DateTimeFormat(locale, { ...options, timeZone });
  } catch {
    return new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
  }
}

function Account({ clock }: { clock: Clock }) {
  const [full, hour] = [formatIn(clock.zone, { dateStyle: "medium", timeStyle: "short" }), formatIn(clock.zone, { timeStyle: "short" })];
  const moment = (at?: string) => at && full.format(new Date(at));
  const spans = (intervals: Schemas["Interval"][], format = full) =>
    intervals.length > 0 &&
    intervals.map(({ from, to }) => (
      <p key={from}>{to ? `${format.format(new Date(from))} – ${format.format(new Date(to))}` : m.since(format.format(new Date(from)))}</p>
    ));
  return (
    <details class="clock-account" open={!clock.stop}>
      <summary>
        <strong>{m.targets[clock.target]}</strong> <State clock={clock} />
      </summary>
      <div class="stack">
        <Facts
          facts={[
            [m.policy, clock.policy],
            [m.calendar, clock.calendar || m.always],
            [m.allowed, spellDuration(Math.round(clock.allowedSeconds))],
            [m.used, formatWork(clock.usedSeconds)],
            [m.started, moment(clock.start)],
            [m.waited, spans(clock.waits)],
            [m.wasClosed, spans(clock.closures)],
            [m.warning, !clock.stop && clock.warnAt !== clock.due && moment(clock.warnAt)],
            [m.due, moment(clock.due)],
            [m.stopped, moment(clock.stop)],
          ]}
        />
        <Table
          label={m.counted}
          rows={clock.days}
          rowKey={(day) => day.date}
          columns={[
            { title: m.day, cell: (day) => [formatDate(day.date), day.name && <span class="hint">{day.name}</span>] },
            { title: m.counted, cell: (day) => spans(day.counted, hour) || <span class="muted">{day.working ? "—" : m.dayOff}</span> },
            { title: m.time, align: "end", cell: (day) => (day.seconds ? formatWork(day.seconds) : "") },
          ]}
        />
        <p class="hint">{m.inZone(full.resolvedOptions().timeZone)}</p>
      </div>
    </details>
  );
}
