import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { Diagram } from "../../diagram";
import { FormDialog, Input, Notice, Select, useForm } from "../../kit";
import { changedVariables, toRows, VariableEditor } from "../../kit/Variables";
import { m } from "./messages";
import { drawnAs, type Model, optionsOf } from "./model";

interface Props<T> {
  title: string;
  success?: string;
  onSubmit: (value: T) => Promise<unknown>;
  onClose: () => void;
}

export function CancelDialog({ onSubmit, ...dialog }: Props<string>) {
  const [reason, setReason] = useState("");
  return (
    <FormDialog {...dialog} action={m.endForGood} danger onSubmit={() => onSubmit(reason)}>
      <p class="muted">{m.effects.cancel}</p>
      <Input label={m.reason} maxLength={4000} value={reason} onChange={setReason} />
    </FormDialog>
  );
}

export type Variables = Record<string, unknown>;

/** Edits variables, and submits those that are new or changed. */
export function VariablesDialog({
  variables,
  hint,
  children,
  onSubmit,
  ...dialog
}: Props<Variables> & { variables: Variables; action?: string; hint?: string; children?: ComponentChildren }) {
  const [rows, setRows] = useState(() =>
    Object.keys(variables).length ? toRows(variables) : [{ name: "", kind: "text" as const, text: "" }],
  );
  return (
    <FormDialog {...dialog} wide onSubmit={async () => onSubmit(changedVariables(rows))}>
      {hint && <p class="muted">{hint}</p>}
      {children}
      <VariableEditor rows={rows} onChange={setRows} />
    </FormDialog>
  );
}

// Only its event can start one of these.
const unstartable = new Set(["boundaryEvent", "startEvent"]);

export function MoveDialog({
  model,
  held,
  onSubmit,
  ...dialog
}: Props<{ from: string; moves: Schemas["Move"][]; reason: string }> & { model: Model; held: string[] }) {
  const [sources] = useState(() => [...model.nodes.values()].filter(({ id }) => held.some((element) => drawnAs(element) === id)));
  const targets = [...model.nodes.values()].filter(({ type }) => !unstartable.has(type));
  // The last one is the innermost, if a token is inside a subprocess.
  const { values, bind, set } = useForm({ from: sources.at(-1)?.id ?? "", to: "", reason: "" });
  const { from, to, reason } = values;
  const markers = useMemo(() => ({ active: [from], visited: [to] }), [from, to]);

  function submit() {
    const start: Schemas["Move"][] = to === "-" ? [] : [{ action: "start-before", element: to }];
    const remove: Schemas["Move"][] = from ? [{ action: "remove", element: from }] : [];
    return onSubmit({ from, reason, moves: [...remove, ...start] });
  }
  const removes = to === "-";
  return (
    <FormDialog {...dialog} wide action={removes ? m.removeTokens : m.kinds.move} danger={removes} onSubmit={submit}>
      <div class="framed">
        <Diagram xml={model.xml} markers={markers} onSelect={(id) => targets.some((node) => node.id === id) && set({ to: id })} />
      </div>
      <div class="columns">
        <Select label={m.from} options={[...optionsOf(sources), ["", m.addToken]]} {...bind("from")} />
        <Select
          label={m.to}
          hint={m.toHint}
          required
          options={[["", m.choose], ...optionsOf(targets), ...(from ? [["-", m.removeToken] as const] : [])]}
          {...bind("to")}
        />
      </div>
      {removes && <Notice tone="warning">{m.removalCancels}</Notice>}
      <Input label={m.reason} maxLength={4000} {...bind("reason")} />
    </FormDialog>
  );
}
