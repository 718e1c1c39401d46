import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, api } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useSession, useWorkspace } from "../../app/session";
import { toast, useLeaveGuard } from "../../kit";
import { Store, useStore } from "../../kit/store";
import { backupKey, type Draft } from "./drafts";
import { m } from "./messages";

interface State {
  /** The revision that the text began from. */
  base: Draft;
  text: string;
  /** Grows when the text is replaced from outside the editor, which then has to open it anew. */
  generation: number;
  /** The text is one that an earlier visit left unsaved. */
  recovered?: boolean;
}

function begin(draft: Draft, backup: string | null): State {
  const left: { revision: number; text: string } | null = JSON.parse(backup ?? "null");
  if (!left || left.text === draft.content) return { base: draft, text: draft.content ?? "", generation: 0 };
  // If others have saved since, the old revision number makes the next save a conflict.
  return { base: { ...draft, revision: left.revision }, text: left.text, generation: 0, recovered: true };
}

const isDirty = ({ base, text }: State) => text !== (base.content ?? "");

export type WorkingCopy = ReturnType<typeof useWorkingCopy>;

/** The text that is being edited. Until it is saved, the browser keeps a copy that outlives a crash or an ended login. */
export function useWorkingCopy(draft: Draft) {
  const path = { key: useWorkspace().key, id: draft.id };
  const slot = backupKey(useSession().me.name, path.key, path.id);
  const [store] = useState(() => new Store(begin(draft, localStorage.getItem(slot))));
  const state = useStore(store);
  const kept = useRef(localStorage.getItem(slot));
  const [unkept, setUnkept] = useState(false);
  const [saving, setSaving] = useState(false);
  const dirty = isDirty(state);
  useLeaveGuard(dirty);

  function update(change: Partial<State>) {
    const next = { ...store.value, ...change };
    store.set(next);
    setUnkept(false);
    if (!isDirty(next)) {
      // What another tab has put there since is not ours to remove.
      if (localStorage.getItem(slot) === kept.current) localStorage.removeItem(slot);
      return;
    }
    try {
      kept.current = JSON.stringify({ revision: next.base.revision, text: next.text });
      localStorage.setItem(slot, kept.current);
    } catch {
      setUnkept(true);
    }
  }

  const replace = (text: string, base = store.value.base) =>
    update({ base, text, generation: store.value.generation + 1, recovered: false });
  const fetchLatest = () => api.get("/workspaces/{key}/drafts/{id}", { path });

  /** Saves the text as the successor of a revision, by default of the one that it began from. */
  async function save(revision = store.value.base.revision) {
    const { base, text: content } = store.value;
    if (!isDirty(store.value) && revision === base.revision) return base;
    setSaving(true);
    try {
      const saved = await api.put("/workspaces/{key}/drafts/{id}", { path, body: { revision, content } });
      update({ base: { ...saved, content }, recovered: false });
      return saved;
    } finally {
      setSaving(false);
    }
  }

  const newest = useGet("/workspaces/{key}/drafts/{id}/revisions", { path, query: { limit: 1 } });
  const head = newest.data?.items[0];
  const behind = !saving && !!head && head.revision > state.base.revision;

  const follow = useRef(async () => {
    const latest = await fetchLatest();
    if (isDirty(store.value)) return;
    replace(latest.content ?? "", latest);
    toast(m.followed(latest.author, latest.revision));
  });
  useEffect(() => void (behind && !dirty && follow.current().catch((error) => toast(error.message, "danger"))), [behind, dirty]);

  return {
    ...state,
    path,
    dirty,
    /** The latest revision on the server, without its content. */
    head: head && head.revision >= state.base.revision ? head : state.base,
    overtaken: behind && dirty,
    deleted: newest.error instanceof ApiError && newest.error.status === 404,
    /** The browser has no room for the copy. */
    unkept,
    current: () => store.value.text,
    edit: (text: string) => update({ text }),
    replace,
    save,
    /** Gives up the changes without asking the server. */
    forget: () => update({ text: store.value.base.content ?? "" }),
    async discard() {
      const latest = await fetchLatest();
      replace(latest.content ?? "", latest);
    },
  };
}
