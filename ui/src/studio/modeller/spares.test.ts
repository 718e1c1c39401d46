import { expect, test } from "vitest";
import { Spares } from "./spares";

function storage(room = Infinity) {
  const items = new Map<string, string>();
  return {
    get length() {
      return items.size;
    },
    key: (i: number) => [...items.keys()][i] ?? null,
    getItem: (key: string) => items.get(key) ?? null,
    removeItem: (key: string) => void items.delete(key),
    setItem(key: string, value: string) {
      if (!items.has(key) && items.size >= room) throw new Error("full");
      items.set(key, value);
    },
  };
}

const tab = (shelf: ReturnType<typeof storage>, draft = 1, user = "ann") => new Spares(shelf, user, "it", draft);
const texts = (spares: Spares) => spares.others().map(({ text }) => text);

test("two tabs keep a copy each, and a save in one leaves the other's", () => {
  const shelf = storage();
  const [first, second] = [tab(shelf), tab(shelf)];
  first.keep({ revision: 1, text: "first", open: true, at: 1 });
  expect(second.recover("saved")).toBeUndefined();
  second.keep({ revision: 1, text: "second", open: true, at: 2 });
  expect(texts(tab(shelf))).toEqual(["second", "first"]);
  second.drop();
  expect(texts(tab(shelf))).toEqual(["first"]);
});

test("each copy that was left is recovered once, newest first", () => {
  const shelf = storage(2);
  tab(shelf).keep({ revision: 1, text: "older", at: 1 });
  tab(shelf).keep({ revision: 2, text: "newer", at: 2 });
  expect([1, 2, 3].map(() => tab(shelf).recover("saved")?.text)).toEqual(["newer", "older", undefined]);
  expect(shelf.length).toBe(2);
  expect(tab(shelf).keep({ revision: 1, text: "too much" })).toBe(false);
});

test("a copy belongs to its user and draft, and goes once it is what is saved", () => {
  const shelf = storage();
  tab(shelf, 12).keep({ revision: 1, text: "twelve" });
  expect([...texts(tab(shelf, 1)), ...texts(tab(shelf, 12, "bob"))]).toEqual([]);
  expect(tab(shelf, 12).recover("twelve")).toBeUndefined();
  expect(shelf.length).toBe(0);
});

test("a copy without a slot of its own is recovered", () => {
  const shelf = storage();
  shelf.setItem('potok.draft.["ann","it",1]', '{"revision":3,"text":"kept"}');
  expect(tab(shelf).recover("saved")).toMatchObject({ revision: 3, text: "kept" });
});
