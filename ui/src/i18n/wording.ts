/** An error of the server, or one of its values. The code is the Go format from which the text was made. */
export interface Message {
  text: string;
  code?: string;
  values?: Message[];
}

const verb = /%[-+#\d.]*[a-zA-Z%]/g;
const longestStored = 600;
const deepestStored = 3;
const verbsOf = (code: string) => (code.match(verb) ?? []).filter((found) => found !== "%%");
const explained = ({ code = "", values = [] }: Message): number =>
  values.reduce((sum, value) => sum + explained(value), code.replace(verb, "").length);

/** Matches the texts that a code gives, and captures their values. */
function patternOf(code: string): RegExp {
  const parts = code.split(new RegExp(`(${verb.source})`)).map((part, i) => {
    if (i % 2 === 0 || part === "%%") return part.replace("%%", "%").replace(/[^\w\s]/g, "\\$&");
    return part.endsWith("q") ? String.raw`"((?:[^"\\]|\\.)*)"` : part.endsWith("d") ? String.raw`(-?\d+)` : "(.*?)";
  });
  return new RegExp(`^${parts.join("")}$`);
}

/** Words the server's errors by a catalogue, in which {0} stands for an error's first value. */
export class Wording {
  constructor(
    private readonly catalogue: Record<string, string>,
    private readonly quotes: string,
  ) {}

  /** Whether the error, or any in its list, has a code. */
  knows(message: Message): boolean {
    const { code, values = [] } = this.coded(message);
    return !!code || values.some((value) => this.knows(value));
  }

  /** Returns the error as a sentence, or a list of errors as one on each line. */
  say(message: Message): string {
    const coded = this.coded(message);
    if (!coded.code && coded.values) return coded.values.map((value) => this.say(value)).join("\n");
    const text = this.phrase(coded);
    return this.beginsWithValue(coded) ? text : text.charAt(0).toUpperCase() + text.slice(1);
  }

  private phrase({ text, code, values = [] }: Message): string {
    if (!code) return values.length ? values.map((value) => this.phrase(value)).join("; ") : text;
    const verbs = verbsOf(code);
    return this.template(code).replace(/{(\d+)}/g, (_, i) => {
      const value = this.phrase(values[i] ?? { text: "" });
      return verbs[i]?.endsWith("q") ? this.quotes[0] + value + this.quotes[1] : value;
    });
  }

  private template(code: string): string {
    let i = 0;
    return this.catalogue[code] || code.replace(verb, (found) => (found === "%%" ? "%" : `{${i++}}`));
  }

  /** A value, such as a file's name, keeps its case. */
  private beginsWithValue({ code, values }: Message): boolean {
    if (!code) return true;
    const first = this.template(code).match(/^{(\d+)}/)?.[1];
    return first !== undefined && this.beginsWithValue(values?.[Number(first)] ?? { text: "" });
  }

  /** Finds the code and the values of an error that was stored as text, such as a rule's failure in a timeline. */
  private coded(message: Message): Message {
    if (message.code || message.values) return message;
    const { text } = message;
    return text.includes("\n") ? { text, values: text.split("\n").map((line) => this.parse(line)) } : this.parse(text);
  }

  /** Of several codes that could have given a text, the one that explains most of its words wins. */
  private parse(text: string, depth = 0): Message {
    if (text.length > longestStored || depth > deepestStored) return { text };
    const readings = Object.keys(this.catalogue).flatMap((code) => {
      const words = code.split(verb);
      const plausible = words.every((part) => text.includes(part)) && text.endsWith(words.at(-1) ?? "");
      const match = plausible && text.match(patternOf(code));
      if (!match) return [];
      const values = verbsOf(code).map((found, i) => {
        const value = match[i + 1] ?? "";
        return found.endsWith("q") ? { text: value.replace(/\\(["\\])/g, "$1") } : this.parse(value, depth + 1);
      });
      return { text, code, values };
    });
    return readings.sort((a, b) => explained(b) - explained(a))[0] ?? { text };
  }
}
