import { Activity, Bell, ChartColumn, House, Inbox, type LucideIcon, Settings, SquareKanban, Ticket, Workflow } from "lucide-preact";
import { m as mail } from "../mail/messages";
import { m } from "./messages";
import { baseOf, type Right, type Session } from "./session";

export interface Destination {
  title: string;
  href: string;
  icon: LucideIcon;
  /** Whether it belongs to the current workspace. */
  local?: boolean;
}

const inWorkspace: [Right, string, string, LucideIcon][] = [
  ["work", m.home, "", House],
  ["request", m.tickets, "/tickets", Ticket],
  ["work", m.board, "/board", SquareKanban],
  ["report", m.reports, "/reports", ChartColumn],
  ["model", m.models, "/models", Workflow],
];

/** The places that the user's roles open, in the order of the navigation. */
export function destinations({ workspace, can }: Session): Destination[] {
  const local = workspace
    ? inWorkspace
        .filter(([right]) => can(right, workspace.key))
        .map(([, title, path, icon]) => ({ title, href: baseOf(workspace.key) + path, icon, local: true }))
    : [];
  return [
    ...local,
    { title: m.inbox, href: "/inbox", icon: Inbox },
    ...(can("inspect") ? [{ title: m.operations, href: "/operations", icon: Activity }] : []),
    { title: mail.notices, href: "/notices", icon: Bell },
    { title: m.settings, href: "/settings", icon: Settings },
  ];
}
