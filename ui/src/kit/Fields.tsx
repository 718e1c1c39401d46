import { Search } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { classes } from "./Button";
import { useHotkey } from "./hooks";

interface Labelled {
  label: string;
  /** Keeps the label for screen readers alone. */
  bare?: boolean;
  hint?: ComponentChildren;
  error?: string;
}

interface Control {
  id: string;
  "aria-describedby"?: string;
  "aria-invalid"?: boolean;
}

/** Puts a label, a hint and an error around a control. */
export function Field({
  label,
  bare,
  hint,
  error,
  required,
  children,
}: Labelled & { required?: unknown; children: (control: Control) => ComponentChildren }) {
  const id = useId();
  const note = error || hint;
  return (
    <div class="field">
      <label for={id} class={classes(bare && "sr-only", required && "required")}>
        {label}
      </label>
      {children({ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": error ? true : undefined })}
      {note && (
        <p id={`${id}-note`} class={error ? "hint text-danger" : "hint"}>
          {note}
        </p>
      )}
    </div>
  );
}

type Props<Tag extends "input" | "textarea" | "select", V = string> = Labelled &
  Omit<ComponentProps<Tag>, "label" | "value" | "onChange"> & { value: V; onChange?: (value: V) => void };

/** Suggestions are pairs of a value and its description. */
export function Input({ label, bare, hint, error, onChange, suggestions, ...rest }: Props<"input"> & { suggestions?: [string, string][] }) {
  return (
    <Field {...{ label, bare, hint, error }} required={rest.required}>
      {(control) => (
        <>
          <input
            {...control}
            {...(suggestions && { list: `${control.id}-list`, autoComplete: "off" })}
            {...(rest as object)}
            onInput={(e) => onChange?.(e.currentTarget.value)}
          />
          {suggestions && (
            <datalist id={`${control.id}-list`}>
              {suggestions.map(([value, text]) => (
                <option key={value} value={value} label={text} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

export function Textarea({ label, bare, hint, error, onChange, ...rest }: Props<"textarea">) {
  return (
    <Field {...{ label, bare, hint, error }} required={rest.required}>
      {(control) => <textarea {...control} {...rest} onInput={(e) => onChange?.(e.currentTarget.value)} />}
    </Field>
  );
}

/** Options are pairs of a value and its label, or an object of them. */
export type Options<V extends string> = readonly (readonly [V, string])[] | Partial<Record<V, string>>;

const pairs = <V extends string>(options: Options<V>) => (Array.isArray(options) ? options : Object.entries(options)) as [V, string][];

export function Select<V extends string>({
  label,
  bare,
  hint,
  error,
  onChange,
  options,
  ...rest
}: Props<"select", V> & { options: Options<V> }) {
  return (
    <Field {...{ label, bare, hint, error }} required={rest.required}>
      {(control) => (
        <select {...control} {...rest} onChange={(e) => onChange?.(e.currentTarget.value as V)}>
          {pairs(options).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({
  label,
  bare,
  hint,
  checked,
  disabled,
  onChange,
}: Labelled & { checked: boolean; disabled?: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label class="checkbox">
      <input type="checkbox" checked={checked} disabled={disabled} onChange={(e) => onChange(e.currentTarget.checked)} />
      <span class={classes(bare && "sr-only")}>
        {label}
        {hint && <span class="hint">{hint}</span>}
      </span>
    </label>
  );
}

/** A choice among a few options that are all in sight. */
export function Segmented<V extends string>({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: V;
  options: Options<V>;
  onChange: (value: V) => void;
}) {
  return (
    <fieldset class="segmented" aria-label={label}>
      {pairs(options).map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** Reports its text once typing pauses. The key / puts the cursor in it. */
export function SearchBox({ label, value, onChange }: { label: string; value: string; onChange: (value: string) => void }) {
  const [typed, setTyped] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const report = useRef(onChange);
  report.current = onChange;
  useHotkey("/", () => input.current?.focus());
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      report.current(typed);
      setTyped(undefined);
    }, 200);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div class="search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={200}
        value={typed ?? value}
        onInput={(e) => setTyped(e.currentTarget.value)}
      />
    </div>
  );
}
