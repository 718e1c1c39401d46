import { X } from "lucide-preact";
import { useState } from "preact/hooks";
import { common } from "../i18n/common";
import { Button, Notice } from "../kit";
import { showAttribute, type TicketType } from "../tickets/values";
import { m } from "./messages";

interface Props {
  /** What the user is looking at, named as on the timeline. */
  values: Record<string, unknown>;
  /** The form's labels, by the same names. */
  labels: Map<string, string>;
  type?: TicketType;
}

/** Says which values have changed since the task was opened. */
export function Changed({ values, labels, type }: Props) {
  const [seen, setSeen] = useState(values);
  const names = Object.keys({ ...seen, ...values }).filter(
    (name) => JSON.stringify(seen[name] ?? "") !== JSON.stringify(values[name] ?? ""),
  );
  if (names.length === 0) return null;
  return (
    <Notice tone="warning" action={<Button variant="ghost" small icon={X} label={common.close} onClick={() => setSeen(values)} />}>
      <strong>{m.changed}</strong>
      {names.map((name) => {
        const [label, now] = showAttribute(name, values[name], type);
        const [, before] = showAttribute(name, seen[name], type);
        return <p key={name}>{name === "description" ? label : `${labels.get(name) ?? label}: ${before} → ${now}`}</p>;
      })}
    </Notice>
  );
}
