import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import type { Dialect } from "./dialect";

export type Check = Schemas["ModelCheck"];
export type Problem = Check["problems"][number];
export type Finding = Schemas["SoundnessFinding"];

/** What the page can ask of an open editor. */
export interface Handle {
  read(): Promise<string>;
  commands(): { undo(): void; redo(): void };
  /** Ends the typing of a label, which the editor holds apart until then. */
  settle?(): void;
  show?(element: string): void;
  picture?(): Promise<string>;
}

export interface EditorProps {
  /** The text to open. Later changes to it are ignored. */
  content: string;
  dialect: Dialect;
  problems: Problem[];
  /** The finding whose run to play. */
  playing?: Finding;
  onStop: () => void;
  /** Gets the text after each edit, and the content itself once all edits are undone. */
  onChange: (text: string) => void;
  /** Gets what the editor could not read, and so will not write. */
  onOpen: (handle: Handle, losses: string[]) => void;
  onError: (error: Error) => void;
}

interface Parts {
  canvas: RefObject<HTMLDivElement>;
  panel: RefObject<HTMLDivElement>;
}

interface Mounted<T> extends Handle {
  editor: T;
  /** Draws the content, and returns the warnings. */
  open(): Promise<Error[]>;
  destroy(): void;
}

export type Mount<T> = (context: {
  canvas: HTMLElement;
  panel: HTMLElement;
  content: string;
  dialect: Dialect;
  changed: () => void;
}) => Mounted<T>;

/** Runs a bpmn.io editor for as long as the component lives. The editor is returned once it shows the content. */
export function useEditor<T>(props: EditorProps, mount: Mount<T>): Parts & { editor?: T } {
  const canvas = useRef<HTMLDivElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const latest = useRef({ ...props, mount });
  latest.current = { ...props, mount };
  const [editor, setEditor] = useState<T>();

  useEffect(() => {
    const { content, dialect, mount } = latest.current;
    let alive = true;
    let untouched: string | undefined;
    async function changed() {
      if (untouched === undefined || !alive) return;
      const text = await mounted.read();
      latest.current.onChange(text === untouched ? content : text);
    }
    const mounted = mount({ canvas: canvas.current as HTMLElement, panel: panel.current as HTMLElement, content, dialect, changed });
    async function open() {
      // Labels are wrapped by measuring them, so the font comes first.
      await document.fonts.load("12px 'Inter Variable'", "aя");
      if (!alive) return;
      const warnings = await mounted.open();
      untouched = await mounted.read();
      if (!alive) return;
      setEditor(mounted.editor);
      latest.current.onOpen(
        mounted,
        warnings.map((warning) => warning.message),
      );
    }
    open().catch((error) => alive && latest.current.onError(error));
    return () => {
      alive = false;
      mounted.destroy();
    };
  }, []);

  return { canvas, panel, editor };
}
