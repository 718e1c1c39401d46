/** Unsaved changes to a draft, as the browser keeps them. */
export interface Spare {
  /** The revision that they began from. */
  revision: number;
  text: string;
  /** When they were last kept, in milliseconds. */
  at?: number;
  /** Their tab has not said goodbye: it is still open, or it crashed. */
  open?: boolean;
}

type Shelf = Pick<Storage, "length" | "key" | "getItem" | "setItem" | "removeItem">;

/** The spare copies of one user's changes to one draft. Each opening of the draft writes only to a slot of its own. */
export class Spares {
  private readonly prefix: string;
  readonly slot: string;

  constructor(
    private readonly storage: Shelf,
    user: string,
    workspace: string,
    draft: number,
  ) {
    this.prefix = `potok.draft.${JSON.stringify([user, workspace, draft])}`;
    this.slot = `${this.prefix}.${Math.random().toString(36).slice(2)}`;
  }

  /** The copies of other openings, newest first. */
  others(): (Spare & { slot: string })[] {
    return Array.from({ length: this.storage.length }, (_, i) => this.storage.key(i) ?? "")
      .filter((slot) => slot.startsWith(this.prefix) && slot !== this.slot)
      .map((slot) => ({ ...(JSON.parse(this.storage.getItem(slot) ?? "{}") as Spare), slot }))
      .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  }

  /** Writes this opening's copy, and returns false if there is no room. */
  keep(spare: Spare): boolean {
    try {
      this.storage.setItem(this.slot, JSON.stringify({ at: Date.now(), ...spare }));
      return true;
    } catch {
      return false;
    }
  }

  drop(slot = this.slot) {
    this.storage.removeItem(slot);
  }

  /** Makes another copy this opening's own. It goes first, since there may be room for only one. */
  take({ slot, ...spare }: Spare & { slot: string }) {
    this.drop(slot);
    if (!this.keep({ ...spare, open: true })) this.storage.setItem(slot, JSON.stringify(spare));
  }

  /** Takes the newest copy that a closed tab left, and drops those that say nothing but what is saved. */
  recover(saved: string): Spare | undefined {
    for (const { slot, text } of this.others()) if (text === saved) this.drop(slot);
    const left = this.others().find(({ open }) => !open);
    if (left) this.take(left);
    return left;
  }
}
