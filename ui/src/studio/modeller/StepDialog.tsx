import type Modeler from "bpmn-js/lib/Modeler";
import type { Element } from "bpmn-js/lib/model/Types";
import { Play, Plus, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { useAction, useList } from "../../api/hooks";
import { useWorkspace } from "../../app/session";
import { common } from "../../i18n/common";
import { Button, Checkbox, FormDialog, Input, Notice, Select, Textarea } from "../../kit";
import { Revealed } from "../../settings/Revealed";
import { forms, inserted, type Kind, type StepField } from "../../steps/forms";
import { m } from "../../steps/messages";
import { Exchanged } from "../../steps/Status";
import { useTicketTypes } from "../../tickets/values";
import type { Dialect } from "./dialect";
import { type Inputs, readInputs, writeInputs } from "./steps";

const ticketVariables = ["ticketNumber", "ticketTitle", "ticketRequester", "ticketAssignee", "ticketPriority", "ticketId"];

/** The variables that a model's steps and tasks set, as far as its text shows. */
function setInModel(xml: string) {
  const named = [
    ...xml.matchAll(/(?:resultVariable="|key="resultVariable" value="|:output [^>]*target="|outputParameter name=")([\p{L}\p{N}_]+)/gu),
  ];
  const results = [...xml.matchAll(/resultExpression"[^{]*\{([^"<]*)/g)].flatMap(([, body = ""]) => [
    ...body.matchAll(/([\p{L}_][\p{L}\p{N}_]*)\s*:/gu),
  ]);
  return [...named, ...results].map(([, name = ""]) => name);
}

/** Reads a sample as JSON if it is, so that 5 is a number. */
function sampleOf(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

interface Props {
  editor: Modeler;
  element: Element;
  kind: Kind;
  dialect: Dialect;
  xml: string;
  onClose: () => void;
}

export function StepDialog({ editor, element, kind, dialect, xml, onClose }: Props) {
  const { key } = useWorkspace();
  const [inputs, setInputs] = useState(() => readInputs(element, dialect));
  const [samples, setSamples] = useState<Record<string, string>>({});
  const secrets = useList("/secrets", { query: { tenant: key } }).data ?? [];
  const fields = useTicketTypes(key).data?.flatMap((type) => type.fields ?? []) ?? [];
  const variables = [...new Set([...fields.map(({ name }) => name), ...setInModel(xml), ...ticketVariables])];
  const picks: [string, string][] = [
    ["", m.insertShort],
    ...variables.map((name): [string, string] => [name, name]),
    ...(kind === "potok:http" ? secrets : []).map(({ name }): [string, string] => [`{{secrets.${name}}}`, m.secretNamed(name)]),
  ];

  const sourceOf = (name: string) => inputs.find(([other]) => other === name)?.[1] ?? "";
  const put = (name: string, source: string) =>
    setInputs((all) =>
      all.some(([other]) => other === name) ? all.map((old) => (old[0] === name ? [name, source] : old)) : [...all, [name, source]],
    );
  const applies = ({ only }: StepField) => !only || only === sourceOf("authentication.type");
  const isKept = ([name]: Inputs[0]) => !name.endsWith(".") && !forms[kind].some((field) => field.name === name && !applies(field));
  const write = () => writeInputs(element, dialect, inputs.filter(isKept), editor.get("modeling"), editor.get("bpmnFactory"));

  const expressions = inputs.flatMap(([name, source]) => (/Expression$/.test(name) ? [] : (source.match(/^=.*|\$\{.*?\}/gs) ?? [])));
  const words = new Set(expressions.flatMap((text) => text.replace(/"(\\.|[^"\\])*"/g, "").match(/[\p{L}\p{N}_]+/gu) ?? []));
  const used = variables.filter((name) => words.has(name));
  const [result, setResult] = useState<Awaited<ReturnType<typeof tryIt>>>();
  async function tryIt() {
    // The step is tried as it is typed, and the model stays as it was until it is saved.
    write();
    const { xml: content = "" } = await editor.saveXML();
    editor.get<{ undo(): void }>("commandStack").undo();
    const variables = Object.fromEntries(used.map((name) => [name, sampleOf(samples[name] ?? "")]));
    return api.post("/workspaces/{key}/step-trials", { path: { key }, body: { content, element: element.id, variables } });
  }
  const trial = useAction(tryIt, { onDone: setResult });

  function value(label: string, source: string, onChange: (source: string) => void, field?: StepField) {
    const control = { label, value: source, onChange, placeholder: field?.example, required: field?.required };
    return (
      <div class="step-value">
        {field?.kind === "long" ? <Textarea {...control} rows={3} /> : <Input {...control} />}
        <Select
          label={m.insert(label)}
          bare
          options={picks}
          value=""
          onChange={(pick) => onChange(inserted(source, pick, dialect === "camunda7"))}
        />
      </div>
    );
  }
  function pairs({ name, label }: StepField) {
    const prefix = `${name}.`;
    const change = (i: number, pair: Inputs[0]) => setInputs(inputs.with(i, pair));
    return (
      <section key={name} class="stack" aria-label={label}>
        {(sourceOf(name) || name === "body") && !inputs.some(([other]) => other.startsWith(prefix)) ? (
          value(label, sourceOf(name), (source) => put(name, source), { name, label, kind: "long" })
        ) : (
          <h3>{label}</h3>
        )}
        {inputs.map(
          ([target, source], i) =>
            target.startsWith(prefix) && (
              <div key={i} class="row">
                <Input
                  label={common.name}
                  value={target.slice(prefix.length)}
                  onChange={(typed) => change(i, [prefix + typed.trim(), source])}
                />
                {value(m.value, source, (source) => change(i, [target, source]))}
                <Button variant="ghost" small icon={X} label={common.remove} onClick={() => setInputs(inputs.toSpliced(i, 1))} />
              </div>
            ),
        )}
        {!sourceOf(name) && (
          <div>
            <Button small icon={Plus} onClick={() => setInputs([...inputs, [prefix, ""]])}>
              {m.add}
            </Button>
          </div>
        )}
      </section>
    );
  }
  function control(field: StepField) {
    const { name, label, options } = field;
    const [source, onChange] = [sourceOf(name), (source: string) => put(name, source)];
    if (field.kind === "pairs") return pairs(field);
    if (field.kind === "flag")
      return <Checkbox key={name} label={label} checked={source === "true"} onChange={(on) => onChange(on ? "true" : "")} />;
    if (field.kind === "setting")
      return <Input key={name} label={label} class="mono" placeholder={field.example} value={source} onChange={onChange} />;
    if (options)
      return (
        <Select key={name} label={label} options={{ ...options, [source]: options[source] ?? source }} value={source} onChange={onChange} />
      );
    return <div key={name}>{value(label, source, onChange, field)}</div>;
  }

  const tryButton = (
    <Button icon={Play} busy={trial.busy} onClick={() => trial.run()}>
      {m.tryIt}
    </Button>
  );
  return (
    <FormDialog title={m.kinds[kind]} wide extra={tryButton} onClose={onClose} onSubmit={async () => write()}>
      <p class="hint">{m.valueHint}</p>
      {forms[kind].filter(applies).map(control)}
      <section class="stack" aria-label={m.sample}>
        <h3>
          {m.tryIt} <span class="hint">{m.tryHint}</span>
        </h3>
        {used.map((name) => (
          <Input key={name} label={name} value={samples[name] ?? ""} onChange={(text) => setSamples({ ...samples, [name]: text })} />
        ))}
      </section>
      {result && !trial.busy && (
        <Revealed>
          <div class="stack">
            {result.error && <Notice tone="danger">{result.error}</Notice>}
            {result.errorCode && <Notice tone="warning">{m.thrown(result.errorCode)}</Notice>}
            {result.exchanges.flatMap(({ request, reply }, i) => [
              <Exchanged key={`request ${i}`} title={m.request} text={request} />,
              <Exchanged key={`reply ${i}`} title={m.reply} text={reply} />,
            ])}
            <Exchanged title={m.result} text={result.variables && JSON.stringify(result.variables, null, 2)} />
          </div>
        </Revealed>
      )}
    </FormDialog>
  );
}
