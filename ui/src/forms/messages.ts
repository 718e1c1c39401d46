import { messages } from "../i18n";

export const m = messages(
  {
    broken: (cause: string) => `This form cannot be shown: ${cause}. Ask a modeller to fix it.`,
    date: "Date",
    time: "Time",
    dateAndTime: "Enter both the date and the time.",
    whole: "must be a whole number.",
    atLeast: (min: string) => `must be at least ${min}.`,
    lessThan: (max: string) => `must be less than ${max}.`,
  },
  {
    broken: (cause) => `Форму не удалось показать: ${cause}. Попросите автора модели исправить её.`,
    date: "Дата",
    time: "Время",
    dateAndTime: "Укажите и дату, и время.",
    whole: "— нужно целое число.",
    atLeast: (min) => `— нужно число не меньше ${min}.`,
    lessThan: (max) => `— нужно число меньше ${max}.`,
  },
);

/** form-js words its checks in English only. */
const checks = messages<[RegExp, string][]>(
  [],
  [
    [/^Field is required\.$/, "Заполните это поле."],
    [/^Value is not a number\.$/, "Введите число."],
    [/^Value is expected to be an integer\.$/, "Введите целое число."],
    [/^Value is expected to have at most (\d+) decimal digits?\.$/, "Наибольшее число знаков после запятой: $1."],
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
