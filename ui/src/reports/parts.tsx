import { Download } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Link } from "wouter-preact";
import { api } from "../api/client";
import { useWorkspace } from "../app/session";
import { locale } from "../i18n";
import { formatNumber } from "../i18n/format";
import { Button } from "../kit";
import { type Figure, figureNames, type Scope, ticketsAddress } from "./figures";
import { m } from "./messages";

export const percent = (n?: number) =>
  n === undefined ? undefined : (n / 100).toLocaleString(locale, { style: "percent", maximumFractionDigits: 1 });

/** A count, or what follows from it, as a link to the tickets that it counts. */
export function Behind({ scope, figure, count, children }: { scope: Scope; figure: Figure; count: number; children?: ComponentChildren }) {
  const { base } = useWorkspace();
  if (count === 0) return <span class="muted">{children ?? 0}</span>;
  return (
    <Link className="behind" title={`${figureNames[figure]}: ${formatNumber(count)}`} href={ticketsAddress(base, scope, { figure })}>
      {children ?? formatNumber(count)}
    </Link>
  );
}

export function ExportButton({ scope, part }: { scope: Scope; part: "groups" | "days" | "steps" }) {
  const href = api.url("/workspaces/{key}/report.csv", { path: { key: useWorkspace().key }, query: { ...scope, part } });
  return <Button variant="ghost" small icon={Download} label={m.export} download href={href} />;
}
