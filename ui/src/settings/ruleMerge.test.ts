import { expect, test } from "vitest";
import type { Schemas } from "../api/client";
import { mergeRule } from "./ruleMerge";

type Rule = Schemas["Rule"];

const opened: Rule = { id: 1, revision: 1, name: "a", event: "created", actions: [{ kind: "assign" }] };

test("changes to different parts are both kept", () => {
  const mine: Rule = { ...opened, name: "b", condition: "", disabled: false, actions: [{ value: "", values: {}, kind: "assign" }] };
  const saved: Rule = { ...opened, revision: 2, condition: "x", actions: [{ kind: "assign", value: "ann" }] };
  expect(mergeRule(opened, mine, saved)).toEqual({ merged: { ...saved, name: "b" }, conflict: false });
});

test("only different changes to one part are a conflict", () => {
  expect(mergeRule(opened, { ...opened, name: "b" }, { ...opened, name: "c" }).conflict).toBe(true);
  expect(mergeRule(opened, { ...opened, name: "b" }, { ...opened, name: "b" }).conflict).toBe(false);
});
