import { useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { clashes, type Edits, noEdits, rebased, withEdit } from "./edits";
import { m } from "./messages";

export const isConflict = (error: unknown) => error instanceof ApiError && error.status === 409;

const shown = (value: unknown) => (typeof value === "boolean" ? (value ? m.on : m.off) : value ? m.quoted(String(value)) : m.blank);

/**
 * The state of a form over a stored record. Untouched members follow the record, and only touched ones are sent.
 * If someone else has changed one of those, save says so and keeps the input, and a second save replaces their value.
 */
export function useEdits<T extends object>(record: T, labels: Record<keyof T, string>) {
  const [edits, setEdits] = useState<Edits<T>>(noEdits);
  const values = { ...record, ...edits.to };
  const change =
    <K extends keyof T>(name: K) =>
    (value: T[K]) =>
      setEdits((old) => withEdit(old, record, name, value));
  async function save(send: (body: Partial<T> & { was: Partial<T> }) => Promise<unknown>, read: () => Promise<T>) {
    try {
      await send({ ...edits.to, was: edits.was });
    } catch (error) {
      const stored = isConflict(error) ? await read() : undefined;
      const theirs = stored ? clashes(edits, stored).map((name) => `${labels[name]}: ${shown(stored[name])}`) : [];
      if (!stored || theirs.length === 0) throw error;
      setEdits((now) => rebased(now, stored));
      throw new Error(m.changedMeanwhile(theirs.join("; ")));
    }
    // What was typed while the request was under way stays.
    setEdits((now) => (now === edits ? noEdits : rebased(now, values)));
  }
  return { values, change, bind: <K extends keyof T>(name: K) => ({ value: values[name], onChange: change(name) }), save };
}
