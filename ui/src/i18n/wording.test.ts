import { expect, test } from "vitest";
import en from "./errors.en.json";
import ru from "./errors.ru.json";
import { type Message, Wording } from "./wording";

const english = new Wording(en, '""');
const russian = new Wording(ru, "«»");
const coded = (code: string, ...values: (string | Message)[]): Message => ({
  text: "",
  code,
  values: values.map((value) => (typeof value === "string" ? { text: value } : value)),
});
const untitled = coded("%s is empty", coded("the title"));

test.each([
  [untitled, "The title is empty", "Не заполнено: тема"],
  [coded("field %q is required", "the title {0} $&"), 'Field "the title {0} $&" is required', "Заполните поле «the title {0} $&»"],
  [
    coded("%.200q (%s) %s", "Цена", "price", coded("must be at least %s", "5")),
    '"Цена" (price) must be at least 5',
    "«Цена» (price) должно быть не меньше 5",
  ],
  [
    coded("%s has %d bytes; the limit is %d MiB", "a.pdf", "30000000", "20"),
    "a.pdf has 30000000 bytes; the limit is 20 MiB",
    "Размер файла a.pdf — 30000000 байт, а допустимо не больше 20 МиБ",
  ],
  [coded("dueIn: %v", "oops"), "The due time: oops", "Срок: oops"],
  [
    { text: "", values: [untitled, coded("ticket %d is resolved already", "7")] },
    "The title is empty\nTicket 7 is resolved already",
    "Не заполнено: тема\nЗаявка 7 уже решена",
  ],
])("words %j", (message, inEnglish, inRussian) => {
  expect([english.say(message), russian.say(message)]).toEqual([inEnglish, inRussian]);
});

test.each([
  ["the title has 300 characters; the limit is 200", "Тема: символов — 300, а допустимо не больше 200"],
  ['field "a \\"b\\"" takes a number, not "x"', 'Полю «a "b"» не подходит "x"; ожидается число'],
  ['no process "order" is deployed in tenant "it"', "Среди опубликованного в пространстве «it» не найдено: процесс «order»"],
  ["ENGINE-09005 Could not parse", "ENGINE-09005 Could not parse"],
  ["constructor", "constructor"],
])("words the stored text %j", (text, worded) => {
  expect(russian.say({ text })).toBe(worded);
});
