import "@bpmn-io/form-js-viewer/dist/assets/form-js.css";
import "./theme.css";
import { Form } from "@bpmn-io/form-js-viewer";
import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Notice } from "../kit";
import { submitAround } from "../kit/Dialog";
import type { Filled, FormHandle } from "./Answers";
import { m, translate } from "./messages";

interface Props {
  schema: unknown;
  /** The values to begin with. Later changes to them, or to the schema, are ignored, so as not to wipe what is typed. */
  data?: Record<string, unknown>;
  readOnly?: boolean;
  handle: RefObject<FormHandle | undefined>;
  /** Called on each change, with the values that differ from those that it began with. */
  onEdit?: (data: Record<string, unknown>) => void;
}

export default function FormView(props: Props) {
  const container = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [form, setForm] = useState<Form>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    const { schema, data, handle } = latest.current;
    const element = container.current as HTMLDivElement;
    // With its default delay, text that was just typed is wiped if the form is drawn again meanwhile.
    const options = { container: element, debounce: false };
    const form = new Form(options);
    adapt(form);

    let collecting = false;
    function collect() {
      // A date or time field hands over its value when it loses the focus.
      const focused = document.activeElement as HTMLElement | null;
      focused?.blur();
      focused?.focus();
      collecting = true;
      const { data, errors, files } = form.submit();
      collecting = false;
      // A file picker's value is only a reference to its files.
      const entered = Object.entries(data).filter(([, value]) => !files.has(value as string));
      if (Object.keys(errors).length === 0) return { data: Object.fromEntries(entered), files: [...files.values()].flat() };
      requestAnimationFrame(() => element.querySelector<HTMLElement>(".fjs-has-errors :is(input, textarea)")?.focus());
    }
    // The schema's own button submits the form around this one.
    form.on("submit", () => void (collecting || submitAround(element)));
    form.on("changed", ({ data, initialData }: Record<"data" | "initialData", Filled["data"] | null>) => {
      const edited = Object.entries(data ?? {}).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initialData?.[name]));
      if (handle.current) latest.current.onEdit?.(Object.fromEntries(edited));
    });
    form.importSchema(schema, data).then(() => {
      handle.current = { collect };
      setForm(form);
    }, setError);
    return () => {
      handle.current = undefined;
      form.destroy();
    };
  }, []);

  useEffect(() => form?.setProperty("readOnly", !!props.readOnly), [form, props.readOnly]);

  return (
    <>
      {error && <Notice tone="danger">{m.broken(error.message)}</Notice>}
      <div ref={container} class="form-view" />
    </>
  );
}

/** Translates the messages of the checks, and keeps values in a text view from being read as HTML. */
function adapt(form: Form) {
  const validator = form.get("validator") as { validateFieldInstance(field: unknown, value: unknown): string[] };
  const validate = validator.validateFieldInstance.bind(validator);
  validator.validateFieldInstance = (field, value) => validate(field, value).map(translate);

  const templating = form.get("templating") as { evaluate(template: string, context: unknown, options?: object): string };
  const evaluate = templating.evaluate.bind(templating);
  const sanitizer = (value: unknown) => String(value).replaceAll("<", "&lt;");
  // Only the components that render markup pass strict. A label would show the escapes.
  templating.evaluate = (template, context, options = {}) =>
    evaluate(template, context, "strict" in options ? { sanitizer, ...options } : options);
}
