import type { Schemas } from "../api/client";
import { isNumber } from "../api/json";
import { toLocalInput } from "../i18n/format";
import { numberText, quoted, readNumber } from "../i18n/typed";
import { Checkbox, Input, Select, Textarea } from "../kit";
import { PersonInput } from "../kit/PersonInput";
import { readJSON } from "../kit/Variables";
import { m } from "./messages";
import { toMoment } from "./moments";

/** A typed field of a ticket, or a Camunda 7 form field. */
export interface FieldSpec {
  name: string;
  label: string;
  type: Schemas["TicketField"]["type"];
  options: [string, string][];
  required?: boolean;
  readOnly?: boolean;
  /** As in Camunda 7, a number must be less than max. */
  limits?: { min?: string; max?: string; whole?: boolean; minLength?: number; maxLength?: number };
}

const ticketFieldSpec = ({ name, label, type, required, options = [], optionLabels }: Schemas["TicketField"]): FieldSpec => ({
  name,
  label: label || name,
  type,
  required,
  options: options.map((option) => [option, new Map(Object.entries(optionLabels ?? {})).get(option) ?? option]),
});

/** The fields that a new ticket asks for besides those of its form. */
export const newTicketFields = ({ fields = [] }: Schemas["TicketType"]) =>
  fields.filter(({ access }) => access?.requester === "set" && !access.inForm).map(ticketFieldSpec);

/** The fields that staff may edit by hand. One that is required may still be empty while another is edited. */
export const editableFields = ({ fields = [] }: Schemas["TicketType"]) =>
  fields.filter(({ access }) => access?.staff === "set").map((field) => ({ ...ticketFieldSpec(field), required: false }));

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
    limits: { min, max, whole: true, minLength: Number(minlength) || undefined, maxLength: Number(maxlength) || undefined },
  };
}

/** Returns the text of a value's control. */
export function toText({ type }: FieldSpec, value: unknown): string {
  if (value === null || value === undefined) return "";
  if (type === "number" && isNumber(value)) return numberText(value);
  if (type === "json" || typeof value !== "string") return JSON.stringify(value, null, 2);
  if (type === "datetime") return Number.isNaN(Date.parse(value)) ? "" : toLocalInput(value);
  return type === "date" ? toMoment("date", value).date : value;
}

/** Returns the value of a control's text, or throws an error that names the field. */
export function fromText({ type, label, limits }: FieldSpec, text: string): unknown {
  if (type === "boolean") return text === "true";
  if (!text.trim()) return null;
  if (type === "number") return withinLimits(label, readNumber(label, text), limits);
  if (type === "json") return readJSON(label, text);
  return type === "datetime" ? new Date(text).toISOString() : text;
}

function withinLimits(label: string, n: unknown, { min, max, whole }: FieldSpec["limits"] = {}) {
  const fault = (words: string) => new Error(`${quoted(label)} ${words}`);
  if (whole && !Number.isInteger(Number(n))) throw fault(m.whole);
  if (min && Number(n) < Number(min)) throw fault(m.atLeast(min));
  if (max && Number(n) >= Number(max)) throw fault(m.lessThan(max));
  return n;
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
    case "choice": {
      const options = new Map([["", "—"], ...field.options]);
      // A value that is no longer an option still shows.
      return <Select {...shared} options={[...options.set(control.value, options.get(control.value) ?? control.value)]} />;
    }
    case "person":
      return <PersonInput {...shared} />;
    case "number":
      return <Input {...shared} autoComplete="off" inputMode={Number(limits?.min) >= 0 ? "decimal" : undefined} />;
    case "date":
      return <Input {...shared} type="date" min="1000-01-01" max="9999-12-31" />;
    case "datetime":
      return <Input {...shared} type="datetime-local" min="1000-01-01T00:00" max="9999-12-30T00:00" />;
    default:
      return (
        <Textarea {...shared} rows={1} class={type === "json" ? "mono" : ""} minLength={limits?.minLength} maxLength={limits?.maxLength} />
      );
  }
}
