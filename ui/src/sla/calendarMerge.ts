import type { Schemas } from "../api/client";

type Calendar = Schemas["NamedCalendar"];

/** A calendar by the parts that people change one at a time: its zone, each weekday and each date. */
function parts({ zone, hours, days = {}, names = {} }: Calendar) {
  const text = (ranges?: string[] | null) => (ranges ?? []).join(", ");
  return new Map<string, string>([
    ["zone", zone],
    ...Object.entries(hours).flatMap(([day, ranges]): [string, string][] => (text(ranges) ? [[day, text(ranges)]] : [])),
    ...Object.entries(days).map(([date, ranges]): [string, string] => [date, `${text(ranges)}\n${names[date] ?? ""}`]),
  ]);
}

/** Applies what I have changed since base to the calendar as it is stored, and names the parts that both have changed. */
export function mergeCalendars(base: Calendar, mine: Calendar, stored: Calendar) {
  const [was, own, theirs] = [parts(base), parts(mine), parts(stored)];
  const changed = [...new Set([...was.keys(), ...own.keys()])].filter((part) => own.get(part) !== was.get(part));
  const pick = <T>(my: Record<string, T> = {}, their: Record<string, T> = {}) =>
    Object.fromEntries([
      ...Object.entries(their).filter(([part]) => !changed.includes(part)),
      ...Object.entries(my).filter(([part]) => changed.includes(part)),
    ]);
  return {
    merged: {
      revision: stored.revision,
      zone: changed.includes("zone") ? mine.zone : stored.zone,
      hours: pick(mine.hours, stored.hours),
      days: pick(mine.days, stored.days),
      names: pick(mine.names, stored.names),
    },
    clashes: changed
      .filter((part) => theirs.get(part) !== was.get(part) && theirs.get(part) !== own.get(part))
      .map((part) => ({ part, theirs: theirs.get(part)?.replace("\n", " ").trim() })),
  };
}
