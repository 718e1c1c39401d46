import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** Scrolls into view when it appears, which in a long dialog may be out of sight. */
export function Revealed({ children }: { children: ComponentChildren }) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void element.current?.scrollIntoView({ block: "center" }), []);
  return <div ref={element}>{children}</div>;
}
