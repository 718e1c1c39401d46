import diagram from "bpmn-js-i18n/translations/ru.js";
import translate from "diagram-js/lib/i18n/translate/translate";
import { messages } from "../../i18n";
import panels from "./russian.json";

// The properties panel names element types in title case, and the diagram's menus do not.
const phrases = new Map(
  Object.entries<string>(messages({}, { ...diagram, ...panels })).map(([english, text]) => [english.toLowerCase(), text]),
);

const lookUp = (english: string) => (/^[A-Z<]/.test(english) && phrases.get(english.toLowerCase())) || english;

/** Makes the bpmn.io editors speak the app's language. A phrase that has no translation stays English. */
export const translateModule = {
  translate: ["value", (english: string, values: Record<string, string>) => translate(lookUp(english), values)],
};
