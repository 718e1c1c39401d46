import { useQueries } from "@tanstack/preact-query";
import { api } from "../api/client";
import { queries } from "../api/hooks";
import { messages } from "../i18n";

// A person who has been erased has no name left.
const m = messages(
  { deleted: (name: string) => (name ? `${name} (deleted)` : "Erased person") },
  { deleted: (name: string) => (name ? `${name} (удалён)` : "Стёртый пользователь") },
);

/** What ends the name of a deleted user, wherever it is still written. */
const deletedMark = ":deleted";

/** What stands for a user who has been deleted. */
export const formerName = (name: string) => name + deletedMark;

const namesPerRequest = 50;
const staleTime = 5 * 60_000;

let gathering: { names: string[]; reply: Promise<{ items: { name: string; displayName: string }[] }> } | undefined;

/** Asks for the names of one screen in few requests. */
async function lookUp(name: string): Promise<string> {
  if (!gathering || gathering.names.length === namesPerRequest) {
    const names: string[] = [];
    const reply = new Promise((resolve) => setTimeout(resolve)).then(() => {
      if (gathering?.names === names) gathering = undefined;
      return api.get("/people", { query: { name: names } });
    });
    gathering = { names, reply };
  }
  gathering.names.push(name);
  return (await gathering.reply).items.find((person) => person.name === name)?.displayName ?? "";
}

/** Returns a function that gives the display name for each of these login names. Without one, it gives the login name. */
export function useDisplayNames(names: (string | undefined)[]): (name: string) => string {
  const wanted = [...new Set(names)].filter((name): name is string => Boolean(name) && !name?.endsWith(deletedMark));
  const results = useQueries({
    queries: wanted.map((name) => ({ queryKey: ["person", name], queryFn: () => lookUp(name), staleTime })),
  });
  return (name) =>
    name.endsWith(deletedMark) ? m.deleted(name.slice(0, -deletedMark.length)) : results[wanted.indexOf(name)]?.data || name;
}

/** The name by which people know a user. */
export const useDisplayName = (name = "") => useDisplayNames([name])(name);

/** Has the names on screen read again, after a user was changed. */
export const refreshPeople = () => queries.invalidateQueries({ queryKey: ["person"] });
