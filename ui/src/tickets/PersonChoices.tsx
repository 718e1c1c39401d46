import { CircleDashed } from "lucide-preact";
import { useState } from "preact/hooks";
import { useList } from "../api/hooks";
import { useSession } from "../app/session";
import { common } from "../i18n/common";
import { Input, MenuItem, Person } from "../kit";
import { m } from "./messages";

/** The items of a menu that picks someone who works in a workspace, or with "" nobody. */
export function PersonChoices({ workspace, value, onSelect }: { workspace: string; value?: string; onSelect: (name: string) => void }) {
  const { me } = useSession();
  const [search, setSearch] = useState("");
  const members = useList("/users", { query: { tenant: workspace, search, assignable: true, limit: 20 } }).data ?? [];
  const names = new Set([...(search ? [] : [me.name]), ...members.map((user) => user.name)]);
  return (
    <>
      <Input label={common.search} bare placeholder={common.search} maxLength={255} value={search} onChange={setSearch} />
      {[...names].map((name) => (
        <MenuItem key={name} checked={name === value} onSelect={() => onSelect(name)}>
          <Person name={name} />
          {name === me.name && <span class="muted">({m.me.toLowerCase()})</span>}
        </MenuItem>
      ))}
      <MenuItem icon={CircleDashed} checked={value === ""} onSelect={() => onSelect("")}>
        {m.unassigned}
      </MenuItem>
    </>
  );
}
