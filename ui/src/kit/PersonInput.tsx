import { useEffect, useState } from "preact/hooks";
import { api } from "../api/client";
import { Input } from "./Fields";

/** The workspace that a form on screen belongs to. form-js draws outside the app's contexts, so this reads the page. */
export const workspaceOnScreen = () =>
  document.querySelector<HTMLElement>("[data-workspace]")?.dataset.workspace ??
  decodeURIComponent(location.pathname.match(/^\/w\/([^/]+)/)?.[1] ?? "");

/** Suggests members of a workspace, as pairs of a user name and a display name. */
export function usePeople(search: string, workspace?: string) {
  const [people, setPeople] = useState<[string, string][]>([]);
  useEffect(() => {
    const key = workspace ?? workspaceOnScreen();
    let current = true;
    const ask = async () => {
      const { items } = await api.get("/workspaces/{key}/people", { path: { key }, query: { search: search.slice(0, 255) } });
      if (current) setPeople(items.map(({ name, displayName }) => [name, displayName]));
    };
    // Without suggestions, a name or an address can still be typed.
    const timer = setTimeout(() => key && ask().catch(() => undefined), 150);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [search, workspace]);
  return people;
}

interface Props {
  label: string;
  hint?: string;
  workspace?: string;
  required?: boolean;
  disabled?: boolean;
  value: string;
  onChange: (name: string) => void;
}

/** A field for a member of a workspace, by name or e-mail address. */
export function PersonInput({ workspace, ...field }: Props) {
  return <Input {...field} maxLength={255} autoCapitalize="none" suggestions={usePeople(field.value, workspace)} />;
}
