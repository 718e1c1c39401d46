import type { Schemas } from "../api/client";
import { toLocalInput } from "../i18n/format";
import { Checkbox, Input, Select, Textarea } from "../kit";
import { readJSON, readNumber } from "../kit/Variables";

/** A typed field of a ticket, or a Camunda 7 form field. */
export interface FieldSpec {
  name: string;
  label: string;
  type: Schemas["TicketField"]["type"];
  options: [string, string][];
  required?: boolean;
  readOnly?: boolean;
  limits?: { min?: string; max?: string; step?: string; minLength?: number; maxLength?: number };
}

export const ticketFieldSpec = ({ name, label, type, required, options = [] }: Schemas["TicketField"]): FieldSpec => ({
  name,
  label: label || name,
  type,
  required,
  options: options.map((option) => [option, option]),
});

const camundaTypes: Record<string, FieldSpec["type"]> = { long: "number", boolean: "boolean", date: "date", enum: "choice" };

export function formFieldSpec({ id, label, type, constraints, options = [] }: Schemas["InboxFormField"]): FieldSpec {
  const { required, readonly, min, max, minlength, maxlength } = constraints ?? {};
  return {
    name: id,
    label,
    type: camundaTypes[type] ?? "text",
    options: options.map((option) => [option.id, option.name]),
    required: required !== undefined,
    readOnly: readonly !== undefined,
    limits: { min, max, step: "1", minLength: Number(minlength) || undefined, maxLength: Number(maxlength) || undefined },
  };
}

/** Returns the text of a value's control. */
export function toText({ type }: FieldSpec, value: unknown): string {
  if (value === null || value === undefined) return "";
  if (type === "json" || typeof value !== "string") return JSON.stringify(value, null, 2);
  if (type === "datetime") return Number.isNaN(Date.parse(value)) ? "" : toLocalInput(value);
  return type === "date" ? value.slice(0, 10) : value;
}

/** Returns the value of a control's text, or throws an error that names the field. */
export function fromText({ type, label }: FieldSpec, text: string): unknown {
  if (type === "boolean") return text === "true";
  if (!text.trim()) return null;
  if (type === "number") return readNumber(label, text);
  if (type === "json") return readJSON(label, text);
  return type === "datetime" ? new Date(text).toISOString() : text;
}

export function TypedField({
  field,
  disabled,
  ...control
}: {
  field: FieldSpec;
  disabled?: boolean;
  value: string;
  onChange: (text: string) => void;
}) {
  const { label, type, required, limits } = field;
  const shared = { ...control, label, required, disabled: disabled || field.readOnly };
  switch (type) {
    case "boolean":
      return (
        <Checkbox
          label={label}
          disabled={shared.disabled}
          checked={control.value === "true"}
          onChange={(on) => control.onChange(String(on))}
        />
      );
    case "choice":
      return <Select {...shared} options={[["", "—"], ...field.options]} />;
    case "number":
      return <Input {...shared} type="number" min={limits?.min} max={limits?.max} step={limits?.step ?? "any"} />;
    case "date":
      return <Input {...shared} type="date" max="9999-12-31" />;
    case "datetime":
      return <Input {...shared} type="datetime-local" max="9999-12-30T00:00" />;
    default:
      return (
        <Textarea {...shared} rows={1} class={type === "json" ? "mono" : ""} minLength={limits?.minLength} maxLength={limits?.maxLength} />
      );
  }
}
