import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import type { Dialect } from "./dialect";
import { restorer } from "./lossless";

export type Check = Schemas["DraftCheck"];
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
  /** What the decisions of a DMN file read. */
  decisions?: Check["decisions"];
  /** The text with all edits so far. */
  current: () => string;
  /** The finding whose run to play. */
  playing?: Finding;
  onStop: () => void;
  /** Gets the text after each edit, and the content itself once all edits are undone. */
  onChange: (text: string) => void;
  /** Gets what the editor could not read, and so does not show. */
  onOpen: (handle: Handle, losses: string[]) => void;
  onError: (error: Error) => void;
}

interface Parts {
  canvas: RefObject<HTMLDivElement>;
  panel: RefObject<HTMLDivElement>;
}

export interface Opened {
  warnings: Error[];
  /** The XML that the editor was given. What it does not understand of that is put back into what it writes. */
  source?: string;
  /** Undoes what was done to the content to make that XML. */
  finish?: (text: string) => string;
}

interface Mounted<T> extends Handle {
  editor: T;
  /** Draws the content. */
  open(): Promise<Opened>;
  destroy(): void;
}

/** Returns the function that makes the file's text of what its editor writes. */
export function writer(content: string, { source, finish = (text) => text }: Opened, untouched: string) {
  const restore = source === undefined ? (text: string) => text : restorer(source, untouched);
  // Undoing a change of a name leaves an empty label in the drawing.
  const bare = (text: string) => text.replace(/\n *<[\w.-]+:BPMNLabel \/>/g, "");
  const unchanged = bare(untouched);
  return (text: string) => (bare(text) === unchanged ? content : finish(restore(text)));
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
    let write: ((text: string) => string) | undefined;
    async function changed() {
      if (write && alive) latest.current.onChange(write(await mounted.read()));
    }
    const mounted = mount({ canvas: canvas.current as HTMLElement, panel: panel.current as HTMLElement, content, dialect, changed });
    async function open() {
      // Labels are wrapped by measuring them, so the font comes first.
      await document.fonts.load("12px 'Inter Variable'", "aя");
      if (!alive) return;
      const opened = await mounted.open();
      write = writer(content, opened, await mounted.read());
      if (!alive) return;
      setEditor(mounted.editor);
      latest.current.onOpen(
        mounted,
        opened.warnings.map((warning) => warning.message),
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
