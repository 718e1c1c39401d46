import { CircleAlert, CircleCheck, Compass, Info, Lock, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { ApiError } from "../api/client";
import type { Result } from "../api/hooks";
import { common } from "../i18n/common";
import { Button } from "./Button";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

/** Says that there is nothing here, and what to do next. Its children are the buttons for that. */
export function Empty({
  icon: Icon,
  title,
  hint,
  children,
}: {
  icon: LucideIcon;
  title: string;
  hint?: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="empty-state">
      <span class="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      {hint && <p>{hint}</p>}
      {children && <div class="row">{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label={common.loading}>
      <i />
      <i />
      <i />
    </div>
  );
}

export function NotFound() {
  return (
    <Empty icon={Compass} title={common.notFound} hint={common.notFoundHint}>
      <Button href="/">{common.goHome}</Button>
    </Empty>
  );
}

export function Forbidden() {
  return (
    <Empty icon={Lock} title={common.forbidden} hint={common.forbiddenHint}>
      <Button href="/">{common.goHome}</Button>
    </Empty>
  );
}

const statusOf = (error: Error | null) => (error instanceof ApiError ? error.status : 0);

export function Failure({ error, retry }: { error: Error; retry?: () => unknown }) {
  if (statusOf(error) === 404) return <NotFound />;
  if (statusOf(error) === 403) return <Forbidden />;
  return (
    <Empty icon={TriangleAlert} title={common.failed} hint={error.message}>
      {retry && <Button onClick={() => retry()}>{common.retry}</Button>}
    </Empty>
  );
}

/** Renders a result once it is there, and keeps it on screen through a refresh that fails. */
export function Async<T>({
  result,
  empty,
  children,
}: {
  result: Result<T>;
  empty?: ComponentChildren;
  children: (data: T) => ComponentChildren;
}) {
  const { data, error, refetch } = result;
  if (error && (data === undefined || [403, 404].includes(statusOf(error)))) return <Failure error={error} retry={refetch} />;
  if (data === undefined) return <Loading />;
  return <>{empty && Array.isArray(data) && data.length === 0 ? empty : children(data)}</>;
}

const noticeIcons = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

export function Notice({ tone = "neutral", action, children }: { tone?: Tone; action?: ComponentChildren; children: ComponentChildren }) {
  const Icon = noticeIcons[tone];
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div class="grow">{children}</div>
      {action}
    </div>
  );
}
