import { expect, test } from "vitest";
import { mergeCalendars } from "./calendarMerge";

const base = { zone: "UTC", revision: 1, hours: { mon: ["09:00-13:00", "14:00-18:00"], sun: [] }, days: { "2030-01-01": [] } };

test("two people's changes to a calendar both stay", () => {
  const mine = { zone: "UTC", hours: { mon: ["09:00-13:00, 14:00-18:00"], sun: ["10-11"] }, days: { "2030-05-01": [""] } };
  const theirs = { zone: "Asia/Tokyo", revision: 2, hours: { mon: ["08:00-12:00"] }, days: { "2030-01-01": [], "2030-01-02": [] } };
  const merged = { ...theirs, hours: { mon: ["08:00-12:00"], sun: ["10-11"] }, days: { "2030-01-02": [], "2030-05-01": [""] }, names: {} };
  expect(mergeCalendars(base, mine, theirs)).toEqual({ merged, clashes: [] });
});

test("a day that both have changed is named", () => {
  const monday = (hours: string) => ({ ...base, hours: { mon: [hours] } });
  const { merged, clashes } = mergeCalendars(base, monday("9-12"), monday("08:00-12:00"));
  expect([merged.hours, clashes]).toEqual([{ mon: ["9-12"] }, [{ part: "mon", theirs: "08:00-12:00" }]]);
});
