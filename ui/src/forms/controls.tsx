import { Datetime, Description, Errors, Label, Numberfield, Textfield, useSingleLineTemplateEvaluation } from "@bpmn-io/form-js-viewer";
import type { ComponentChildren, ComponentProps } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ExactNumber } from "../api/json";
import { numberText, readNumber } from "../i18n/typed";
import { classes } from "../kit";
import { usePeople } from "../kit/PersonInput";
import { m } from "./messages";
import { fromMoment, hasZone, type Subtype, today, toMoment } from "./moments";

/**
 * These take the place of form-js's number and date fields. Its own read every comma as a decimal point, round long
 * numbers, turn 31 February into March, and hand a date over only some time after they lose the focus.
 */

interface Props {
  field: {
    label?: string;
    description?: string;
    validate?: { required?: boolean; min?: unknown };
    appearance?: { prefixAdorner?: string; suffixAdorner?: string };
    serializeToString?: boolean;
    subtype?: Subtype;
    properties?: { person?: unknown };
    dateLabel?: string;
    timeLabel?: string;
    timeSerializingFormat?: string;
    disallowPassedDates?: boolean;
  };
  domId: string;
  value: unknown;
  errors?: string[];
  disabled?: boolean;
  readonly?: boolean;
  onChange(update: { value: unknown }): void;
  onBlur?(): void;
}

/** Keeps what was typed for as long as the field's value is the one that it gave. */
function useTyped<T>({ value, onChange }: Props) {
  const [typed, setTyped] = useState<{ text: T; value: unknown }>();
  const type = (text: T, value: unknown) => {
    setTyped({ text, value });
    onChange({ value });
  };
  return [typed?.value === (value ?? null) ? typed?.text : undefined, type] as const;
}

/** What surrounds a field's inputs. One whose text gives no value is invalid, which holds the form back. */
function Frame({ of: props, type, children }: { of: Props; type: string; children: ComponentChildren }) {
  const { field, domId, disabled, readonly, onBlur } = props;
  const frame = useRef<HTMLDivElement>(null);
  const [fault, setFault] = useState("");
  const find = () => frame.current?.querySelector<HTMLInputElement>("input:invalid")?.validationMessage ?? "";
  // A fault is not told while someone types their way to a value.
  useLayoutEffect(() => void (fault && setFault(find())));
  const errors = fault ? [fault] : (props.errors ?? []);
  return (
    <div
      ref={frame}
      class={classes(
        `fjs-form-field fjs-form-field-${type} typed-field`,
        errors.length > 0 && "fjs-has-errors",
        disabled && "fjs-disabled",
        readonly && "fjs-readonly",
      )}
      onInvalidCapture={() => setFault(find())}
      onBlurCapture={(e) => {
        if (e.currentTarget.contains(e.relatedTarget as Node)) return;
        setFault(find());
        onBlur?.();
      }}
    >
      {children}
      <Description id={`${domId}-description`} description={field.description} />
      <Errors id={`${domId}-errors`} errors={errors} />
    </div>
  );
}

interface BoxProps {
  of: Props;
  id: string;
  label?: string;
  /** Why the text gives no value. */
  fault?: string;
  input: ComponentProps<"input">;
}

function Box({ of: { field, domId, disabled, readonly, errors }, id, label, fault = "", input }: BoxProps) {
  const element = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => element.current?.setCustomValidity(fault), [fault]);
  const before = useSingleLineTemplateEvaluation(field.appearance?.prefixAdorner ?? "");
  const after = useSingleLineTemplateEvaluation(field.appearance?.suffixAdorner ?? "");
  return (
    <div class="typed-box">
      <Label htmlFor={id} label={label} required={field.validate?.required} />
      <div class={classes("fjs-input-group", disabled && "fjs-disabled", readonly && "fjs-readonly")}>
        {before && <span class="fjs-input-adornment border-right border-radius-left">{before}</span>}
        <input
          {...(input as object)}
          ref={element}
          id={id}
          class="fjs-input"
          autoComplete="off"
          disabled={disabled}
          readOnly={readonly}
          aria-required={field.validate?.required}
          aria-invalid={!!fault || !!errors?.length}
          aria-describedby={`${domId}-description ${domId}-errors`}
        />
        {after && <span class="fjs-input-adornment border-left border-radius-right">{after}</span>}
      </div>
    </div>
  );
}

const isDigits = (value: unknown) => typeof value === "number" || (typeof value === "string" && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value));

function NumberControl(props: Props) {
  const { field, domId, value } = props;
  const [typed, type] = useTyped<string>(props);
  function read(text: string): { value: unknown; fault?: string } {
    try {
      const n = text.trim() ? readNumber(text.trim(), text) : null;
      // form-js would round a long number, so it gets the digits. The server makes a number of them.
      return { value: n instanceof ExactNumber || (n !== null && field.serializeToString) ? String(n) : n };
    } catch (error) {
      return { value: null, fault: (error as Error).message };
    }
  }
  return (
    <Frame of={props} type="number">
      <Box
        of={props}
        id={domId}
        label={field.label}
        fault={typed && read(typed).fault}
        input={{
          // A phone's keypad for decimals may have no minus.
          inputMode: Number(field.validate?.min) >= 0 ? "decimal" : undefined,
          value: typed ?? (isDigits(value) ? numberText(value) : ""),
          onInput: ({ currentTarget: { value: text } }) => type(text, read(text).value),
        }}
      />
    </Frame>
  );
}
NumberControl.config = { ...Numberfield.config, sanitizeValue: ({ value }: { value: unknown }) => (isDigits(value) ? value : null) };

function MomentControl(props: Props) {
  const { field, domId, value } = props;
  const subtype = field.subtype ?? "date";
  const [typed, type] = useTyped<{ date: string; time: string; format?: string }>(props);
  // A value that has a zone keeps one.
  const format = field.timeSerializingFormat?.startsWith("utc_") ? field.timeSerializingFormat : hasZone(value) ? "utc_offset" : undefined;
  const moment = typed ?? { ...toMoment(subtype, value), format };
  const box = (part: "date" | "time", label: string | undefined, other: string, limits?: object) => (
    <Box
      of={props}
      id={`${domId}-${part}`}
      label={label}
      fault={subtype === "datetime" && other && !moment[part] ? m.dateAndTime : ""}
      input={{
        ...limits,
        type: part,
        "aria-label": label ? undefined : m[part],
        value: moment[part],
        onInput({ currentTarget }) {
          const next = { ...moment, [part]: currentTarget.value };
          type(next, fromMoment(subtype, next, moment.format));
        },
      }}
    />
  );
  // The least year refuses one of two digits.
  const days = { min: field.disallowPassedDates && typed ? today() : "1000-01-01", max: "9999-12-31" };
  return (
    <Frame of={props} type="datetime">
      <div class="typed-boxes">
        {subtype !== "time" && box("date", field.dateLabel ?? field.label, moment.time, days)}
        {subtype !== "date" && box("time", field.timeLabel, moment.date)}
      </div>
    </Frame>
  );
}
MomentControl.config = { ...Datetime.config, sanitizeValue: ({ value }: { value: unknown }) => (typeof value === "string" ? value : null) };

/** A text field that suggests people, if its custom property "person" says so. */
function TextControl(props: Props) {
  const Text = Textfield as unknown as (props: Props) => null;
  return String(props.field.properties?.person) === "true" ? <PersonControl {...props} /> : <Text {...props} />;
}
TextControl.config = Textfield.config;

function PersonControl(props: Props) {
  const { field, domId, onChange } = props;
  const value = String(props.value ?? "");
  const list = `${domId}-people`;
  return (
    <Frame of={props} type="textfield">
      <Box of={props} id={domId} label={field.label} input={{ list, value, onInput: (e) => onChange({ value: e.currentTarget.value }) }} />
      <datalist id={list}>
        {usePeople(value).map(([name, label]) => (
          <option key={name} value={name} label={label} />
        ))}
      </datalist>
    </Frame>
  );
}

export const controls = { textfield: TextControl, number: NumberControl, datetime: MomentControl };
