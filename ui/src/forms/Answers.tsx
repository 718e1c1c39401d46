import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import { lazy } from "../kit";
import { useDraft } from "../kit/draft";
import { changedVariables, toRows, VariableEditor } from "../kit/Variables";
import { type FieldSpec, fromText, TypedField, toText } from "./fields";

const FormView = lazy(() => import("./FormView"));

export interface Filled {
  data: Record<string, unknown>;
  /** What was chosen in the form's file pickers. */
  files: File[];
}

export interface FormHandle {
  /** Returns what was entered. On a fault it throws, or else shows the fault itself and returns nothing. */
  collect(): Filled | undefined;
}

interface Props {
  /** A form-js schema. Without one the fields are shown, and without those a variable editor. */
  schema?: unknown;
  fields?: FieldSpec[];
  /** The values to begin with. Later changes to them are ignored, so as not to wipe what is typed. */
  values: Record<string, unknown>;
  /** Collects only the fields that the user changed. */
  changedOnly?: boolean;
  readOnly?: boolean;
  /** The key under which what is typed is kept. */
  draft: string;
  handle: RefObject<FormHandle | undefined>;
}

/** The inputs of a task or a ticket. It belongs inside a Form. */
export function Answers(props: Props) {
  if (props.schema) return <SchemaAnswers {...props} />;
  return props.fields ? <FieldAnswers {...props} /> : <VariableAnswers {...props} />;
}

function SchemaAnswers({ schema, values, readOnly, draft, handle }: Props) {
  const [typed, setTyped] = useDraft(`${draft}/form`, {});
  const [restored] = useState(typed);
  return (
    <FormView
      schema={schema}
      data={{ ...values, ...restored }}
      readOnly={readOnly}
      handle={handle}
      onEdit={(edited) => setTyped({ ...restored, ...edited })}
    />
  );
}

function FieldAnswers({ fields = [], values, changedOnly, readOnly, draft, handle }: Props) {
  const [before] = useState(() => new Map(Object.entries(values)));
  const [typed, setTyped] = useDraft<[string, string][]>(`${draft}/fields`, []);
  const texts = new Map(typed);
  // An untouched value goes back as it came, since its control may show it rounded.
  const read = (field: FieldSpec) => {
    const text = texts.get(field.name);
    return text === undefined ? (before.get(field.name) ?? fromText(field, "")) : fromText(field, text);
  };
  const sent = fields.filter((field) => !field.readOnly && (!changedOnly || texts.has(field.name)));
  handle.current = { collect: () => ({ data: Object.fromEntries(sent.map((field) => [field.name, read(field)])), files: [] }) };
  return (
    <>
      {fields.map((field) => (
        <TypedField
          key={field.name}
          field={field}
          disabled={readOnly}
          value={texts.get(field.name) ?? toText(field, before.get(field.name))}
          onChange={(text) => setTyped([...texts.set(field.name, text)])}
        />
      ))}
    </>
  );
}

function VariableAnswers({ values, readOnly, draft, handle }: Props) {
  const [rows, setRows] = useDraft(`${draft}/variables`, toRows(values));
  handle.current = { collect: () => ({ data: changedVariables(rows), files: [] }) };
  return (
    <fieldset disabled={readOnly}>
      <VariableEditor rows={rows} onChange={setRows} />
    </fieldset>
  );
}
