const minute = 60_000;
const hour = 60 * minute;

/** The number of a moment's day in the user's calendar. Not every day has 24 hours. */
const dayOf = (at: Date) => Date.UTC(at.getFullYear(), at.getMonth(), at.getDate()) / (24 * hour);

/** Returns a function that words a time relative to now. Days, months and years are those of the calendar. */
export function relativeFormat(locale: string) {
  const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto", style: "short" });
  const clock = new Intl.DateTimeFormat(locale, { timeStyle: "short" });
  const at = locale.startsWith("ru") ? "в" : "at";
  return (time: Date, now: Date): string => {
    const ms = time.getTime() - now.getTime();
    const days = dayOf(time) - dayOf(now);
    const years = time.getFullYear() - now.getFullYear();
    const months = 12 * years + time.getMonth() - now.getMonth();
    // Rounding towards zero never shows more time before a deadline than there is.
    if (Math.abs(ms) < minute) return relative.format(0, "second");
    if (Math.abs(ms) < hour) return relative.format(Math.trunc(ms / minute), "minute");
    if (days === 0 || Math.abs(ms) < 6 * hour) return relative.format(Math.trunc(ms / hour), "hour");
    if (days === 1) return `${relative.format(1, "day")} ${at} ${clock.format(time)}`;
    if (Math.abs(days) < 45) return relative.format(days, "day");
    return Math.abs(months) < 18 ? relative.format(months, "month") : relative.format(years, "year");
  };
}
