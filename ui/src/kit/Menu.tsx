import { Check, Ellipsis, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { common } from "../i18n/common";
import { Button, type ButtonProps, classes } from "./Button";

/** Moves the focus among a container's items on the arrow keys. */
export function moveFocus(e: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[e.key];
  if (!step) return;
  e.preventDefault();
  const items = [...(e.currentTarget as Element).querySelectorAll<HTMLElement>("input, button:enabled, a")];
  items.at((items.indexOf(document.activeElement as HTMLElement) + step) % items.length)?.focus();
}

/** A button that opens a list of MenuItems. Without a trigger, it shows three dots. */
export function Menu({ trigger, children }: { trigger?: ButtonProps; children: ComponentChildren }) {
  const id = useId();
  const panel = useRef<HTMLFieldSetElement>(null);
  const [open, setOpen] = useState(false);
  useLayoutEffect(() => {
    const element = panel.current;
    const anchor = element?.previousElementSibling?.getBoundingClientRect();
    if (!open || !element || !anchor) return;
    const below = innerHeight - anchor.bottom > Math.min(anchor.top, 340);
    const left = anchor.left + element.offsetWidth < innerWidth - 8 ? anchor.left : Math.max(8, anchor.right - element.offsetWidth);
    element.style.inset = below ? `${anchor.bottom + 4}px auto auto ${left}px` : `auto auto ${innerHeight - anchor.top + 4}px ${left}px`;
    element.querySelector<HTMLElement>("input, button:enabled, a")?.focus();
  }, [open]);
  return (
    <>
      <Button {...(trigger ?? { variant: "ghost", icon: Ellipsis, label: common.actions })} popovertarget={id} aria-expanded={open} />
      <fieldset ref={panel} id={id} class="menu" popover="auto" onToggle={(e) => setOpen(e.newState === "open")} onKeyDown={moveFocus}>
        {open && children}
      </fieldset>
    </>
  );
}

interface ItemProps {
  icon?: LucideIcon;
  checked?: boolean;
  danger?: boolean;
  disabled?: boolean;
  onSelect: () => unknown;
  children: ComponentChildren;
}

export function MenuItem({ icon: Icon, checked, danger, disabled, onSelect, children }: ItemProps) {
  return (
    <button
      type="button"
      class={classes("menu-item", danger && "text-danger")}
      aria-pressed={checked}
      disabled={disabled}
      onClick={(e) => {
        e.currentTarget.closest<HTMLElement>("[popover]")?.hidePopover();
        onSelect();
      }}
    >
      {Icon && <Icon />}
      <span class="grow row">{children}</span>
      {checked && <Check />}
    </button>
  );
}
