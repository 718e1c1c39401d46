import { useState } from "preact/hooks";

// Storage can be full. The draft then lasts only while its page is open.
function keep(key: string, value: unknown) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(key);
  }
}

/** Like useState, but what is typed survives a reload or a visit to another page, until dropDrafts or logging out. */
export function useDraft<T>(key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState<T>(() => JSON.parse(sessionStorage.getItem(`${key}/`) ?? "null") ?? initial);
  return [
    value,
    (next) => {
      keep(`${key}/`, next);
      setValue(next);
    },
  ];
}

/** Forgets the draft with this key, and those whose keys go on from it with a slash. */
export function dropDrafts(key: string) {
  for (const stored of Object.keys(sessionStorage)) if (stored.startsWith(`${key}/`)) sessionStorage.removeItem(stored);
}

/** Forgets all drafts if another user typed them. */
export function keepDraftsOf(user: string) {
  if (sessionStorage.getItem("potok.user") === user) return;
  sessionStorage.clear();
  sessionStorage.setItem("potok.user", user);
}
