import { messages, plural } from "../i18n";

export const lists = messages(
  {
    outcome: "Outcome",
    outcomes: { resolved: "Resolved", refused: "Refused", cancelled: "Cancelled" },
    closedSince: (day: string) => `Closed since ${day}`,
    none: { open: "No open tickets match", closed: "No closed tickets match", board: "No tickets on the board match" },
    others: {
      open: (n: number) => plural(n, "# closed ticket matches.", "# closed tickets match."),
      closed: (n: number) => plural(n, "# open ticket matches.", "# open tickets match."),
      board: (n: number) => plural(n, "# ticket that was closed earlier matches.", "# tickets that were closed earlier match."),
    },
    showAll: "Show all matches",
  },
  {
    outcome: "Итог",
    outcomes: { resolved: "Решена", refused: "Отказано", cancelled: "Отменена" },
    closedSince: (day) => `Закрыты с ${day}`,
    none: {
      open: "Среди открытых заявок совпадений нет",
      closed: "Среди закрытых заявок совпадений нет",
      board: "На доске совпадений нет",
    },
    others: {
      open: (n) => plural(n, "Найдена # закрытая заявка.", "Найдены # закрытые заявки.", "Найдено # закрытых заявок."),
      closed: (n) => plural(n, "Найдена # открытая заявка.", "Найдены # открытые заявки.", "Найдено # открытых заявок."),
      board: (n) =>
        plural(n, "Найдена # заявка, закрытая ранее.", "Найдены # заявки, закрытые ранее.", "Найдено # заявок, закрытых ранее."),
    },
    showAll: "Показать все найденные",
  },
);
