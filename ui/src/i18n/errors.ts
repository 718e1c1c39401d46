import { common } from "./common";
import english from "./errors.en.json";
import { language, messages } from "./index";
import { type Message, Wording } from "./wording";

// The server's own English serves, except where it speaks of the API and not of the screen.
let wording = new Wording(english, '""');

/** The Russian catalogue is large, so only those who read it load it. */
export async function loadErrorWordings() {
  if (language === "ru") wording = new Wording((await import("./errors.ru.json")).default, "«»");
}

const uncoded = messages(
  (_: number, detail: string) => detail,
  (status, detail) => {
    const gists: Record<number, string> = {
      400: "Данные введены неверно",
      403: common.forbidden,
      404: common.notFound,
      409: "Сейчас это невозможно",
      422: "Шаг процесса завершился ошибкой",
    };
    return `${gists[status] ?? "Запрос не выполнен"}: ${detail}`;
  },
);

/** Words a refusal. One with no code, such as another engine's, is quoted after the gist of its status. */
export function wordRefusal(status: number, refusal: Message): string {
  return wording.knows(refusal) ? wording.say(refusal) : uncoded(status, refusal.text);
}

/** Words an error that the server has kept as text. Any other text stays as it is. */
export const wordError = (text: string) => wording.say({ text });
