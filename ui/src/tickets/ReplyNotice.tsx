import { api } from "../api/client";
import { useAction } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Button, Notice, Time } from "../kit";
import { m } from "./messages";
import { pathOf, type Ticket } from "./parts";

/** Says that the requester wrote on the closed ticket, until someone answers or dismisses that. */
export function ReplyNotice({ ticket }: { ticket: Ticket }) {
  const { can } = useWorkspace();
  const dismiss = useAction(() => api.delete("/workspaces/{key}/tickets/{id}/reply", { path: pathOf(ticket) }));
  if (!ticket.replied) return null;
  if (!can("work")) return <Notice>{m.replyPassedOn}</Notice>;
  return (
    <Notice tone="warning">
      <p>
        {m.replied} · <Time at={ticket.replied} />
      </p>
      <Button small class="notice-button" busy={dismiss.busy} onClick={() => dismiss.run()}>
        {m.needsNoAnswer}
      </Button>
    </Notice>
  );
}
