import { File as FileIcon, Paperclip, X } from "lucide-preact";
import { api } from "../api/client";
import { type Action, useAction, useGet } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { formatBytes } from "../i18n/format";
import { Button, confirm, FileButton } from "../kit";
import { m } from "./messages";
import { pathOf, type Ticket } from "./parts";

const route = "/workspaces/{key}/tickets/{id}/attachments/{attachment}";

export function Attachments({ ticket, upload }: { ticket: Ticket; upload: Action<File[]> }) {
  const { me } = useSession();
  const { can } = useWorkspace();
  const path = pathOf(ticket);
  const files = useGet("/workspaces/{key}/tickets/{id}/attachments", { path }).data?.items;
  const remove = useAction((attachment: number) => api.delete(route, { path: { ...path, attachment } }));
  return (
    <section>
      <h3 class="side-title">
        {m.attachments}
        <FileButton variant="ghost" small icon={Paperclip} label={m.attach} busy={upload.busy} onFiles={upload.run} />
      </h3>
      {files?.length === 0 && <p class="hint">{m.noAttachments}</p>}
      {files?.map(({ id, name, size, author }) => {
        const title = `${common.delete}: ${name}`;
        const ask = async () => (await confirm({ title, text: m.removeFileText, action: common.delete, danger: true })) && remove.run(id);
        return (
          <div key={id} class="row attachment">
            <FileIcon class="muted" />
            <a class="truncate grow" download href={api.url(route, { path: { ...path, attachment: id } })}>
              {name}
            </a>
            <span class="number">{formatBytes(size)}</span>
            {(can("work") || author === me.name) && <Button variant="ghost" small icon={X} label={title} onClick={ask} />}
          </div>
        );
      })}
    </section>
  );
}
