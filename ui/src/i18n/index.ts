export const languages = { en: "English", ru: "Русский" };
export type Language = keyof typeof languages;

const wanted = [localStorage.getItem("potok.language") ?? "", ...navigator.languages].map((tag) => tag.slice(0, 2));

/** The language is fixed while the page lives, so messages are plain constants. */
export const language = (wanted.find((code) => code in languages) ?? "en") as Language;

/** The browser's regional variant of the language, for dates and numbers. */
export const locale = navigator.languages.find((tag) => /^[a-z]{2}-[A-Z]{2}$/.test(tag) && tag.startsWith(language)) ?? language;

export function setLanguage(next: string) {
  localStorage.setItem("potok.language", next);
  location.reload();
}

/** Takes the language of a user's profile, unless one was chosen in this browser. */
export function adoptLanguage(code = "") {
  if (code in languages && code !== language && !localStorage.getItem("potok.language")) setLanguage(code);
}

/** Declares a feature's catalogue. The compiler makes the Russian one match the English. */
export function messages<T>(en: T, ru: NoInfer<T>): T {
  return language === "ru" ? ru : en;
}

const rules = new Intl.PluralRules(language);

/** Picks among one and other in English, or one, few and many in Russian. A # stands for the number. */
export function plural(n: number, one: string, few: string, many = few): string {
  const forms: Partial<Record<Intl.LDMLPluralRule, string>> = { one, many };
  return (forms[rules.select(n)] ?? few).replace("#", n.toLocaleString(locale));
}
