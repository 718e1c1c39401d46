// A step's form shows text with values in it, as in "Hello, {{name}}". The model holds that as an expression of its own
// dialect, so that it runs on Camunda too.

export type Language = "feel" | "juel";

const placeholder = /\{\{\s*(?!secrets\.)([\p{L}_][\p{L}\p{N}_ .-]*?)\s*\}\}/gu;
const misspeltSecret = /\{\{\s*secrets?\.([\w.-]+)\s*\}\}/gi;
const plainName = /^[\p{L}_][\p{L}\p{N}_]*$/u;
const quoted = /"(?:\\.|[^"\\])*"/g;
/** A string, or a name that is joined as text. */
const feelPart = /("(?:\\.|[^"\\])*")|string\((?:get or else\(([^,]+), ""\)|([^()]+))\)/g;

const isFEEL = (text: string, language: Language) => language === "feel" && text.trimStart().startsWith("=");

const feelName = (path: string) =>
  path
    .split(".")
    .map((name) => (plainName.test(name) ? name : `\`${name}\``))
    .join(".");

/** Returns what the model holds for an input. A variable without a value is left out of a text, but fails a URL. */
export function sourceOf(input: string, typed: string, language: Language): string {
  const isURL = input === "url" || input.endsWith("Endpoint");
  const text = (isURL ? typed.trim().replace(/([/=])\s+(?=\{\{)/g, "$1") : typed).replace(misspeltSecret, "{{secrets.$1}}");
  if (language === "juel") return text.replace(placeholder, (_, name) => `\${${name}}`);
  if (isFEEL(text, language)) return text.trimStart();
  const parts = text.split(placeholder);
  const [before = "", first, after = ""] = parts;
  if (first === undefined) return text;
  if (parts.length === 3 && !before.trim() && !after.trim()) return `=${feelName(first)}`;
  const asText = (name: string) => (isURL ? `string(${name})` : `string(get or else(${name}, ""))`);
  return `=${parts.flatMap((part, i) => (i % 2 ? asText(feelName(part)) : part ? JSON.stringify(part) : [])).join(" + ")}`;
}

/** The reverse of sourceOf. An expression that it cannot have written stays an expression. */
export function textOf(input: string, source: string, language: Language): string {
  const text = language === "juel" ? source.replace(/\$\{([\p{L}\p{N}_.]+)\}/gu, "{{$1}}") : feelText(source);
  return sourceOf(input, text, language) === source ? text : source;
}

function feelText(source: string): string {
  if (!source.startsWith("=")) return source;
  const mention = (name: string) => `{{${name.replaceAll("`", "")}}}`;
  const parts = [...source.matchAll(feelPart)];
  if (/^=(true|false|null)$/.test(source)) return source;
  if (parts.length === 0) return mention(source.slice(1));
  try {
    return parts.map(([, text, optional, needed = ""]) => (text ? JSON.parse(text) : mention(optional ?? needed))).join("");
  } catch {
    return source; // FEEL has escapes that JSON lacks
  }
}

/** Returns the variables that a text mentions, and those of the known ones that its expressions do. */
export function namesIn(text: string, language: Language, known: string[]): string[] {
  const code = isFEEL(text, language) ? text : (text.match(/\$\{.*?\}/gs) ?? []).join(" ");
  const words = new Set(code.replace(quoted, "").match(/[\p{L}\p{N}_]+/gu));
  const mentioned = isFEEL(text, language) ? [] : [...text.replace(misspeltSecret, "").matchAll(placeholder)];
  return [...mentioned.map(([, path = ""]) => path.replace(/\..*/, "")), ...known.filter((name) => words.has(name))];
}

/** Returns what to put at the cursor, after the given text, for a variable or for "secrets.NAME". */
export function insertion(before: string, pick: string, language: Language): string {
  if (!isFEEL(before, language)) return `{{${pick}}}`;
  const isSecret = pick.startsWith("secrets.");
  if (before.replace(quoted, "").includes('"')) return isSecret ? `{{${pick}}}` : `" + string(${feelName(pick)}) + "`;
  const operand = isSecret ? `"{{${pick}}}"` : feelName(pick);
  return /[")]\s*$/.test(before) ? ` + ${isSecret ? operand : `string(${operand})`}` : operand;
}
