/** An error of the server, or one of its values. The code is the Go format from which the text was made. */
export interface Message {
  text: string;
  code?: string;
  values?: Message[];
}

const verb = /%[-+#\d.]*[a-zA-Z%]/g;
const longestStored = 2000;
const verbsOf = (code: string) => (code.match(verb) ?? []).filter((found) => found !== "%%");
const wordsOf = (code: string) => code.replace(verb, "");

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
    const { text } = message;
    if (message.code || message.values || text.length > longestStored) return message;
    if (text.includes("\n")) return { text, values: text.split("\n").map((line) => this.coded({ text: line })) };
    const [code] = Object.keys(this.catalogue)
      .filter((code) => code.split(verb).every((words) => text.includes(words)) && patternOf(code).test(text))
      .sort((a, b) => wordsOf(b).length - wordsOf(a).length);
    if (!code) return message;
    const verbs = verbsOf(code);
    const values = (text.match(patternOf(code)) ?? []).slice(1).map((value, i) => {
      return verbs[i]?.endsWith("q") ? { text: value.replace(/\\(["\\])/g, "$1") } : this.coded({ text: value });
    });
    return { text, code, values };
  }
}
