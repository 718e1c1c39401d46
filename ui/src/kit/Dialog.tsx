import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../api/hooks";
import { common } from "../i18n/common";
import { Button, classes } from "./Button";
import { Notice } from "./States";
import { Store, useStore } from "./store";

interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children: ComponentChildren;
}

interface ModalProps extends DialogProps {
  class?: string;
  light?: boolean;
  watchers?: Partial<Record<"onInput" | "onChange" | "onClickCapture", (e: Event) => void>>;
}

/** A modal window without a header. It is open while it is rendered. A light one also closes on a click outside. */
export function Modal({ title, onClose, class: extra, light, watchers, children }: ModalProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:enabled, textarea:enabled, select:enabled, footer button")?.focus();
    return () => {
      element?.close();
      opener?.focus();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      class={classes("dialog", extra)}
      aria-label={title}
      onPointerUp={(e) => light && e.target === e.currentTarget && onClose()}
      onKeyDown={(e) => {
        // Left to the browser, a second Escape closes a dialog whatever its owner says.
        if (e.key !== "Escape" || e.defaultPrevented || e.isComposing || e.currentTarget.querySelector(":popover-open")) return;
        e.preventDefault();
        onClose();
      }}
      onClose={() => {
        // As by a phone's Back button. It stays until its owner stops rendering it.
        if (!dialog.current?.isConnected) return;
        dialog.current.showModal();
        onClose();
      }}
      {...watchers}
    >
      {children}
    </dialog>
  );
}

/** While leaving would lose input, has the browser ask before it unloads the page, and calls onBack in place of going back. */
function holdPage(loses: () => boolean, onBack: () => void) {
  const done = new AbortController();
  const { navigation } = window as { navigation?: EventTarget }; // older browsers cannot hold Back
  const holdUnload = (e: Event) => void (loses() && e.preventDefault());
  function holdBack(e: Event & { navigationType?: string }) {
    if (e.navigationType !== "traverse" || !e.cancelable || e.defaultPrevented || !loses()) return;
    e.preventDefault();
    onBack();
  }
  addEventListener("beforeunload", holdUnload, done);
  navigation?.addEventListener("navigate", holdBack, done);
  return () => done.abort();
}

/**
 * Asks before Escape, its cross, Back or a reload throws input away. With pending, nothing in it takes effect until it
 * is submitted, so every edit counts. Otherwise only text does that is still in its box.
 */
export function Dialog({ title, onClose, wide, pending, children }: DialogProps & { pending?: boolean }) {
  const edited = useRef(new Set<HTMLInputElement>()).current;
  const note = (e: Event) => void edited.add(e.target as HTMLInputElement);
  // Buttons among the fields add, remove and reorder rows.
  const noteButton = (e: Event) => void ((e.target as Element).closest(".dialog-body button:not([popovertarget])") && pending && note(e));
  const holdsText = (box: HTMLInputElement) =>
    box.isConnected && box.matches("textarea, input:not([type=checkbox], [type=radio], [type=search])") && box.value;
  const loses = () => (pending ? edited.size > 0 : [...edited].some(holdsText));
  async function dismiss() {
    if (!loses() || (await confirm({ title: common.discardTitle, text: common.discardText, action: common.discard, danger: true })))
      onClose();
  }
  useEffect(() => (pending ? holdPage(loses, dismiss) : undefined));
  return (
    <Modal
      title={title}
      onClose={dismiss}
      class={classes(wide && "wide")}
      watchers={{ onInput: note, onChange: note, onClickCapture: noteButton }}
    >
      <header>
        <h2>{title}</h2>
        <Button variant="ghost" small icon={X} label={common.close} onClick={dismiss} />
      </header>
      {children}
    </Modal>
  );
}

interface FormProps {
  /** The label of the button that submits. */
  action?: string;
  danger?: boolean;
  /** A toast for success. */
  success?: string;
  /** More buttons, at the start of the footer. */
  extra?: ComponentChildren;
  onSubmit: () => Promise<unknown>;
}

/** A dialog that closes when onSubmit succeeds, and otherwise shows why it failed. */
export function FormDialog({ action = common.save, danger, success, extra, onSubmit, children, ...dialog }: DialogProps & FormProps) {
  const submit = useAction(onSubmit, { success, onDone: dialog.onClose, inline: true });
  return (
    <Dialog {...dialog} pending>
      <Form onSubmit={submit.run}>
        <div class="dialog-body stack">{children}</div>
        {submit.error && <Notice tone="danger">{submit.error.message}</Notice>}
        <footer>
          <span class="grow">{extra}</span>
          <Button onClick={dialog.onClose}>{common.cancel}</Button>
          <Button type="submit" variant={danger ? "danger" : "primary"} busy={submit.busy}>
            {action}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}

/** Submits the Form around an element by its button, which does nothing while it is busy. */
export const submitAround = (element: Element) =>
  element.closest("form")?.querySelector<HTMLElement>("button[type=submit].button")?.click();

/** A form that Ctrl+Enter submits too. It takes the focus if one of its controls has autoFocus. */
export function Form({ onSubmit, ...rest }: { onSubmit: () => void; class?: string; children: ComponentChildren }) {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>("[autofocus]")?.focus(), []);
  return (
    <form
      ref={form}
      {...rest}
      onSubmit={(e) => {
        e.preventDefault();
        if (e.target === e.currentTarget) onSubmit();
      }}
      onKeyDown={(e) => {
        if (e.key !== "Enter" || !(e.ctrlKey || e.metaKey)) return;
        e.preventDefault();
        submitAround(e.currentTarget);
      }}
    />
  );
}

interface Question {
  title: string;
  text: string;
  action: string;
  danger?: boolean;
}

const asked = new Store<(Question & { answer: (yes: boolean) => void }) | undefined>(undefined);

/** Asks the user, and resolves to whether they agreed. */
export const confirm = (question: Question) => new Promise<boolean>((answer) => asked.set({ ...question, answer }));

export function Confirmation() {
  const question = useStore(asked);
  if (!question) return null;
  const reply = (yes: boolean) => () => {
    asked.set(undefined);
    question.answer(yes);
  };
  return (
    <Dialog title={question.title} onClose={reply(false)}>
      <p class="dialog-body muted">{question.text}</p>
      <footer>
        <Button onClick={reply(false)}>{common.back}</Button>
        <Button variant={question.danger ? "danger" : "primary"} onClick={reply(true)}>
          {question.action}
        </Button>
      </footer>
    </Dialog>
  );
}
