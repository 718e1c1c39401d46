import { expect, test } from "vitest";
import { mergeNamed } from "./merge";

test("two people's changes to a list of fields both stay", () => {
  const field = (name: string, label = "", type = "text") => ({ name, label, type });
  const base = [field("both"), field("iRemove"), field("theyRemove")];
  const mine = [field("both", "Mine"), field("theyRemove"), field("iAdd")];
  const theirs = [field("both", "", "number"), field("iRemove"), field("theyAdd")];
  expect(mergeNamed(base, mine, theirs)).toEqual([field("both", "Mine", "number"), field("theyAdd"), field("iAdd")]);
});
