import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSearchParams } from "wouter-preact";

const physicalKeys: Record<string, string> = { Slash: "/" };

/** The pause in milliseconds that ends a run of typing. */
const typingPause = 1500;
let lastTyped: { box: Element; at: number } | undefined;

// If a text box goes away in mid-word, the rest of the word must not act as shortcuts.
function followTyping(e: KeyboardEvent) {
  const box = (e.target as Element).closest("input:not([type=checkbox]), textarea, [contenteditable]");
  const lost = lastTyped && e.timeStamp - lastTyped.at < typingPause && e.target === document.body ? lastTyped.box : undefined;
  const into = box ?? lost;
  const ends = e.ctrlKey || e.metaKey || ["Escape", "Tab"].includes(e.key) || (e.key === "Enter" && box?.matches("input"));
  lastTyped = into && !ends ? { box: into, at: e.timeStamp } : undefined;
}

/** Starts telling stray keys from shortcuts, for as long as the page lives. */
export function watchTyping() {
  addEventListener("keydown", followTyping, { capture: true });
  addEventListener("pointerdown", () => (lastTyped = undefined), { capture: true });
}

/**
 * Calls handle on a key such as "c", "?" or "mod+k". A key without mod is left alone while the user types or a dialog is open.
 * On a layout without Latin letters, a key counts by its place.
 */
export function useHotkey(combination: string, handle: () => void) {
  const latest = useRef(handle);
  latest.current = handle;
  useLayoutEffect(() => {
    function listen(e: KeyboardEvent) {
      const mod = e.ctrlKey || e.metaKey;
      const key = /^\P{ASCII}$/u.test(e.key) ? e.code.replace("Key", "") : (e.key === "." && physicalKeys[e.code]) || e.key;
      if (e.defaultPrevented || e.altKey || `${mod ? "mod+" : ""}${key?.toLowerCase()}` !== combination) return;
      const typing = (e.target as Element).closest("input:not([type=checkbox]), textarea, select, [contenteditable], .djs-container");
      if (!mod && (typing || lastTyped || document.querySelector("dialog[open]"))) return;
      e.preventDefault();
      latest.current();
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [combination]);
}

/** Keeps a view's filters in the address. Those that have their default stay out of it. */
export function useFilters<T extends Record<string, string>>(defaults: T): [T, (change: Partial<T>) => void] {
  const [params, setParams] = useSearchParams();
  const values = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, params.get(name) ?? value])) as T;
  function change(changed: Partial<T>) {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changed)) {
      if (value === defaults[name]) next.delete(name);
      else next.set(name, value);
    }
    setParams(next, { replace: true });
  }
  return [values, change];
}

/** The state of a form. Spread bind("name") into the control of that value. */
export function useForm<T extends object>(initial: T) {
  const [values, setValues] = useState(initial);
  const set = (change: Partial<T>) => setValues((old) => ({ ...old, ...change }));
  const bind = <K extends keyof T>(name: K) => ({
    value: values[name],
    onChange: (value: T[K]) => setValues((old) => ({ ...old, [name]: value })),
  });
  return { values, set, bind };
}
