import { useRef } from "preact/hooks";
import type { Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { wordRefusal } from "../i18n/errors";
import { formatNumber, formatTime } from "../i18n/format";
import { Badge, Notice, Select, Stat, Table } from "../kit";
import { m } from "./messages";
import { type Outcome, type Progress, shownFaults } from "./progress";

export function Outcomes({ progress: { totals, first, faulty, unknown = [] } }: { progress: Progress }) {
  const strangers = unknown.filter(({ kind }) => kind === "person").map(({ value }) => value);
  return (
    <>
      <div class="columns import-totals">
        {(Object.keys(m.totals) as (keyof typeof m.totals)[]).map((name) => (
          <Stat
            key={name}
            label={m.totals[name]}
            value={formatNumber(totals[name])}
            tone={name === "failed" && totals.failed ? "danger" : undefined}
          />
        ))}
      </div>
      {strangers.length > 0 && <Notice>{m.strangers(strangers.join(", "))}</Notice>}
      {faulty.length > 0 && (
        <>
          <Notice tone="warning">
            {m.failedHint} {totals.failed > shownFaults && m.firstOf(shownFaults)}
          </Notice>
          <Rows label={m.faultyRows} rows={faulty} />
        </>
      )}
      {first.length > 0 && <Rows label={m.firstRows} rows={first} />}
    </>
  );
}

function Rows({ label, rows }: { label: string; rows: Outcome[] }) {
  const describe = ({ number, name, state, created, problem }: Outcome) => (
    <div class="import-row">
      {number && `#${number} `}
      {name}
      {state && created && <p class="hint">{`${m.states[state]} · ${formatTime(created)}`}</p>}
      {problem && <p class="text-danger">{wordRefusal(400, problem)}</p>}
    </div>
  );
  return (
    <section>
      <h3>{label}</h3>
      <Table
        label={label}
        rows={rows}
        rowKey={({ line }) => line}
        columns={[
          { title: m.line, align: "fit", cell: ({ line }) => line },
          { title: m.row, cell: describe },
          {
            title: m.result,
            align: "fit",
            cell: ({ action }) => <Badge tone={action === "failed" ? "danger" : "neutral"}>{m.actions[action]}</Badge>,
          },
        ]}
      />
    </section>
  );
}

interface WordsProps {
  workspace: string;
  unknown?: Schemas["UnknownValue"][];
  words: Record<string, string>;
  disabled: boolean;
  onChange: (words: Record<string, string>) => void;
}

/** Asks what the file's unknown words mean. A word stays listed after it has been given a meaning. */
export function UnknownWords({ workspace, unknown = [], words, disabled, onChange }: WordsProps) {
  const listed = useRef(new Map<string, keyof typeof m.wordKinds>()).current;
  for (const { kind, value } of unknown) if (kind !== "person") listed.set(value, kind);
  const types = useList("/workspaces/{key}/types", { path: { key: workspace } }).data ?? [];
  const states = Object.entries(m.states);
  // A dash means no type.
  const meanings = {
    state: states,
    status: states,
    priority: Object.entries(m.priorities),
    type: [["-", m.noType], ...types.map(({ key, name }) => [key, name])] as [string, string][],
  };
  if (listed.size === 0) return null;
  return (
    <section class="choices">
      <h3>{m.words}</h3>
      <div class="columns import-options">
        {[...listed].map(([word, kind]) => (
          <Select
            key={word}
            label={`${m.wordKinds[kind]}: ${word}`}
            value={words[word] ?? (kind === "status" ? "open" : "")}
            disabled={disabled}
            options={[...(word in words || kind === "status" ? [] : [["", m.unchosen] as [string, string]]), ...meanings[kind]]}
            onChange={(meaning) => onChange({ ...words, [word]: meaning })}
          />
        ))}
      </div>
    </section>
  );
}
