import { expect, test } from "vitest";
import { readDuration, shorten, toISO } from "./durations";

test("working time is read as people type it", () => {
  for (const text of ["1.5", "1,5 ч", "1:30", "1h30", "90m", "1 h 30 min", "1 ч. 30 мин", "PT1H30M", " 1 hour 30 minutes "]) {
    expect(toISO(readDuration(text) ?? 0), text).toBe("PT1H30M");
  }
  for (const text of ["2 days", "P2D", "P1M", "2 дня", "-1", "1 000", "soon", ""]) expect(readDuration(text), text).toBeUndefined();
});

test("a short day ends an hour early", () => {
  expect(shorten("09:00-13:00, 14:00-18:00")).toBe("09:00-13:00, 14:00-17:00");
  expect(shorten("9-13; 14.00–14.30")).toBe("09:00-12:30");
  expect(shorten("")).toBe("");
});
