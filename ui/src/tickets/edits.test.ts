import { expect, test } from "vitest";
import type { Schemas } from "../api/client";
import { afterSending, changesTo, conflicts, replacedIn } from "./edits";

const ticket = { title: "A", description: "old", assignee: "", fields: { amount: 0, paid: false } } as unknown as Schemas["Ticket"];

test("only what differs is sent, with the values that it replaces", () => {
  const change = changesTo(ticket, {
    title: "B",
    description: "old",
    due: "",
    fields: { amount: 0, paid: null, constructor: 1, blank: null },
  });
  expect(change).toEqual({ title: "B", fields: { paid: null, constructor: 1 } });
  expect(replacedIn(ticket, change)).toEqual({ title: "A", fields: { paid: false, constructor: null } });
  expect(changesTo(ticket, { title: "A", fields: { amount: 0 } })).toEqual({});
});

test("a conflict is another's different value for something that the user changed", () => {
  const current = { ...ticket, title: "B", description: "newer", fields: { amount: 5, paid: false } };
  expect(conflicts(ticket, current, { title: "B", fields: { paid: true } })).toEqual([]);
  expect(conflicts(ticket, current, { description: "mine", fields: { amount: 1 } })).toEqual([
    { field: "description", to: "newer" },
    { field: "fields.amount", to: 5 },
  ]);
});

test.each([
  ["First.", ""],
  ["First. And then", "And then"],
  ["Something else", "Something else"],
])("after sending “First.”, %j leaves %j", (text, left) => expect(afterSending(text, "First.")).toBe(left));
