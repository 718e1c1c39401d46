import { ExactNumber } from "../api/json";

/**
 * form-js rounds numbers, empties what it cannot show, and submits everything. These functions give it values that
 * it can hold, and turn what it holds back into the original values with only the user's changes in them.
 */

export type Data = Record<string, unknown>;

/** The members of a form-js component that say where its value lies. */
export interface Component {
  type?: string;
  key?: string;
  path?: string;
  values?: unknown[];
  components?: Component[];
}

/** The member by which a row of a dynamic list remembers its first place. */
const origin = "potok row";

const isRecord = (x: unknown): x is Data => typeof x === "object" && x !== null && !Array.isArray(x) && !(x instanceof ExactNumber);
const member = (x: unknown, name: string) => (isRecord(x) && Object.hasOwn(x, name) ? x[name] : undefined);
const mapMembers = (x: Data, change: (value: unknown, name: string) => unknown) =>
  Object.fromEntries(Object.entries(x).map(([name, value]) => [name, change(value, name)]));

export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function withDigits(x: unknown): unknown {
  if (Array.isArray(x)) return x.map(withDigits);
  return isRecord(x) ? mapMembers(x, withDigits) : x instanceof ExactNumber ? x.digits : x;
}

function markRows(data: unknown, components: Component[] = []) {
  for (const { type, path, components: inner } of components) {
    const value = path ? path.split(".").reduce(member, data) : data;
    if (type !== "dynamiclist" || !Array.isArray(value)) {
      markRows(value, inner);
      continue;
    }
    value.forEach((row, i) => {
      if (isRecord(row)) row[origin] = i;
      markRows(row, inner);
    });
  }
}

/** Returns values as form-js gets them. A null is left out, so that its field shows its default. */
export function forFormJS(values: Data, schema: Component): Data {
  const data = withDigits(Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null))) as Data;
  markRows(data, schema.components);
  return data;
}

/** Adds to each choice the value that its variable has, if that is not among the options. */
export function withCurrentOptions<C extends Component>(component: C, values: Data): C {
  const { type, key = "", path, values: options, components } = component;
  if (components && !path) return { ...component, components: components.map((inner) => withCurrentOptions(inner, values)) };
  const value = key.split(".").reduce(member, values);
  const missing = typeof value === "string" && value && options?.every((option) => (member(option, "value") ?? option) !== value);
  return missing && (type === "select" || type === "radio")
    ? { ...component, values: [...(options ?? []), { label: value, value }] }
    : component;
}

/** Returns what the form holds now, with the original of each part that is still as it was shown. */
export function restore(original: unknown, shown: unknown, now: unknown): unknown {
  if (original !== undefined && same(shown, now)) return original;
  if (Array.isArray(now)) {
    const row = (rows: unknown, i: unknown) => (Array.isArray(rows) && typeof i === "number" ? rows[i] : undefined);
    return now.map((item) => restore(row(original, member(item, origin)), row(shown, member(item, origin)), item));
  }
  if (!isRecord(now)) return now;
  const { [origin]: _, ...members } = now;
  return mapMembers(members, (value, name) => restore(member(original, name), member(shown, name), value));
}

/** Tells the user's changes to a form's data from those that come from elsewhere. */
export class Edits {
  private original: Data = {};
  private shown: Data = {};
  private edited = new Set<string>();
  /** These are sent even if they are changed back, since what they would go back to is out of date. */
  private pinned: Set<string>;

  /** The draft has the edits of an earlier visit. */
  constructor(private draft: Data = {}) {
    this.pinned = new Set(Object.keys(draft));
  }

  /** Takes new values, which show turns into the form's data, and returns the data with the user's edits on top. */
  follow(values: Data, show: (values: Data) => Data, data: Data = {}): Data {
    const original = { ...values, ...this.draft };
    const shown = show(original);
    const next = structuredClone(shown);
    for (const name of this.edited) {
      if (!same(original[name], this.original[name])) this.pinned.add(name);
      [original[name], shown[name], next[name]] = [this.original[name], this.shown[name], data[name]];
    }
    [this.original, this.shown] = [original, shown];
    this.note(next, true);
    return next;
  }

  /** Takes the form's data after a change. What the form changes by itself, as it draws new values, is no edit. */
  note(data: Data, byUser: boolean) {
    for (const [name, value] of Object.entries(data)) {
      if (!byUser && !this.edited.has(name)) this.shown[name] = structuredClone(value);
      if (this.pinned.has(name) || !same(value, this.shown[name])) this.edited.add(name);
      else this.edited.delete(name);
    }
  }

  /** Returns the edited variables among the data. */
  changes(data: Data): Data {
    const names = [...this.edited].filter((name) => data[name] !== undefined);
    return Object.fromEntries(names.map((name) => [name, restore(this.original[name], this.shown[name], data[name])]));
  }
}
