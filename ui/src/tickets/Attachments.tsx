import { File as FileIcon, FileLock, Lock, LockOpen, Paperclip, X } from "lucide-preact";
import { api, multipart } from "../api/client";
import { type Action, useAction, useGet } from "../api/hooks";
import { useSession } from "../app/session";
import { w } from "../everyday/messages";
import { common } from "../i18n/common";
import { formatBytes } from "../i18n/format";
import { Button, confirm, FileButton, Notice } from "../kit";
import { useStore } from "../kit/store";
import { attachOrKeep, checkSizes, fits, forgetUnsent, unsent } from "./files";
import { m } from "./messages";
import { pathOf, type Ticket } from "./parts";

const route = "/workspaces/{key}/tickets/{id}/attachments/{attachment}";

export const useUpload = (ticket: Ticket) => useAction((files: File[]) => attachOrKeep(ticket, files));

/** Names each file that did not reach the ticket, until it is sent or given up. */
export function UnsentFiles({ ticket, upload }: { ticket: Ticket; upload: Action<File[]> }) {
  const failed = useStore(unsent).filter((item) => item.ticket === ticket.id);
  if (failed.length === 0) return null;
  const files = failed.map(({ file }) => file);
  const close = <Button variant="ghost" small icon={X} label={common.close} onClick={() => forgetUnsent(ticket.id, files)} />;
  return (
    <Notice tone="danger" action={close}>
      {failed.map(({ cause }) => (
        <p key={cause}>{cause}</p>
      ))}
      {files.some(fits) && (
        <Button small class="notice-button" busy={upload.busy} onClick={() => upload.run(files)}>
          {common.retry}
        </Button>
      )}
    </Notice>
  );
}

/** Without upload, it only lists the files, and is absent if there are none. */
export function Attachments({ ticket, upload }: { ticket: Ticket; upload?: Action<File[]> }) {
  const { me, can } = useSession();
  const path = pathOf(ticket);
  const files = useGet("/workspaces/{key}/tickets/{id}/attachments", { path }).data?.items;
  const remove = useAction((attachment: number) => api.delete(route, { path: { ...path, attachment } }));
  const works = upload && can("work", ticket.workspace);
  const attachInternal = useAction(async (chosen: File[]) => {
    checkSizes(chosen);
    for (const file of chosen) {
      await api.post("/workspaces/{key}/tickets/{id}/attachments", { path, query: { internal: true }, body: multipart("files", [file]) });
    }
  });
  const toggle = useAction(({ id, internal }: { id: number; internal?: boolean }) =>
    api.patch(route, { path: { ...path, attachment: id }, body: { internal: !internal } }),
  );
  if (!upload && !files?.length) return null;
  return (
    <section>
      <h3 class="side-title">
        <span class="grow">{m.attachments}</span>
        {works && (
          <FileButton
            variant="ghost"
            small
            icon={FileLock}
            label={w.attachInternal}
            busy={attachInternal.busy}
            onFiles={attachInternal.run}
          />
        )}
        {upload && <FileButton variant="ghost" small icon={Paperclip} label={m.attach} busy={upload.busy} onFiles={upload.run} />}
      </h3>
      {files?.length === 0 && <p class="hint">{m.noAttachments}</p>}
      {files?.map(({ id, name, size, author, internal }) => {
        const title = `${common.delete}: ${name}`;
        const ask = async () => (await confirm({ title, text: m.removeFileText, action: common.delete, danger: true })) && remove.run(id);
        return (
          <div key={id} class="row attachment">
            {internal ? <FileLock class="text-warning" /> : <FileIcon class="muted" />}
            <a class="truncate grow" download href={api.url(route, { path: { ...path, attachment: id } })}>
              {name}
            </a>
            <span class="number">{formatBytes(size)}</span>
            {works && (
              <Button
                variant="ghost"
                small
                icon={internal ? Lock : LockOpen}
                label={internal ? w.showFile : w.hideFile}
                onClick={() => toggle.run({ id, internal })}
              />
            )}
            {upload && (can("work", ticket.workspace) || author === me.name) && (
              <Button variant="ghost" small icon={X} label={title} onClick={ask} />
            )}
          </div>
        );
      })}
    </section>
  );
}
