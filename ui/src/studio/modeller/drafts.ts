import { ApiError, api, type Schemas } from "../../api/client";
import { baseOf } from "../../app/session";
import { confirm } from "../../kit";
import { decode, fetchSource } from "../source";
import { m } from "./messages";

export type Draft = Schemas["Draft"];

export const draftAddress = (workspace: string, draft: Draft) => `${baseOf(workspace)}/models/${draft.id}`;

export const createDraft = (key: string, name: string, content: string) =>
  api.post("/workspaces/{key}/drafts", { path: { key }, body: { name, content } });

export const isConflict = (error: unknown) => error instanceof ApiError && error.status === 409;

export async function listDrafts(key: string, cursor?: string): Promise<Draft[]> {
  const { items, next } = await api.get("/workspaces/{key}/drafts", { path: { key }, query: { cursor, limit: 1000 } });
  return next ? [...items, ...(await listDrafts(key, next))] : items;
}

const findDraft = async (key: string, name: string) => (await listDrafts(key)).find((draft) => draft.name === name);

const maxBytes = 10 << 20;

export async function readFile(file: File): Promise<string> {
  if (file.size > maxBytes) throw new Error(m.tooLarge(file.name));
  if (file.size === 0) throw new Error(m.emptyFile(file.name));
  const data = await file.arrayBuffer();
  try {
    return decode(data);
  } catch {
    throw new Error(m.badEncoding(file.name));
  }
}

/** Makes a draft of a file or, if the user agrees, a new revision of the draft with its name. */
export async function importFile(key: string, file: File): Promise<Draft | undefined> {
  const content = await readFile(file);
  const name = file.name
    .replace(/(?<!\.(bpmn|dmn)\d*)\.xml$/i, content.includes("/spec/DMN/") ? ".dmn" : ".bpmn")
    .replace(/(\.form)?\.json$/i, ".form");
  const old = await findDraft(key, name);
  if (!old) return createDraft(key, name, content);
  if (!(await confirm({ title: m.replaceTitle(name), text: m.replaceText, action: m.replace }))) return;
  return api.put("/workspaces/{key}/drafts/{id}", { path: { key, id: old.id }, body: { revision: old.revision, content } });
}

export const fileOf = (definition: Schemas["Definition"]) => definition.file.replace(/.*[/\\]/, "");

/** Returns the draft of a deployed file, and makes it first if there is none. */
export async function draftOf(key: string, definition: Schemas["Definition"]): Promise<Draft> {
  const name = fileOf(definition);
  return (await findDraft(key, name)) ?? createDraft(key, name, await fetchSource(definition.key));
}
