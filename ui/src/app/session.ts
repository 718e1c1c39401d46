import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Schemas } from "../api/client";

export type Me = Schemas["Me"];
export type Role = Schemas["Membership"]["roles"][number];
export type Workspace = Schemas["Workspace"];

/** The roles, besides the administrator's, that open each part of the app. The server makes the real checks. */
const rights = {
  request: ["requester", "agent", "operator", "modeller"],
  work: ["agent", "operator"],
  report: ["agent", "operator", "modeller"],
  model: ["modeller"],
  inspect: ["operator", "modeller"],
  operate: ["operator"],
  administer: [],
} satisfies Record<string, Role[]>;

export type Right = keyof typeof rights;

/** Says whether someone has a right in a tenant or, without one, anywhere. A workspace's tenant is its key. */
export const holds = (me: Me, right: Right, tenant?: string) =>
  me.admin ||
  me.tenants.some(
    (membership) =>
      (tenant === undefined || membership.tenant === tenant) &&
      membership.roles.some((role) => role === "administrator" || (rights[right] as Role[]).includes(role)),
  );

export interface Session {
  me: Me;
  workspaces: Workspace[];
  /** The one in the address, or else the one used last. */
  workspace: Workspace | undefined;
  can: (right: Right, tenant?: string) => boolean;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = () => useContext(SessionContext) as Session;

/** The address of a workspace's pages. */
export const baseOf = (key: string) => `/w/${encodeURIComponent(key)}`;

/** The workspace of a page under /w/:workspace. */
export function useWorkspace() {
  const session = useSession();
  const workspace = session.workspace as Workspace;
  return { ...workspace, base: baseOf(workspace.key), can: (right: Right) => session.can(right, workspace.key) };
}
