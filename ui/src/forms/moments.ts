/** The texts of a date input and a time input. */
export interface Moment {
  date: string;
  time: string;
}

export type Subtype = "date" | "time" | "datetime";

const pad = (n: number, length = 2) => String(n).padStart(length, "0");
const localDate = (at: Date) => `${pad(at.getFullYear(), 4)}-${pad(at.getMonth() + 1)}-${pad(at.getDate())}`;
const localTime = (at: Date) => `${pad(at.getHours())}:${pad(at.getMinutes())}`;

export const today = () => localDate(new Date());

/** Reports whether a value is a time with its zone. */
export const hasZone = (value: unknown) => typeof value === "string" && /:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)/.test(value);

/** Shows an ISO 8601 value in the browser's zone. What is no such value shows as nothing. */
export function toMoment(subtype: Subtype, value: unknown): Moment {
  const text = typeof value === "string" ? value.replace(/(\[.*\]|@.*)$/, "") : "";
  // A day that is kept as an instant is its midnight in UTC, and is that day everywhere.
  const day = /^(\d{4}-\d\d-\d\d)(T00:00(:00(\.0+)?)?Z)?$/.exec(text);
  if (day?.[1] && (subtype === "date" || !day[2])) return { date: day[1], time: subtype === "date" ? "" : "00:00" };
  const at = new Date(/^\d\d:/.test(text) ? `${today()}T${text}` : /^\d{4}-\d\d-\d\dT/.test(text) ? text : Number.NaN);
  if (Number.isNaN(at.getTime())) return { date: "", time: "" };
  return { date: subtype === "time" ? "" : localDate(at), time: subtype === "date" ? "" : localTime(at) };
}

/** Writes a moment in one of form-js's formats. One that lacks a part is null. */
export function fromMoment(subtype: Subtype, { date, time }: Moment, format?: string): string | null {
  if (subtype === "date") return date || null;
  const day = subtype === "time" ? today() : date;
  const at = new Date(`${day}T${time}`);
  if (!day || !time || Number.isNaN(at.getTime())) return null;
  const east = -at.getTimezoneOffset();
  const offset = `${east < 0 ? "-" : "+"}${pad(Math.floor(Math.abs(east) / 60))}:${pad(Math.abs(east) % 60)}`;
  const text =
    format === "utc_normalized"
      ? `${at.toISOString().slice(0, 16)}Z`
      : `${localDate(at)}T${localTime(at)}${format === "utc_offset" ? offset : ""}`;
  return subtype === "time" ? text.slice(11) : format?.startsWith("utc_") ? text : `${date}T${time}`;
}
