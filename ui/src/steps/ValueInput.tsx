import { useLayoutEffect, useRef } from "preact/hooks";
import { Input, Select, Textarea } from "../kit";
import type { StepField } from "./forms";
import { m } from "./messages";
import { insertion, type Language } from "./text";

interface Props {
  field: Omit<StepField, "name">;
  value: string;
  onChange: (text: string) => void;
  language: Language;
  /** Variables, and secrets as "secrets.NAME", each with its label. */
  picks: [string, string][];
}

/** An input of a step, with a list that puts a variable or a secret at the cursor. */
export function ValueInput({ field, value, onChange, language, picks }: Props) {
  const root = useRef<HTMLDivElement>(null);
  const cursor = useRef<number>();
  const box = () => root.current?.querySelector<HTMLInputElement | HTMLTextAreaElement>("input, textarea");
  useLayoutEffect(() => {
    if (cursor.current === undefined) return;
    box()?.focus();
    box()?.setSelectionRange(cursor.current, cursor.current);
    cursor.current = undefined;
  });
  function insert(pick: string) {
    const before = value.slice(0, box()?.selectionStart ?? value.length);
    const upToCursor = before + insertion(before, pick, language);
    cursor.current = upToCursor.length;
    onChange(upToCursor + value.slice(box()?.selectionEnd ?? value.length));
  }
  const control = { label: field.label, value, onChange, placeholder: field.example, required: field.required };
  return (
    <div ref={root} class="step-value">
      {field.kind === "long" ? <Textarea {...control} rows={3} /> : <Input {...control} />}
      <Select label={m.insert(field.label)} bare options={[["", m.insertShort], ...picks]} value="" onChange={insert} />
    </div>
  );
}
