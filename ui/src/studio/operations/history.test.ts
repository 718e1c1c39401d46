import { expect, test } from "vitest";
import { type HistoryEvent, replay } from "./history";

const events = [
  { kind: "instance-started", key: 1, number: 7 },
  { kind: "variable-created", scope: 1, name: "card", value: "expired" },
  { kind: "element-entered", key: 2, element: "charge" },
  { kind: "variable-created", scope: 2, name: "card", value: "local" },
  { kind: "incident-raised", key: 3, element: "charge" },
  { kind: "variable-updated", scope: 1, name: "card", value: "valid" },
  { kind: "incident-resolved", key: 3 },
  { kind: "element-completed", key: 2, element: "charge" },
  { kind: "instance-migrated", number: 8 },
].map((event, i) => ({ ...event, position: i + 1 }) as HistoryEvent);

test("a past moment has the tokens, incidents and values of that time, each in its scope", () => {
  const { tokens, incidents, variables, definition } = replay(events, 5);
  expect([[...tokens.values()], [...incidents.values()], definition]).toEqual([["charge"], ["charge"], 7]);
  expect([...variables.values()].map(({ value }) => value)).toEqual(["expired", "local"]);
});

test("the present follows completions and migrations", () => {
  const { tokens, incidents, variables, definition } = replay(events);
  expect([tokens.size, incidents.size, variables.get("1 card")?.value, definition]).toEqual([0, 0, "valid", 8]);
});
