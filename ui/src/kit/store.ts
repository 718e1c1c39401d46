import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree, which components can follow. */
export class Store<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(next: T) {
    this.value = next;
    for (const listener of this.listeners) listener(next);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, update] = useState(store.value);
  useLayoutEffect(() => {
    store.listeners.add(update);
    update(store.value);
    return () => void store.listeners.delete(update);
  }, [store]);
  return store.value;
}
