import { locale } from ".";
import { relativeFormat } from "./relative";

type Moment = string | number | Date;

const full = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
const day = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" });
const relative = relativeFormat(locale);
const units = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

export const formatNumber = (n: number) => n.toLocaleString(locale);
export const formatTime = (at: Moment) => full.format(new Date(at));
export const formatDay = (at: Moment) => day.format(new Date(at));

const withUnit = (n: number, unit: string) =>
  n.toLocaleString(locale, { style: "unit", unit, unitDisplay: "short", maximumFractionDigits: n < 10 ? 1 : 0 });

export const formatRelative = (at: Moment) => relative(new Date(at), new Date());

export function formatDuration(ms: number): string {
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["millisecond", 1];
  return withUnit(ms / size, unit);
}

export const formatBytes = (n: number) => (n < 1e6 ? withUnit(Math.max(n, 100) / 1e3, "kilobyte") : withUnit(n / 1e6, "megabyte"));

/** Converts a time to the value of a datetime-local input. */
export function toLocalInput(at: Moment | undefined): string {
  if (!at) return "";
  const date = new Date(at);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
