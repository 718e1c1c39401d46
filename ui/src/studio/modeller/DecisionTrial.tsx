import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Schemas } from "../../api/client";
import { useAction } from "../../api/hooks";
import { useWorkspace } from "../../app/session";
import { wordError } from "../../i18n/errors";
import { Button, Form, Notice } from "../../kit";
import { changedVariables, VariableEditor, type VariableRow } from "../../kit/Variables";
import { m } from "./messages";

interface Props {
  decision: string;
  /** Unknown while the file has an error. */
  inputs?: Schemas["DecisionInput"][];
  current: () => string;
  table: RefObject<HTMLElement>;
}

const kinds: Record<string, VariableRow["kind"]> = { number: "number", boolean: "boolean", context: "json" };

const rowFor = ({ name, type }: Schemas["DecisionInput"]): VariableRow => ({ name, kind: kinds[type] ?? "text", text: "" });

/** Evaluates the decision as it stands in the editor, and marks the rules that match. */
export function DecisionTrial({ decision, inputs, current, table }: Props) {
  const { key } = useWorkspace();
  const [rows, setRows] = useState<VariableRow[]>([]);
  const [tried, setTried] = useState<{ content: string; values: string; outcome: Schemas["TrialResult"] }>();
  // Rows follow the table's inputs, and those that hold a value stay.
  useEffect(() => {
    if (!inputs) return;
    setRows((old) => {
      const filled = old.filter((row) => row.text);
      const listed = inputs.map((input) => filled.find((row) => row.name === input.name) ?? rowFor(input));
      const next = [...listed, ...filled.filter((row) => !listed.includes(row))];
      return JSON.stringify(next) === JSON.stringify(old) ? old : next;
    });
  }, [inputs]);

  // Empty rows come and go with the table's inputs, which must not take a result away.
  const given = rows.filter((row) => row.text || row.kind === "boolean");
  const values = JSON.stringify(given);
  const evaluate = useAction(
    async () => {
      const content = current();
      const variables = changedVariables(given);
      const outcome = await api.post("/workspaces/{key}/decision-trials", { path: { key }, body: { content, decision, variables } });
      setTried({ content, values, outcome });
    },
    { inline: true },
  );
  const outcome = tried?.content === current() && tried.values === values ? tried.outcome : undefined;
  // The result follows the table. An edit can also reach the file only just after the button was pressed.
  const outdated = tried?.values === values && !outcome ? tried : undefined;
  useEffect(() => {
    if (outdated) evaluate.run();
  }, [outdated, evaluate.run]);
  const matched = outcome?.trace.find(({ id }) => id === decision)?.rules;

  useEffect(() => {
    const lines = [...(table.current?.querySelectorAll("tbody > tr") ?? [])];
    const marked = matched?.flatMap(({ index }) => lines[index - 1] ?? []) ?? [];
    for (const line of marked) line.setAttribute("data-matched", "");
    return () => {
      for (const line of marked) line.removeAttribute("data-matched");
    };
  }, [matched, table]);

  return (
    <section class="editor-panel decision-trial" aria-label={m.trial}>
      <Form class="stack" onSubmit={evaluate.run}>
        <VariableEditor rows={rows} onChange={setRows} />
        <Button type="submit" variant="primary" busy={evaluate.busy}>
          {m.evaluate}
        </Button>
        <div class="stack" role="status">
          {evaluate.error && <Notice tone="danger">{evaluate.error.message}</Notice>}
          {outcome?.error && <Notice tone="danger">{wordError(outcome.error)}</Notice>}
          {outcome && !outcome.error && (
            <>
              {outcome.trace.at(-1)?.kind === "decisionTable" && (
                <p>{matched?.length ? m.matched(matched.map(({ index }) => index)) : m.noRule}</p>
              )}
              <pre class="mono prose">{JSON.stringify(outcome.result ?? null, null, 2)}</pre>
            </>
          )}
        </div>
      </Form>
    </section>
  );
}
