import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { ApiError, api, type Schemas } from "../api/client";
import { FormDialog, Notice } from "../kit";
import { changesTo, conflicts, replacedIn } from "./edits";
import { m } from "./messages";
import { pathOf, type Ticket } from "./parts";
import { showAttribute, type TicketType } from "./values";

type Change = Schemas["TicketChange"];

/** Changes a ticket, unless what the change replaces is no longer as in this copy of it. */
export const update = (seen: Ticket, change: Change) =>
  api.patch("/workspaces/{key}/tickets/{id}", { path: pathOf(seen), body: { ...change, was: replacedIn(seen, change) } });

interface Props {
  title: string;
  /** The ticket from which the inputs were filled. */
  ticket: Ticket;
  type?: TicketType;
  wide?: boolean;
  extra?: ComponentChildren;
  /** Returns what the inputs hold. */
  entered: () => Change;
  onClose: () => void;
  children: ComponentChildren;
}

/** Saves what the user changed. If someone else has changed the same, it shows their values before it replaces them. */
export function EditDialog({ ticket, type, entered, children, ...dialog }: Props) {
  const [shown] = useState(ticket);
  const [seen, setSeen] = useState(ticket);
  const [theirs, setTheirs] = useState<ReturnType<typeof conflicts>>([]);
  async function save() {
    const change = changesTo(shown, entered());
    if (Object.keys(change).length === 0) return;
    try {
      await update(seen, change);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      const current = await api.get("/workspaces/{key}/tickets/{id}", { path: pathOf(ticket) });
      const found = conflicts(seen, current, change);
      if (found.length === 0) throw error;
      setSeen(current);
      setTheirs(found);
      throw new Error(m.conflict);
    }
  }
  return (
    <FormDialog {...dialog} action={theirs.length > 0 ? m.replaceTheirs : undefined} onSubmit={save}>
      {children}
      {theirs.length > 0 && (
        <Notice tone="warning">
          <strong>{m.theirVersion}</strong>
          {theirs.map(({ field, to }) => (
            <p key={field} class="prose">
              {showAttribute(field, to, type).join(": ")}
            </p>
          ))}
        </Notice>
      )}
    </FormDialog>
  );
}
