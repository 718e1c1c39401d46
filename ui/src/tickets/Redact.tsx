import { Eraser } from "lucide-preact";
import { api, type Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useSession } from "../app/session";
import { messages } from "../i18n";
import { Button, confirm } from "../kit";
import { pathOf, type Ticket } from "./parts";

const m = messages(
  {
    titles: { comment: "Redact the comment", attached: "Redact the file", created: "Redact the description" },
    text: "It goes for good, also from search and from merged tickets, together with the mails that brought or quote it.",
    action: "Redact",
  },
  {
    titles: { comment: "Стереть комментарий", attached: "Стереть файл", created: "Стереть описание" },
    text: "Это удалится навсегда, в том числе из поиска и объединённых заявок, вместе с письмами, в которых оно пришло или цитируется.",
    action: "Стереть",
  },
);

/** Lets a workspace's administrator remove what an entry of the timeline has brought. */
export function RedactButton({ ticket, entry }: { ticket: Ticket; entry: Schemas["TicketEvent"] }) {
  const { can } = useSession();
  const path = { ...pathOf(ticket), entry: entry.id };
  const redact = useAction(() => api.post("/workspaces/{key}/tickets/{id}/timeline/{entry}/redact", { path }));
  const title = m.titles[entry.kind as keyof typeof m.titles];
  if (!title || !can("administer", ticket.workspace) || (entry.kind === "created" && !ticket.description)) return null;
  const ask = async () => (await confirm({ title, text: m.text, action: m.action, danger: true })) && redact.run();
  return <Button variant="ghost" small icon={Eraser} label={m.action} busy={redact.busy} onClick={ask} />;
}
