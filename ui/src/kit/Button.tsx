import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentProps } from "preact";
import { Link } from "wouter-preact";

export const classes = (...names: unknown[]) => names.filter(Boolean).join(" ");

export interface ButtonProps extends Omit<ComponentProps<"button">, "icon" | "label"> {
  variant?: "primary" | "ghost" | "danger";
  small?: boolean;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  busy?: boolean;
  /** Makes it a link within the app, or with download a link to a file. */
  href?: string;
  download?: boolean;
}

export function Button({ variant, small, icon: Icon, label, busy, href, download, children, class: extra, onClick, ...rest }: ButtonProps) {
  const shared = { class: classes("button", variant, small && "small", !children && "square", extra), "aria-label": label, title: label };
  const content = (
    <>
      {busy ? <LoaderCircle class="spin" /> : Icon && <Icon />}
      {children && <span>{children}</span>}
    </>
  );
  if (href && download) {
    return (
      <a {...shared} href={href} download>
        {content}
      </a>
    );
  }
  if (href) {
    return (
      <Link {...shared} className={shared.class} href={href}>
        {content}
      </Link>
    );
  }
  // A busy button stays enabled, so that it keeps the focus.
  return (
    <button type="button" {...shared} aria-disabled={busy || undefined} onClick={busy ? (e) => e.preventDefault() : onClick} {...rest}>
      {content}
    </button>
  );
}

/** A button that asks for files. */
export function FileButton({ accept, onFiles, ...rest }: ButtonProps & { accept?: string; onFiles: (files: File[]) => void }) {
  function choose() {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, accept: accept ?? "" });
    input.onchange = () => onFiles([...(input.files ?? [])]);
    input.click();
  }
  return <Button {...rest} onClick={choose} />;
}
