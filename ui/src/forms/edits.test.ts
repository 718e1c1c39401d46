import { afterEach, expect, test, vi } from "vitest";
import { ExactNumber } from "../api/json";
import { type Data, Edits, forFormJS, withCurrentOptions } from "./edits";
import { fromMoment, toMoment } from "./moments";

const schema = { components: [{ type: "dynamiclist", path: "lines", components: [{ key: "qty" }] }] };
const big = new ExactNumber("9007199254740993");
/** Like form-js, it empties what it cannot show. */
const show = (values: Data): Data => ({ note: "", ...forFormJS(values, schema), size: null });

test("only what the user changed is sent", () => {
  const edits = new Edits();
  const data = edits.follow({ id: big, size: "old", amount: 1, kind: "gone" }, show);
  edits.note({ ...data, kind: null }, false);
  expect(edits.changes(data)).toEqual({});
  const typed = { ...data, kind: null, note: "x", amount: 2 };
  edits.note(typed, true);
  expect(edits.changes(typed)).toEqual({ note: "x", amount: 2 });
  edits.note({ ...typed, amount: 1 }, true);
  expect(edits.changes({ ...typed, amount: 1 })).toEqual({ note: "x" });
});

test("rows keep their exact values when others are removed or edited", () => {
  const edits = new Edits();
  const data = edits.follow(
    {
      lines: [
        { id: 1, qty: 1 },
        { id: big, qty: 1 },
      ],
    },
    show,
  );
  const typed = { ...data, lines: [{ ...(data.lines as Data[])[1], qty: 5 }, { qty: 2 }] };
  edits.note(typed, true);
  expect(edits.changes(typed)).toEqual({ lines: [{ id: big, qty: 5 }, { qty: 2 }] });
});

test("new values reach untouched fields, and leave edits and drafts alone", () => {
  const edits = new Edits({ note: "draft" });
  const typed = { ...edits.follow({ a: 1, b: 1 }, show), a: 2 };
  edits.note(typed, true);
  const data = edits.follow({ a: 9, b: 9, note: "theirs" }, show, typed);
  expect(data).toMatchObject({ a: 2, b: 9, note: "draft" });
  // Going back to 1 is a change too, now that the variable is 9.
  edits.note({ ...data, a: 1 }, true);
  expect(edits.changes({ ...data, a: 1 })).toEqual({ a: 1, note: "draft" });
});

test("a choice shows a value that is not among its options", () => {
  const form = { components: [{ type: "select", key: "size", values: [{ value: "s", label: "S" }] }] };
  expect(withCurrentOptions(form, { size: "xl" }).components[0]?.values).toHaveLength(2);
  expect(withCurrentOptions(form, { size: "s" })).toEqual(form);
});

afterEach(() => void vi.unstubAllEnvs());

test("dates and times are shown and written in the browser's zone", () => {
  vi.stubEnv("TZ", "Pacific/Honolulu");
  expect(toMoment("date", "2030-01-31").date).toBe("2030-01-31");
  expect(toMoment("date", "2030-01-31T00:00:00.000Z").date).toBe("2030-01-31");
  expect(toMoment("date", "2030-02-01T06:00:00.000Z").date).toBe("2030-01-31");
  expect(toMoment("datetime", "2030-02-01T06:07:00Z")).toEqual({ date: "2030-01-31", time: "20:07" });
  expect(toMoment("time", "06:00Z").time).toBe("20:00");
  expect(toMoment("date", "Room 5")).toEqual({ date: "", time: "" });
  const evening = { date: "2030-01-31", time: "20:07" };
  expect(fromMoment("datetime", evening, "utc_normalized")).toBe("2030-02-01T06:07Z");
  expect(fromMoment("datetime", evening, "utc_offset")).toBe("2030-01-31T20:07-10:00");
  expect(fromMoment("datetime", evening)).toBe("2030-01-31T20:07");
  expect(fromMoment("time", evening, "utc_offset")).toBe("20:07-10:00");
  expect(fromMoment("datetime", { date: "2030-01-31", time: "" })).toBeNull();
});
