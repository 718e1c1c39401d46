import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import { parseJSON } from "../api/json";
import { lazy } from "../kit";
import { useDraft } from "../kit/draft";
import { changedVariables, toRows, VariableEditor, type VariableRow } from "../kit/Variables";
import { type FieldSpec, fromText, TypedField, toText } from "./fields";

const FormView = lazy(() => import("./FormView"));

export interface Filled {
  data: Record<string, unknown>;
  /** What was chosen in the form's file pickers. */
  files: File[];
}

export interface FormHandle {
  /** Returns what the user has changed. On a fault it throws, or else shows the fault itself and returns nothing. */
  collect(): Filled | undefined;
}

interface Props {
  /** A form-js schema. The fields are shown below it. With neither, there is a variable editor. */
  schema?: unknown;
  fields?: FieldSpec[];
  /** The current values. Later changes reach the inputs that the user has not edited. */
  values: Record<string, unknown>;
  /** Leaves out a checkbox that has no value and was not touched. Otherwise it counts as a no. */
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

function SchemaAnswers(props: Props) {
  const { schema, values, readOnly, draft, handle } = props;
  // As text, since a draft would round numbers.
  const [typed, setTyped] = useDraft(`${draft}/edits`, "{}");
  const [restored] = useState(() => parseJSON(typed) as Filled["data"]);
  const form = useRef<FormHandle>();
  const fields = useRef<FormHandle>();
  handle.current = {
    collect() {
      const filled = form.current?.collect();
      return filled && { ...filled, data: { ...filled.data, ...fields.current?.collect()?.data } };
    },
  };
  return (
    <>
      <FormView
        schema={schema}
        data={values}
        restored={restored}
        readOnly={readOnly}
        handle={form}
        onEdit={(edited) => setTyped(JSON.stringify(edited))}
      />
      <FieldAnswers {...props} handle={fields} />
    </>
  );
}

function FieldAnswers({ fields = [], values, changedOnly, readOnly, draft, handle }: Props) {
  const current = new Map(Object.entries(values));
  const [typed, setTyped] = useDraft<[string, string][]>(`${draft}/fields`, []);
  const texts = new Map(typed);
  const before = (field: FieldSpec) => toText(field, current.get(field.name));
  const text = (field: FieldSpec) => texts.get(field.name) ?? before(field);
  const unanswered = (field: FieldSpec) => !changedOnly && field.type === "boolean" && !current.has(field.name);
  const sent = fields.filter((field) => !field.readOnly && (text(field) !== before(field) || unanswered(field)));
  handle.current = {
    collect: () => ({ data: Object.fromEntries(sent.map((field) => [field.name, fromText(field, text(field))])), files: [] }),
  };
  return (
    <>
      {fields.map((field) => (
        <TypedField
          key={field.name}
          field={field}
          disabled={readOnly}
          value={text(field)}
          onChange={(text) => setTyped([...texts.set(field.name, text)])}
        />
      ))}
    </>
  );
}

const isEdited = ({ kind, text, was }: VariableRow) => was?.kind !== kind || was.text !== text;

function VariableAnswers({ values, readOnly, draft, handle }: Props) {
  const [edited, setEdited] = useDraft<VariableRow[]>(`${draft}/edited`, []);
  // A variable that comes later goes last, so that no input changes its place under the user's hands.
  const [first] = useState(() => Object.keys(values));
  const known = toRows(values).map((row) => ({ ...(edited.find(({ name, was }) => was && name === row.name) ?? row), was: row.was }));
  const rows = [
    ...known.filter(({ name }) => first.includes(name)),
    ...edited.filter(({ was }) => !was),
    ...known.filter(({ name }) => !first.includes(name)),
  ];
  handle.current = { collect: () => ({ data: changedVariables(rows), files: [] }) };
  return (
    <fieldset disabled={readOnly}>
      <VariableEditor rows={rows} onChange={(rows) => setEdited(rows.filter(isEdited))} />
    </fieldset>
  );
}
