import { UsersRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { type Role, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import {
  Badge,
  Card,
  Checkbox,
  Empty,
  FormDialog,
  Input,
  ListTable,
  Person,
  Segmented,
  useDisplayName,
  useDisplayNames,
  useForm,
} from "../kit";
import { UserInput } from "../kit/UserInput";
import { Invite } from "../people/Invite";
import { merged } from "./edits";
import { m } from "./messages";
import { AddButton, DeleteButton, RowButton } from "./parts";
import { isConflict } from "./useEdits";

type Grant = Schemas["Grant"];

const nameOf = (grant: Grant) => grant.user ?? grant.group ?? "";

export function Members() {
  const { key: tenant } = useWorkspace();
  const grants = useList("/grants", { query: { tenant } });
  const displayName = useDisplayNames(grants.data?.map(({ user }) => user) ?? []);
  const [editing, setEditing] = useState<Grant>();
  const add = <AddButton onClick={() => setEditing({ tenant, roles: ["agent"] })}>{m.addMember}</AddButton>;
  return (
    <Card
      flush
      title={m.members}
      hint={m.membersHint}
      actions={
        <>
          <Invite />
          {add}
        </>
      }
    >
      <ListTable
        label={m.members}
        list={grants}
        rowKey={(grant) => `${grant.user}/${grant.group}`}
        empty={<Empty icon={UsersRound} title={m.noMembers} hint={m.noMembersHint} />}
        columns={[
          {
            title: `${m.user} / ${m.group.toLowerCase()}`,
            cell: (grant) => (
              <RowButton onClick={() => setEditing(grant)}>
                {grant.user ? (
                  <Person name={grant.user} />
                ) : (
                  <span class="row">
                    <UsersRound class="group-icon" />
                    {grant.group}
                  </span>
                )}
              </RowButton>
            ),
          },
          {
            title: m.roles,
            cell: (grant) => (
              <div class="row wrap">
                {grant.roles.map((role) => (
                  <Badge key={role}>{m.roleNames[role]}</Badge>
                ))}
              </div>
            ),
          },
          {
            title: "",
            align: "fit",
            cell: (grant) => (
              <DeleteButton
                name={grant.user ? displayName(grant.user) : nameOf(grant)}
                action={common.remove}
                text={m.removeMemberText}
                onDelete={() => api.put("/grants", { body: { ...grant, roles: [] } })}
              />
            ),
          },
        ]}
      />
      {editing && <MemberDialog grant={editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

function MemberDialog({ grant, onClose }: { grant: Grant; onClose: () => void }) {
  const { values, bind, set } = useForm({ kind: grant.group ? "group" : "user", name: nameOf(grant), roles: grant.roles });
  // The roles that this dialog has shown as held, and for whom.
  const [known, setKnown] = useState({ kind: values.kind, name: nameOf(grant), roles: nameOf(grant) ? grant.roles : [] });
  const person = useDisplayName(grant.user);
  async function save() {
    if (values.roles.length === 0) throw new Error(m.pickRole);
    const name = values.name.trim();
    const holder = { tenant: grant.tenant, [values.kind]: name };
    const was = known.kind === values.kind && known.name === name ? known.roles : [];
    try {
      await api.put("/grants", { body: { ...holder, roles: values.roles, was } });
    } catch (error) {
      if (!isConflict(error)) throw error;
      const held = (await api.get("/grants", { query: holder })).items[0]?.roles ?? [];
      setKnown({ kind: values.kind, name, roles: held });
      set({ roles: merged(was, values.roles, held) });
      const listed = held.map((role) => m.roleNames[role]).join(", ") || m.blank;
      throw new Error(nameOf(grant) ? m.rolesChanged(listed) : m.alreadyMember(name, listed));
    }
  }
  return (
    <FormDialog title={person || grant.group || m.addMember} success={common.saved} onClose={onClose} onSubmit={save}>
      {!nameOf(grant) && (
        <>
          <div>
            <Segmented label={common.type} options={{ user: m.user, group: m.group }} {...bind("kind")} />
          </div>
          {values.kind === "user" ? (
            <UserInput label={m.userName} required {...bind("name")} />
          ) : (
            <Input label={common.name} required {...bind("name")} />
          )}
        </>
      )}
      <fieldset class="choices" aria-label={m.roles}>
        {(Object.keys(m.roleNames) as Role[]).map((role) => (
          <Checkbox
            key={role}
            label={m.roleNames[role]}
            hint={m.roleHints[role]}
            checked={values.roles.includes(role)}
            onChange={(on) => set({ roles: on ? [...values.roles, role] : values.roles.filter((other) => other !== role) })}
          />
        ))}
      </fieldset>
    </FormDialog>
  );
}
