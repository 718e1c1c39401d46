import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";

import { useHotkey } from "./hooks";

interface Props<T> {
  label: string;
  items: T[];
  itemKey: (item: T) => string | number;
  /** The usual height of an item in pixels. The real ones are measured. */
  estimate: number;
  /** Called when the end comes near. */
  more?: () => void;
  /** Names the view, so that coming back to it finds the same place. */
  place?: string;
  /** The index of an item to scroll to. */
  reveal?: number;
  children: (item: T) => ComponentChildren;
}

const last = { place: "", offset: 0 };

/** A scrolling list that renders only the items in sight. The arrow keys move among the items' links. */
export function VirtualList<T>({ label, items, itemKey, estimate, more, place = "", reveal = -1, children }: Props<T>) {
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer((n: number, _: unknown) => n + 1, 0);
  const options = {
    count: items.length,
    overscan: 8,
    initialOffset: last.place === place ? last.offset : 0,
    estimateSize: () => estimate,
    getScrollElement: () => scroller.current,
    onChange: redraw,
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [virtual] = useState(() => new Virtualizer<HTMLDivElement, HTMLLIElement>(options));
  virtual.setOptions(options);
  useLayoutEffect(() => virtual._didMount(), [virtual]);
  useLayoutEffect(() => virtual._willUpdate());
  useLayoutEffect(() => () => void (place && Object.assign(last, { place, offset: virtual.scrollOffset })), [place, virtual]);
  useEffect(() => void (reveal >= 0 && virtual.scrollToIndex(reveal)), [virtual, reveal]);

  const rows = virtual.getVirtualItems();
  const nearEnd = (rows.at(-1)?.index ?? 0) >= items.length - 10;
  useEffect(() => {
    if (nearEnd) more?.();
  }, [nearEnd, more]);

  return (
    <div ref={scroller} class="virtual">
      <ul aria-label={label} style={{ height: virtual.getTotalSize() }} onKeyDown={onArrow}>
        {rows.map(({ index, start }) => (
          <li
            key={itemKey(items[index] as T)}
            ref={virtual.measureElement}
            data-index={index}
            aria-posinset={index + 1}
            aria-setsize={more ? -1 : items.length}
            style={{ top: start }}
          >
            {children(items[index] as T)}
          </li>
        ))}
      </ul>
    </div>
  );
}

function onArrow(e: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[e.key];
  if (!step) return;
  e.preventDefault();
  stepThroughList(step);
}

/** Moves the focus along the list that has it, or else into the page's first list. */
function stepThroughList(step: number) {
  const row = document.activeElement?.closest(".virtual li") ?? document.querySelector(".virtual li:has([aria-current])");
  const next = row ? (step > 0 ? row.nextElementSibling : row.previousElementSibling) : document.querySelector(".virtual li");
  next?.querySelector("a")?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

/** Lets J and K move through the page's list. */
export function useListKeys() {
  useHotkey("j", () => stepThroughList(1));
  useHotkey("k", () => stepThroughList(-1));
}
