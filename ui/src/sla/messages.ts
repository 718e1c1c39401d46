import { locale, messages } from "../i18n";
import { split } from "./durations";

/** What tickets and lists say of their clocks. */
export const m = messages(
  {
    sla: "Service levels",
    targets: { firstResponse: "First response", nextResponse: "Next response", resolution: "Resolution" },
    states: { running: "Running", paused: "Paused", met: "Met", missed: "Missed", cancelled: "Cancelled" },
    units: ["h", "min", "s"],
    overdue: "Overdue",
    pausedHint: "The clock rests while the ticket waits for the customer",
    left: (time: string) => `${time} left`,
    explain: "How the due times came about",
    policy: "Policy",
    calendar: "Calendar",
    always: "Day and night",
    allowed: "Target",
    used: "Used",
    started: "Started",
    stopped: "Stopped",
    warning: "Warning",
    due: "Due",
    waited: "Waited for the customer",
    wasClosed: "Was closed",
    since: (time: string) => `since ${time}`,
    day: "Day",
    counted: "Counted",
    time: "Time",
    dayOff: "Day off",
    inZone: (zone: string) => `Times are in ${zone}.`,
  },
  {
    sla: "SLA",
    targets: { firstResponse: "Первый ответ", nextResponse: "Следующий ответ", resolution: "Решение" },
    states: { running: "Идёт", paused: "На паузе", met: "Соблюдён", missed: "Нарушен", cancelled: "Отменён" },
    units: ["ч", "мин", "с"],
    overdue: "Просрочен",
    pausedHint: "Время не идёт, пока заявка ждёт клиента",
    left: (time: string) => `осталось ${time}`,
    explain: "Как рассчитаны сроки",
    policy: "Политика",
    calendar: "Календарь",
    always: "Круглосуточно",
    allowed: "Норматив",
    used: "Затрачено",
    started: "Начало",
    stopped: "Окончание",
    warning: "Предупреждение",
    due: "Срок",
    waited: "Ожидание клиента",
    wasClosed: "Была закрыта",
    since: (time: string) => `с ${time}`,
    day: "День",
    counted: "Учтено",
    time: "Время",
    dayOff: "Выходной",
    inZone: (zone: string) => `Время указано в поясе ${zone}.`,
  },
);

export type Target = keyof typeof m.targets;

export const targets = Object.keys(m.targets) as Target[];

/** Words working time exactly. It never uses days, since a working day has no fixed length. */
export const spellDuration = (seconds: number) =>
  split(seconds)
    .flatMap((n, i) => (n ? [`${n}\u00a0${m.units[i]}`] : []))
    .join(" ") || `0\u00a0${m.units[1]}`;

/** Words working time to the precision that its size deserves. */
export function formatWork(seconds: number): string {
  if (seconds >= 100 * 3600) return `${Math.round(seconds / 3600).toLocaleString(locale)}\u00a0${m.units[0]}`;
  return spellDuration(seconds < 60 ? Math.round(seconds) : 60 * Math.round(seconds / 60));
}

const dates = new Intl.DateTimeFormat(locale, { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/** Words a date such as 2030-01-31, with its weekday. */
export const formatDate = (date: string) => dates.format(new Date(date));
