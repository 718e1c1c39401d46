import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, api } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useSession, useWorkspace } from "../../app/session";
import { toast, useLeaveGuard } from "../../kit";
import { Store, useStore } from "../../kit/store";
import type { Draft } from "./drafts";
import { m } from "./messages";
import { type Spare, Spares } from "./spares";

interface State {
  /** The revision that the text began from. */
  base: Draft;
  text: string;
  /** Grows when the text is replaced from outside the editor, which then has to open it anew. */
  generation: number;
  /** The text is one that an earlier visit left unsaved. */
  recovered?: boolean;
}

function begin(draft: Draft, left: Spare | undefined): State {
  if (!left) return { base: draft, text: draft.content ?? "", generation: 0 };
  // If others have saved since, the old revision number makes the next save a conflict.
  return { base: { ...draft, revision: left.revision }, text: left.text, generation: 0, recovered: true };
}

const isDirty = ({ base, text }: State) => text !== (base.content ?? "");

/** Opening another text would take the focus, and what is being typed, from someone who is in the editor or in a dialog. */
const isAtWork = () => !!document.activeElement?.closest(".workbench, dialog, .djs-popup, .bio-properties-panel-popup");

export type WorkingCopy = ReturnType<typeof useWorkingCopy>;

/** The text that is being edited. Until it is saved, the browser keeps a copy that outlives a crash or an ended login. */
export function useWorkingCopy(draft: Draft) {
  const path = { key: useWorkspace().key, id: draft.id };
  const user = useSession().me.name;
  const [spares] = useState(() => new Spares(localStorage, user, path.key, path.id));
  const [store] = useState(() => new Store(begin(draft, spares.recover(draft.content ?? ""))));
  const state = useStore(store);
  const [others, setOthers] = useState(() => spares.others());
  const [held, setHeld] = useState(false);
  const [unkept, setUnkept] = useState(false);
  const [saving, setSaving] = useState(false);
  const dirty = isDirty(state);
  useLeaveGuard(dirty);

  const keep = useRef((open: boolean) => {
    const { base, text } = store.value;
    if (isDirty(store.value)) setUnkept(!spares.keep({ revision: base.revision, text, open }));
    else {
      spares.drop();
      setUnkept(false);
    }
  }).current;

  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("pagehide", () => keep(false), { signal });
    addEventListener("pageshow", () => keep(true), { signal });
    addEventListener(
      "storage",
      ({ key }) => {
        // Another tab has taken or dropped this one's copy, not knowing that it is still in use.
        if (key === spares.slot) keep(true);
        setOthers(spares.others());
      },
      { signal },
    );
    return () => {
      listening.abort();
      keep(false);
    };
  }, [keep, spares]);

  function update(change: Partial<State>) {
    store.set({ ...store.value, ...change });
    keep(true);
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
    setHeld(isAtWork());
    if (isDirty(store.value) || isAtWork()) return;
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
    /** There is a newer revision, which was not opened because the user was at work. */
    outdated: behind && !dirty && held,
    /** The newest changes that another tab has, or had when it ended. */
    elsewhere: others.find(({ text }) => text !== state.text && text !== state.base.content),
    /** Opens another tab's changes in place of these. */
    async adopt(spare: Spare & { slot: string }) {
      const latest = await fetchLatest();
      spares.take(spare);
      replace(spare.text, { ...latest, revision: spare.revision });
      setOthers(spares.others());
    },
    dismiss(slot: string) {
      spares.drop(slot);
      setOthers(spares.others());
    },
    isDirty: () => isDirty(store.value),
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
