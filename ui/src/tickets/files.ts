import { api, multipart } from "../api/client";
import { Store } from "../kit/store";
import { m } from "./messages";

/** The server's limit on one attachment. */
const maxMiB = 25;

export const fits = (file: File) => file.size <= maxMiB * 2 ** 20;

export const tooLarge = (file: File) => m.tooLarge(file.name, maxMiB);

/** Throws an error that names each file which the server would refuse for its size. */
export function checkSizes(files: File[]) {
  const large = files.filter((file) => !fits(file));
  if (large.length > 0) throw new Error(large.map(tooLarge).join(" "));
}

const same = (a: File, b: File) => a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;

/** Leaves out a file that was chosen twice. */
export const distinct = (files: File[]) => files.filter((file, i) => files.findIndex((other) => same(file, other)) === i);

export interface Unsent {
  ticket: string;
  file: File;
  cause: string;
}

/** Sends files one by one, so that one which fails takes no other with it, and returns those that failed. */
export async function attach(ticket: { workspace: string; id: string }, files: File[], task?: number): Promise<Unsent[]> {
  const failed: Unsent[] = [];
  const path = { key: ticket.workspace, id: ticket.id };
  for (const file of distinct(files)) {
    try {
      checkSizes([file]);
      const body = multipart("files", [file]);
      // A task's holder may be unable to open its ticket.
      if (task) await api.post("/inbox/{id}/attachments", { path: { id: task }, body });
      else await api.post("/workspaces/{key}/tickets/{id}/attachments", { path, body });
    } catch (error) {
      failed.push({ ticket: ticket.id, file, cause: fits(file) ? m.notAttached(file.name, (error as Error).message) : tooLarge(file) });
    }
  }
  return failed;
}

/** The files that did not reach their tickets. A ticket's page offers to send them again. */
export const unsent = new Store<Unsent[]>([]);

export const forgetUnsent = (ticket: string, files: File[]) =>
  unsent.set(unsent.value.filter((item) => item.ticket !== ticket || !files.some((file) => same(file, item.file))));

/** Like attach, but keeps the failures in unsent. */
export async function attachOrKeep(ticket: { workspace: string; id: string }, files: File[]) {
  const failed = await attach(ticket, files);
  forgetUnsent(ticket.id, files);
  unsent.set([...unsent.value, ...failed]);
}
