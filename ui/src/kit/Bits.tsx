import { Copy, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { common } from "../i18n/common";
import { formatRelative, formatTime } from "../i18n/format";
import { Button } from "./Button";
import { useDisplayName } from "./people";
import type { Tone } from "./States";
import { Store, useStore } from "./store";
import { toast } from "./Toasts";

export function Badge({ tone = "neutral", icon: Icon, children }: { tone?: Tone; icon?: LucideIcon; children: ComponentChildren }) {
  return (
    <span class={`badge tone-${tone}`}>
      {Icon && <Icon />}
      <span class="truncate">{children}</span>
    </span>
  );
}

/** A hue that is always the same for a text. */
export const hueOf = (text: string) => [...text].reduce((hue, c) => (hue * 31 + (c.codePointAt(0) ?? 0) * 7) % 360, 17);

export function Avatar({ name }: { name: string }) {
  const shown = useDisplayName(name);
  return (
    <span class="avatar" style={{ "--hue": hueOf(name) }} title={shown} data-letter={[...shown][0]?.toUpperCase()} aria-hidden="true" />
  );
}

/** A user's display name, for use within a sentence. It takes their login name, and shows that on hover. */
export function PersonName({ name }: { name: string }) {
  return <span title={name}>{useDisplayName(name)}</span>;
}

/** A user's avatar and display name. It takes their login name, and shows that on hover. */
export function Person({ name }: { name: string }) {
  return (
    <span class="person">
      <Avatar name={name} />
      <span class="truncate" title={name}>
        {useDisplayName(name)}
      </span>
    </span>
  );
}

const minute = new Store(0);
setInterval(() => minute.set(Date.now()), 60_000);

/** A time relative to now, with the exact one on hover. */
export function Time({ at }: { at: string }) {
  useStore(minute);
  return (
    <time dateTime={at} title={formatTime(at)}>
      {formatRelative(at)}
    </time>
  );
}

export function CopyButton({ text }: { text: string }) {
  // The clipboard exists only on HTTPS and on localhost.
  if (!isSecureContext) return null;
  const copy = () => navigator.clipboard.writeText(text).then(() => toast(common.copied));
  return <Button variant="ghost" small icon={Copy} label={common.copy} onClick={copy} />;
}

/** One figure with its name. */
export function Stat({ label, value, tone }: { label: ComponentChildren; value: string; tone?: Tone }) {
  return (
    <div class="stat">
      <span class="muted">{label}</span>
      <strong class={tone && `text-${tone}`}>{value}</strong>
    </div>
  );
}
