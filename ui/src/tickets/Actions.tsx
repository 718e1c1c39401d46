import { ArrowRightLeft, Ban, Check, Mail, Merge, Pencil, RotateCcw, Tag, Trash2, UserRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api } from "../api/client";
import { useAction } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { MergeDialog, MoveDialog, RequesterDialog } from "../everyday/dialogs";
import { w } from "../everyday/messages";
import { common } from "../i18n/common";
import { Button, confirm, FormDialog, Input, Menu, MenuItem, Textarea, useForm } from "../kit";
import { changedVariables, VariableEditor, type VariableRow } from "../kit/Variables";
import { EditDialog, update } from "./EditDialog";
import { m } from "./messages";
import { pathOf, type Ticket } from "./parts";

export interface TicketDialog {
  ticket: Ticket;
  onClose: () => void;
}

const dialogs = {
  text: TextDialog,
  status: StatusDialog,
  message: MessageDialog,
  move: MoveDialog,
  requester: RequesterDialog,
  merge: MergeDialog,
};

export function Actions({ ticket }: { ticket: Ticket }) {
  const { me } = useSession();
  const { can, base } = useWorkspace();
  const [, navigate] = useLocation();
  const [dialog, setDialog] = useState<keyof typeof dialogs>();
  const path = pathOf(ticket);
  const open = ticket.state === "open";
  const byHand = can("work") && !ticket.processKey;
  const toggle = useAction(() => update(ticket, { state: open ? "resolved" : "open" }));
  const reopen = useAction(() => api.post("/workspaces/{key}/tickets/{id}/reopen", { path }));
  const askToReopen = async () =>
    (!ticket.processKey || (await confirm({ title: `${m.reopen} #${ticket.number}?`, text: w.reopenText, action: m.reopen }))) &&
    reopen.run();
  const cancel = useAction(() => api.post("/workspaces/{key}/tickets/{id}/cancel", { path }));
  const remove = useAction(() => api.delete("/workspaces/{key}/tickets/{id}", { path }), {
    onDone: () => navigate(`${base}/tickets`, { replace: true }),
  });
  const ask = (action: string, text: string, run: () => void) => async () =>
    (await confirm({ title: `${action} #${ticket.number}?`, text, action, danger: true })) && run();
  const Open = dialog && dialogs[dialog];
  if (!can("work") && ticket.requester !== me.name) return null;
  return (
    <>
      {byHand && !ticket.merged && (
        <Button variant={open ? "primary" : undefined} icon={open ? Check : RotateCcw} busy={toggle.busy} onClick={() => toggle.run()}>
          {open ? m.resolve : m.reopen}
        </Button>
      )}
      {!open && !byHand && !ticket.merged && (
        <Button icon={RotateCcw} busy={reopen.busy} onClick={askToReopen}>
          {m.reopen}
        </Button>
      )}
      <Menu>
        <MenuItem icon={Pencil} onSelect={() => setDialog("text")}>
          {m.editTicket}
        </MenuItem>
        {open && byHand && (
          <MenuItem icon={Tag} onSelect={() => setDialog("status")}>
            {m.setStatus}
          </MenuItem>
        )}
        {open && can("work") && ticket.processKey && (
          <MenuItem icon={Mail} onSelect={() => setDialog("message")}>
            {m.sendMessage}
          </MenuItem>
        )}
        {can("work") && (
          <>
            <MenuItem icon={ArrowRightLeft} onSelect={() => setDialog("move")}>
              {w.move}
            </MenuItem>
            <MenuItem icon={UserRound} disabled={!open} onSelect={() => setDialog("requester")}>
              {w.changeRequester}
            </MenuItem>
            <MenuItem icon={Merge} disabled={ticket.merged} onSelect={() => setDialog("merge")}>
              {w.merge}
            </MenuItem>
          </>
        )}
        {open && (
          <MenuItem icon={Ban} danger onSelect={ask(m.cancelTicket, m.cancelText, cancel.run)}>
            {m.cancelTicket}
          </MenuItem>
        )}
        {can("administer") && (
          <MenuItem icon={Trash2} danger onSelect={ask(m.deleteTicket, m.deleteText, remove.run)}>
            {m.deleteTicket}
          </MenuItem>
        )}
      </Menu>
      {Open && <Open ticket={ticket} onClose={() => setDialog(undefined)} />}
    </>
  );
}

function TextDialog({ ticket, onClose }: TicketDialog) {
  const { values, bind } = useForm({ title: ticket.title, description: ticket.description });
  return (
    <EditDialog title={m.editTicket} ticket={ticket} wide onClose={onClose} entered={() => values}>
      <Input label={m.title} required {...bind("title")} />
      <Textarea label={m.description} {...bind("description")} />
    </EditDialog>
  );
}

function StatusDialog({ ticket, onClose }: TicketDialog) {
  const [status, setStatus] = useState(ticket.status);
  return (
    <EditDialog title={m.setStatus} ticket={ticket} onClose={onClose} entered={() => ({ status })}>
      <Input label={common.status} required value={status} onChange={setStatus} />
    </EditDialog>
  );
}

function MessageDialog({ ticket, onClose }: TicketDialog) {
  const [name, setName] = useState("");
  const [rows, setRows] = useState<VariableRow[]>([]);
  const send = async () =>
    api.post("/workspaces/{key}/tickets/{id}/messages", {
      path: pathOf(ticket),
      body: { name: name.trim(), variables: changedVariables(rows) },
    });
  return (
    <FormDialog title={m.sendMessage} action={m.send} success={m.messageSent} wide onClose={onClose} onSubmit={send}>
      <Input label={m.messageName} required value={name} onChange={setName} />
      <VariableEditor rows={rows} onChange={setRows} />
    </FormDialog>
  );
}
