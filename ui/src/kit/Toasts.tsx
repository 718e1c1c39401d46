import { CircleAlert, CircleCheck, X } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { common } from "../i18n/common";
import { Button } from "./Button";
import { Store, useStore } from "./store";

interface Toast {
  text: string;
  tone: "success" | "danger";
}

const shown = new Store<Toast[]>([]);
const dismiss = (gone: Toast) => shown.set(shown.value.filter((item) => item !== gone));

export function toast(text: string, tone: Toast["tone"] = "success") {
  const item = { text, tone };
  shown.set([...shown.value.filter((other) => other.text !== text).slice(-2), item]);
  setTimeout(() => dismiss(item), tone === "danger" ? 12_000 : 4000);
}

export function Toasts() {
  const items = useStore(shown);
  const region = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // Showing it anew lifts it above a dialog that opened since.
    region.current?.hidePopover();
    if (items.length) region.current?.showPopover();
  }, [items]);
  return (
    <div ref={region} class="toasts" popover="manual">
      {items.map((item) => (
        <div key={item.text} class={`toast ${item.tone}`} role="alert">
          {item.tone === "danger" ? <CircleAlert /> : <CircleCheck />}
          <span class="grow">{item.text}</span>
          <Button variant="ghost" small icon={X} label={common.close} onClick={() => dismiss(item)} />
        </div>
      ))}
    </div>
  );
}
