import { Plus, X } from "lucide-preact";
import { isNumber, parseJSON } from "../api/json";
import { messages } from "../i18n";
import { common } from "../i18n/common";
import { numberText, readNumber } from "../i18n/typed";
import { Button } from "./Button";
import { Input, Select, Textarea } from "./Fields";

const m = messages(
  {
    add: "Add a variable",
    name: "Name",
    kinds: { text: "Text", number: "Number", boolean: "Yes or no", json: "JSON" },
    twice: (name: string) => `There are two variables named “${name}”.`,
    unnamed: "A variable has a value but no name.",
    notJSON: (name: string, cause: string) => `“${name}” is not valid JSON: ${cause}`,
  },
  {
    add: "Добавить переменную",
    name: "Имя",
    kinds: { text: "Текст", number: "Число", boolean: "Да или нет", json: "JSON" },
    twice: (name) => `Имя «${name}» носят две переменные.`,
    unnamed: "У одной из переменных есть значение, но нет имени.",
    notJSON: (name, cause) => `«${name}» — некорректный JSON: ${cause}`,
  },
);

export interface VariableRow {
  name: string;
  kind: keyof typeof m.kinds;
  text: string;
  /** What it held before the edit. Such a row keeps its name. */
  was?: { kind: string; text: string };
}

export function toRows(variables: Record<string, unknown>): VariableRow[] {
  return Object.entries(variables).map(([name, value]) => {
    const kind = typeof value === "string" ? "text" : typeof value === "boolean" ? "boolean" : isNumber(value) ? "number" : "json";
    const text = typeof value === "string" ? value : kind === "number" ? numberText(value) : JSON.stringify(value, null, 2);
    return { name, kind, text, was: { kind, text } };
  });
}

/** Reads JSON, or throws an error that names it. */
export function readJSON(name: string, text: string): unknown {
  try {
    return parseJSON(text);
  } catch (error) {
    throw new Error(m.notJSON(name, (error as Error).message));
  }
}

/** Returns the variables that are new or changed. It throws an error that names a faulty row. */
export function changedVariables(rows: VariableRow[]): Record<string, unknown> {
  const names = new Set<string>();
  const changed: [string, unknown][] = [];
  for (const { kind, text, was, ...row } of rows) {
    const name = was ? row.name : row.name.trim();
    if (!name && !text) continue;
    if (!name) throw new Error(m.unnamed);
    if (names.has(name)) throw new Error(m.twice(name));
    names.add(name);
    if (was?.kind === kind && was.text === text) continue;
    const read = { text: () => text, boolean: () => text === "true", number: readNumber, json: readJSON }[kind];
    changed.push([name, read(name, text)]);
  }
  return Object.fromEntries(changed);
}

export function VariableEditor({ rows, onChange }: { rows: VariableRow[]; onChange: (rows: VariableRow[]) => void }) {
  return (
    <div class="variables">
      {rows.map((row, i) => {
        const set = (change: Partial<VariableRow>) => onChange(rows.with(i, { ...row, ...change }));
        const value = { label: `${common.value} ${row.name}`, bare: true, onChange: (text: string) => set({ text }) };
        return (
          <div key={i} class="variable">
            <Input
              label={m.name}
              bare
              placeholder={m.name}
              class="mono"
              value={row.name}
              readOnly={!!row.was}
              onChange={(name) => set({ name })}
            />
            <Select label={`${common.type} ${row.name}`} bare value={row.kind} options={m.kinds} onChange={(kind) => set({ kind })} />
            {row.kind === "boolean" ? (
              <Select {...value} value={row.text === "true" ? "true" : "false"} options={{ true: common.yes, false: common.no }} />
            ) : (
              <Textarea {...value} rows={1} placeholder={common.value} class={row.kind === "text" ? "" : "mono"} value={row.text} />
            )}
            {!row.was && <Button variant="ghost" icon={X} label={common.remove} onClick={() => onChange(rows.toSpliced(i, 1))} />}
          </div>
        );
      })}
      <Button variant="ghost" icon={Plus} onClick={() => onChange([...rows, { name: "", kind: "text", text: "" }])}>
        {m.add}
      </Button>
    </div>
  );
}
