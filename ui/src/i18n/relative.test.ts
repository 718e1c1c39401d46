import { afterEach, expect, test, vi } from "vitest";
import { relativeFormat } from "./relative";

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["2031-05-05T09:00", "2031-05-06T22:00", "tomorrow at 22:00", "завтра в 22:00"],
  ["2031-05-05T23:00", "2031-05-07T01:00", "in 2 days", "послезавтра"],
  ["2031-05-05T23:00", "2031-05-06T08:00", "tomorrow at 08:00", "завтра в 08:00"],
  ["2031-05-05T23:00", "2031-05-06T01:50", "in 2 hr", "через 2 ч"],
  ["2031-05-05T00:10", "2031-05-05T23:50", "in 23 hr", "через 23 ч"],
  ["2031-05-05T22:00", "2031-05-04T09:00", "yesterday", "вчера"],
  ["2031-05-05T01:00", "2031-05-03T23:00", "2 days ago", "позавчера"],
  ["2031-05-05T09:00", "2031-05-05T09:59:45", "in 59 min", "через 59 мин."],
  ["2031-05-05T09:00", "2031-05-05T08:59:30", "now", "сейчас"],
  ["2031-01-31T09:00", "2031-03-02T09:00", "in 30 days", "через 30 дн."],
  ["2031-01-01T09:00", "2029-12-31T09:00", "13 mo ago", "13 мес. назад"],
  ["2031-12-01T09:00", "2034-01-01T09:00", "in 3 yr", "через 3 г."],
])("at %s, %s is %s", (now, time, english, russian) => {
  expect(relativeFormat("en-GB")(new Date(time), new Date(now))).toBe(english);
  expect(relativeFormat("ru")(new Date(time), new Date(now))).toBe(russian);
});

test("days are the user's own, also when the clocks change", () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  const format = relativeFormat("en-GB");
  expect(format(new Date("2031-03-30T21:30Z"), new Date("2031-03-28T23:30Z"))).toBe("tomorrow at 23:30");
  expect(format(new Date("2031-03-30T22:30Z"), new Date("2031-03-29T22:30Z"))).toBe("in 2 days");
});
