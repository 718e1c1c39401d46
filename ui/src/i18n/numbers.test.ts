import { expect, test } from "vitest";
import { ExactNumber, parseJSON, toNumber } from "../api/json";
import { localDigits, readings } from "./numbers";

test.each([
  ["en-US", "2,500", "2500"],
  ["en-US", "2.500", "2.500"],
  ["en-US", " -1,234,567.89 ", "-1234567.89"],
  ["en-US", "2 500", "2500"],
  ["en-US", "+.5", "0.5"],
  ["en-US", "007.", "7"],
  ["en-US", "1e3", "1e3"],
  ["en-US", "１２３", "123"],
  ["en-US", "12,345,678,901,234,567,890", "12345678901234567890"],
  ["en-US", "2,5", ""],
  ["en-US", "0,500", ""],
  ["en-US", "1,00,000", ""],
  ["en-US", "1.234,5", ""],
  ["en-US", "12 5", ""],
  ["en-US", "=100/3", ""],
  ["en-US", "$5", ""],
  ["en-US", "-", ""],
  ["en-IN", "1,00,000", "100000"],
  ["ru-RU", "2,500", "2.500"],
  ["ru-RU", "\u22122\u00a0500,75", "-2500.75"],
  ["ru-RU", "2.5", "2.5"],
  ["ru-RU", "2.500", "2500 2.500"],
  ["ru-RU", "1,234.5", ""],
  ["de-DE", "1.234,5", "1234.5"],
  ["de-CH", "1’234.5", "1234.5"],
  ["ar-EG", "١٢٫٥", "12.5"],
  ["en de-DE", "2,5", "2.5"],
  ["en de-DE", "2.5", "2.5"],
  ["en de-DE", "2.500", "2.500 2500"],
])("in %s, %j reads as %j", (locales, text, want) => {
  expect(readings(text, locales.split(" ")).join(" ")).toBe(want);
});

test("what a locale writes reads back in it", () => {
  for (const locale of ["en-US", "en-IN", "ru-RU", "de-DE", "de-CH", "fr-FR", "es-ES", "sv-SE", "ar-EG"]) {
    for (const n of [0, 0.125, -7, 999.5, 2500, 12345.678, -123456789.25]) {
      expect(readings(n.toLocaleString(locale), [locale]), `${locale} ${n}`).toEqual([String(n)]);
      expect(readings(localDigits(String(n), locale), [locale]), `${locale} ${n}`).toEqual([String(n)]);
    }
  }
});

test("a number that a double would round can be put in text", () => {
  expect(toNumber("2.50")).toBe(2.5);
  expect(parseJSON("[1.5]")).toEqual([1.5]);
  for (const digits of ["9007199254740993", "33.33333333333333333333333333333333", "1e400"]) {
    expect(toNumber(digits)).toBeInstanceOf(ExactNumber);
    expect(`${toNumber(digits)}`).toBe(digits);
  }
});
