import { api } from "../api/client";
import { useGet } from "../api/hooks";
import { pathOf, type Ticket } from "../tickets/parts";
import { Markdown } from "./Markdown";

/** A description or a comment, with the pictures that were pasted into it. */
export function TicketText({ ticket, text, plain }: { ticket: Ticket; text: string; plain?: boolean }) {
  const path = pathOf(ticket);
  const files = useGet("/workspaces/{key}/tickets/{id}/attachments", { path }, { enabled: text.includes("(attachment:") }).data?.items;
  function image(name: string) {
    const file = files?.find((file) => file.name === name && file.type.startsWith("image/"));
    return file && api.url("/workspaces/{key}/tickets/{id}/attachments/{attachment}", { path: { ...path, attachment: file.id } });
  }
  return <Markdown text={text} plain={plain} image={image} />;
}

/** Writes the pictures of a paste into its text box, and hands them over under names of their own. */
export function pastePictures(e: ClipboardEvent, take: (files: File[], text: string) => void) {
  const pictures = [...(e.clipboardData?.files ?? [])].filter((file) => /^image\/(png|jpeg|gif|webp)$/.test(file.type));
  // Office programs add a picture of the text that was copied.
  if (pictures.length === 0 || e.clipboardData?.types.includes("text/plain")) return;
  e.preventDefault();
  const stamp = Date.now().toString(36);
  const files = pictures.map(
    (file, i) => new File([file], `picture-${stamp}${i}.${file.type.slice("image/".length)}`, { type: file.type }),
  );
  const box = e.target as HTMLTextAreaElement;
  box.setRangeText(files.map(({ name }) => `![${name}](attachment:${name})\n`).join(""), box.selectionStart, box.selectionEnd, "end");
  take(files, box.value);
}
