import type { Schemas } from "../api/client";

type Ticket = Schemas["Ticket"];
type Change = Schemas["TicketChange"];
type Values = Record<string, unknown>;

const same = (a: unknown, b: unknown) => JSON.stringify(a ?? "") === JSON.stringify(b ?? "");

const own = (values: object, name: string) => (Object.hasOwn(values, name) ? (values as Values)[name] : undefined);

/** Returns those of the entered values that differ from the ticket that the user was shown. */
export function changesTo(shown: Ticket, { fields = {}, ...attributes }: Change): Change {
  const differing = (entered: object, before: object) => Object.entries(entered).filter(([name, value]) => !same(value, own(before, name)));
  const changedFields = differing(fields, shown.fields);
  return {
    ...Object.fromEntries(differing(attributes, shown)),
    ...(changedFields.length > 0 && { fields: Object.fromEntries(changedFields) }),
  };
}

/** Returns what a change replaces in a ticket, as the server takes it in "was". */
export function replacedIn(ticket: Ticket, { fields, ...attributes }: Change): Values {
  const pick = (names: object, from: object, none: unknown) =>
    Object.fromEntries(Object.keys(names).map((name) => [name, own(from, name) ?? none]));
  return { ...pick(attributes, ticket, ""), ...(fields && { fields: pick(fields, ticket.fields, null) }) };
}

/** Lists the values that someone else has given to what a change sets. They are named as on the timeline. */
export function conflicts(seen: Ticket, current: Ticket, { fields = {}, ...attributes }: Change) {
  const among = (mine: object, before: object, now: object, prefix: string) =>
    Object.entries(mine)
      .filter(([name, value]) => !same(own(before, name), own(now, name)) && !same(value, own(now, name)))
      .map(([name]) => ({ field: prefix + name, to: own(now, name) }));
  return [...among(attributes, seen, current, ""), ...among(fields, seen.fields, current.fields, "fields.")];
}

/** Returns what stays in a box once the text that was sent from it has arrived. */
export const afterSending = (text: string, sent: string) => (text.startsWith(sent) ? text.slice(sent.length).trimStart() : text);
