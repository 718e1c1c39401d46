import { useMemo } from "preact/hooks";
import { Diagram } from "../../diagram";
import { Badge } from "../../kit";
import { type Change, changesBetween } from "./changes";
import { m } from "./messages";
import type { Kind } from "./templates";

interface Side {
  title: string;
  text: string;
}

const tones = { added: "success", removed: "danger", changed: "warning" } as const;
const signs = { added: "+", removed: "−", changed: "~" };
const corner = "top-left" as const; // An event has its label below.
const maxListed = 200;

/** Shows what a text changes in another: on the diagram of each if they are processes, and as a list. */
export function Comparison({ kind, before, after }: { kind: Kind; before: Side; after: Side }) {
  const changes = useMemo(() => {
    try {
      return changesBetween(kind, before.text, after.text);
    } catch (error) {
      return error as Error;
    }
  }, [kind, before.text, after.text]);
  if (changes instanceof Error) return <p class="muted">{m.incomparable(changes.message)}</p>;
  return (
    <section class="comparison stack" aria-label={m.differences}>
      {kind === "bpmn" && (
        <div class="comparison-sides">
          <MarkedDiagram {...before} changes={changes} hidden="added" />
          <MarkedDiagram {...after} changes={changes} hidden="removed" />
        </div>
      )}
      {changes.length === 0 && <p class="muted">{before.text.trim() === after.text.trim() ? m.identical : m.onlyLayout}</p>}
      <ul>
        {changes.slice(0, maxListed).map(({ id, type, name, change, moved, details }) => (
          <li key={id}>
            <Badge tone={tones[change]}>{m.changes[change]}</Badge>
            <div>
              <strong>{name}</strong> <span class="hint">{m.parts[type]}</span>
              {moved && <p class="muted">{m.moved}</p>}
              {details.map(({ what, before, after }) => (
                <p key={what}>
                  <span class="muted">{m.settings[what] ?? what}:</span> {before !== undefined && <del>{before || "∅"}</del>}
                  {before !== undefined && after !== undefined && " → "}
                  {after !== undefined && <ins>{after || "∅"}</ins>}
                </p>
              ))}
            </div>
          </li>
        ))}
      </ul>
      {changes.length > maxListed && <p class="muted">{m.moreChanges(changes.length - maxListed)}</p>}
    </section>
  );
}

function MarkedDiagram({ title, text, changes, hidden }: Side & { changes: Change[]; hidden: Change["change"] }) {
  const drawing = useMemo(() => {
    const shown = changes.filter(({ change, type }) => change !== hidden && type !== "process" && type !== "collaboration");
    const groups = [...Map.groupBy(shown, ({ change }) => change)];
    return {
      focus: shown.find(({ type }) => /Task|task|Event|Gateway|Activity/.test(type))?.id,
      markers: Object.fromEntries(groups.map(([change, all]) => [change, all.map(({ id }) => id)])),
      badges: shown
        .filter(({ type }) => type !== "sequenceFlow")
        .map(({ id, change }) => ({ element: id, text: signs[change], title: m.changes[change], tone: tones[change], corner })),
    };
  }, [changes, hidden]);
  return (
    <figure>
      <figcaption class="hint">{title}</figcaption>
      <Diagram xml={text} inline {...drawing} />
    </figure>
  );
}
