import { locale, messages } from "../i18n";

/** The names of the figures that open a list of tickets. */
export const figureNames = messages(
  {
    opened: "Opened",
    closed: "Closed",
    resolved: "Resolved",
    refused: "Refused",
    cancelled: "Cancelled",
    backlog: "Backlog",
    responded: "First answered",
    reopened: "Reopened",
    rated: "Rated",
    slaMet: "SLA met",
    slaMissed: "SLA missed",
    firstResponseMet: "First response in time",
    firstResponseMissed: "First response late",
    nextResponseMet: "Next responses in time",
    nextResponseMissed: "Next response late",
    resolutionMet: "Resolution in time",
    resolutionMissed: "Resolution late",
  },
  {
    opened: "Открыто",
    closed: "Закрыто",
    resolved: "Решено",
    refused: "Отказано",
    cancelled: "Отменено",
    backlog: "Остаток",
    responded: "Получили первый ответ",
    reopened: "Переоткрыто",
    rated: "С оценкой",
    slaMet: "SLA соблюдён",
    slaMissed: "SLA нарушен",
    firstResponseMet: "Первый ответ в срок",
    firstResponseMissed: "Первый ответ просрочен",
    nextResponseMet: "Следующие ответы в срок",
    nextResponseMissed: "Следующий ответ просрочен",
    resolutionMet: "Решение в срок",
    resolutionMissed: "Решение просрочено",
  },
);

export type Figure = keyof typeof figureNames;

export const dimensionNames = messages(
  { type: "Type", team: "Team", agent: "Agent", priority: "Priority" },
  { type: "Тип", team: "Команда", agent: "Исполнитель", priority: "Приоритет" },
);

export type Dimension = keyof typeof dimensionNames;

export const asDimension = (text: string) => (Object.hasOwn(dimensionNames, text) ? (text as Dimension) : undefined);

/** A report's period, and the group that it is narrowed to. */
export interface Scope {
  from?: string;
  to?: string;
  by?: Dimension;
  group?: string;
}

/** The filters of the ticket list that choose what a report has counted. */
export const noFigure = { figure: "", step: "", from: "", to: "", by: "", group: "" };

export function scopeOf({ from, to, by, group }: Record<keyof Scope, string>): Scope {
  const dimension = asDimension(by);
  return { from: from || undefined, to: to || undefined, by: dimension, group: dimension && group };
}

export const figureQuery = (values: typeof noFigure) =>
  values.figure || values.step ? { figure: values.figure || undefined, step: values.step || undefined, ...scopeOf(values) } : {};

const dates = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeZone: "UTC" });

export function describeFigure({ figure, step, from, to, by, group }: typeof noFigure): string {
  const [first, last] = [Date.parse(from), Date.parse(to)];
  const dimension = asDimension(by);
  return [
    figureNames[figure as Figure] ?? (figure || step),
    first <= last && dates.formatRange(first, last),
    dimension && `${dimensionNames[dimension]}: ${group || "—"}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The address of the tickets behind a figure or a step. */
export function ticketsAddress(base: string, scope: Scope, what: { figure: Figure } | { step: string }) {
  const given = Object.entries({ state: "all", ...what, ...scope }).filter(([, value]) => value);
  return `${base}/tickets?${new URLSearchParams(given)}`;
}
