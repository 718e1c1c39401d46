/** How a locale writes numbers. */
function notation(locale: string) {
  const parts = new Intl.NumberFormat(locale, { numberingSystem: "latn" }).formatToParts(12345678.5);
  const of = (type: string) => parts.filter((part) => part.type === type).map((part) => part.value);
  // India puts two digits in each group but the last.
  return { decimal: of("decimal")[0] ?? ".", group: of("group")[0] ?? "", size: of("integer")[1]?.length ?? 3 };
}

/** The zeros of the Arabic, Persian, Devanagari, Bengali and Thai digits. */
const zeros = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

/** Evens out what keyboards and spreadsheets write differently, with one space for every gap between digits. */
const plain = (text: string) =>
  text
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .trim()
    .replace(/\p{Nd}/gu, (digit) => String(zeros.map((zero) => digit.charCodeAt(0) - zero).find((n) => n >= 0 && n <= 9) ?? digit))
    .replace(/^[−–]/, "-")
    .replace("٫", ".")
    .replace(/[\s'’٬]/g, " ");

function withDecimal(text: string, decimal: string, group: string, size: number): string | undefined {
  const gap = `[ ${group}]`;
  const grouped = (n: number) => `[1-9]\\d{0,${n - 1}}(?:${gap}\\d{${n}})*${gap}\\d{3}`;
  const match = new RegExp(`^([+-]?)(\\d*|${grouped(3)}|${grouped(size)})(?:[${decimal}](\\d*))?(e[+-]?\\d{1,3})?$`, "i").exec(text);
  const [, sign, whole = "", fraction = "", exponent = ""] = match ?? [];
  if (!whole && !fraction) return undefined;
  const digits = whole.replace(/\D/g, "").replace(/^0+/, "") || "0";
  return `${sign === "-" ? "-" : ""}${digits}${fraction && `.${fraction}`}${exponent}`;
}

function inLocale(text: string, locale: string): (string | undefined)[] {
  const { decimal, group, size } = notation(locale);
  const own = withDecimal(text, decimal, group, size);
  if (own !== undefined || decimal === "." || group === ".") return [own];
  // Where a point is neither separator, people use it for both: 2.5 is plain, and 2.500 is not.
  return [withDecimal(text, decimal, ".", size), withDecimal(text, ".", "", size)];
}

/** Returns, as JSON writes them, the numbers that typed text can mean in any of the locales. One is a clear answer. */
export function readings(text: string, locales: string[]): string[] {
  const all = locales.flatMap((locale) => inLocale(plain(text), locale));
  return [...new Set(all.filter((digits) => digits !== undefined))];
}

/** Writes a JSON number for editing: with the locale's decimal separator, and no groups. */
export const localDigits = (digits: string, locale: string) => digits.replace(".", notation(locale).decimal);
