import { type ExactNumber, toNumber } from "../api/json";
import { locale, messages } from ".";
import { localDigits, readings } from "./numbers";

const m = messages(
  {
    notNumber: (example: string) => `is not a number. Write it like ${example}.`,
    ambiguous: (one: string, other: string) => `can be read in two ways. Write ${one} or ${other}.`,
  },
  {
    notNumber: (example) => `— не число. Запишите его так: ${example}.`,
    ambiguous: (one, other) => `можно понять двояко. Запишите ${one} или ${other}.`,
  },
);

/** Someone may type as the app writes, or as their own language does, which the app may not speak. */
const locales = [locale, Intl.NumberFormat.supportedLocalesOf(navigator.language.replace(/[@.].*/, ""))[0] ?? locale];

/** Returns the text in which a number is edited. */
export const numberText = (value: unknown) => localDigits(String(value), locale);

/** Reads a typed number exactly, or throws an error that calls it by the name. */
export function readNumber(name: string, text: string): number | ExactNumber {
  // With a fourth decimal digit, a separator cannot be one of thousands.
  const clear = (digits: string) => numberText(digits.includes(".") ? `${digits}0` : digits);
  const [one, other] = readings(text, locales);
  if (one === undefined) throw new Error(`${quoted(name)} ${m.notNumber(numberText(1234.5))}`);
  if (other !== undefined) throw new Error(`${quoted(name)} ${m.ambiguous(clear(one), clear(other))}`);
  return toNumber(one);
}

export const quoted = messages(
  (name: string) => `“${name}”`,
  (name) => `«${name}»`,
);
