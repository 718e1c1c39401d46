import { messages } from "../i18n";

export const m = messages(
  { broken: (cause: string) => `This form cannot be shown: ${cause}. Ask a modeller to fix it.` },
  { broken: (cause) => `Форму не удалось показать: ${cause}. Попросите автора модели исправить её.` },
);

/** form-js words its checks in English only. */
const checks = messages<[RegExp, string][]>(
  [],
  [
    [/^Field is required\.$/, "Заполните это поле."],
    [/^Value is not a number\.$/, "Введите число."],
    [/^Please select a valid value, .* are (.*) and (.*)\.$/, "Ближайшие допустимые значения: $1 и $2."],
    [/^Field must match pattern (.*)\.$/, "Значение должно соответствовать шаблону $1."],
    [/^Field must have minimum value of (.*)\.$/, "Значение не может быть меньше $1."],
    [/^Field must have maximum value of (.*)\.$/, "Значение не может быть больше $1."],
    [/^Field must have minimum length of (.*)\.$/, "Наименьшее число символов: $1."],
    [/^Field must have maximum length of (.*)\.$/, "Наибольшее число символов: $1."],
    [/^Field must be a valid +international phone number.*$/, "Введите телефон в международном формате, начиная с +."],
    [/^Field must be a valid email\.$/, "Введите адрес электронной почты."],
  ],
);

export const translate = (fault: string) => checks.reduce((text, [pattern, wording]) => text.replace(pattern, wording), fault);
