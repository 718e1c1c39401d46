import "./mail.css";
import { Bot, Download, FileText, ShieldAlert, ShieldCheck } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { refresh, useGet, useList } from "../api/hooks";
import { useSession } from "../app/session";
import { Async, Badge, Button, Dialog } from "../kit";
import { Deliveries } from "./Deliveries";
import { m } from "./messages";

type Ticket = Pick<Schemas["Ticket"], "workspace" | "id">;
type Entry = Schemas["TicketEvent"];

const fileUrl = ({ workspace: key, id }: Ticket, attachment: number) =>
  api.url("/workspaces/{key}/tickets/{id}/attachments/{attachment}", { path: { key, id, attachment } });

/** What belongs to a timeline entry that came by mail: its pictures, its quote, its sender and its original. */
export function EntryMail({ ticket, entry }: { ticket: Ticket; entry: Entry }) {
  const [formatted, setFormatted] = useState(false);
  const { mail } = entry;
  if (!mail) return null;
  const path = { key: ticket.workspace, id: ticket.id, entry: entry.id };
  return (
    <div class="entry-mail">
      {mail.images && (
        <div class="row wrap">
          {mail.images.map((id) => (
            <img key={id} src={fileUrl(ticket, id)} alt={m.picture} loading="lazy" />
          ))}
        </div>
      )}
      {mail.quote && (
        <details>
          <summary>{m.quote}</summary>
          <p class="prose muted">{mail.quote}</p>
        </details>
      )}
      {mail.damaged && <p class="hint text-warning">{m.damaged}</p>}
      {mail.leftOut && (
        <p class="hint text-warning mail-detail">
          {m.leftOut} {mail.leftOut.join(", ")}
        </p>
      )}
      <div class="row wrap">
        <span class="hint mail-detail">{m.byMailFrom(mail.from)}</span>
        <Sender mail={mail} />
        {mail.original && mail.formatted && (
          <Button variant="ghost" small icon={FileText} onClick={() => setFormatted(true)}>
            {m.formatted}
          </Button>
        )}
        {mail.original && (
          <Button
            variant="ghost"
            small
            icon={Download}
            download
            href={api.url("/workspaces/{key}/tickets/{id}/timeline/{entry}/original", { path })}
          >
            {m.original}
          </Button>
        )}
      </div>
      {formatted && <Formatted ticket={ticket} entry={entry.id} onClose={() => setFormatted(false)} />}
    </div>
  );
}

function Sender({ mail }: { mail: Schemas["EntryMail"] }) {
  if (mail.automatic) return <Badge icon={Bot}>{m.automatic}</Badge>;
  if (mail.verified) return <Badge icon={ShieldCheck}>{m.verified}</Badge>;
  return (
    <span title={m.unverifiedHint}>
      <Badge tone="warning" icon={ShieldAlert}>
        {m.unverified}
      </Badge>
    </span>
  );
}

function Formatted({ ticket, entry, onClose }: { ticket: Ticket; entry: number; onClose: () => void }) {
  const path = { key: ticket.workspace, id: ticket.id, entry };
  const result = useGet("/workspaces/{key}/tickets/{id}/timeline/{entry}/mail", { path }, { live: false });
  const withPictures = (html: string) => html.replace(/<img src="cid:(\d+)">/g, (_, id) => `<img alt="" src="${fileUrl(ticket, id)}">`);
  return (
    <Dialog wide title={m.formatted} onClose={onClose}>
      <Async result={result}>
        {({ html }) => (
          // biome-ignore lint/security/noDangerouslySetInnerHtml: the server has sanitised it, and the page's policy runs no inline script.
          <div class="dialog-body mail-html" dangerouslySetInnerHTML={{ __html: withPictures(html) }} />
        )}
      </Async>
    </Dialog>
  );
}

/** The mail that opened a ticket. Opening the ticket also marks its notices as seen. */
export function OpeningMail({ ticket }: { ticket: Ticket }) {
  const { workspace: key, id } = ticket;
  const first = useList("/workspaces/{key}/tickets/{id}/timeline", { path: { key, id }, query: { limit: 500 } }).data?.[0];
  useEffect(() => {
    if (document.hidden) return;
    const see = async () => {
      if ((await api.get("/notices/count", {})).unseen === 0) return;
      await api.post("/notices/seen", { body: { ticket: id } });
      await refresh({ skip: /^\/(?!notices)/ });
    };
    see().catch(() => {}); // they stay unseen
  }, [id]);
  return first?.kind === "created" ? <EntryMail ticket={ticket} entry={first} /> : null;
}

export function WhoWasTold({ ticket }: { ticket: Ticket }) {
  const { can } = useSession();
  const [open, setOpen] = useState(false);
  if (!can("work", ticket.workspace) && !can("inspect", ticket.workspace)) return null;
  return (
    <details class="told" onToggle={(e) => setOpen(e.currentTarget.open)}>
      <summary>{m.whoWasTold}</summary>
      {open && <Deliveries workspace={ticket.workspace} ticket={ticket.id} />}
    </details>
  );
}
