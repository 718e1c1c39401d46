import { UsersRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { type Role, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Badge, Card, Checkbox, Empty, FormDialog, Input, ListTable, Person, Segmented, useForm } from "../kit";
import { UserInput } from "../kit/UserInput";
import { m } from "./messages";
import { AddButton, DeleteButton, RowButton } from "./parts";

type Grant = Schemas["Grant"];

const nameOf = (grant: Grant) => grant.user ?? grant.group ?? "";

export function Members() {
  const { key: tenant } = useWorkspace();
  const grants = useList("/grants", { query: { tenant } });
  const [editing, setEditing] = useState<Grant>();
  const add = <AddButton onClick={() => setEditing({ tenant, roles: ["agent"] })}>{m.addMember}</AddButton>;
  return (
    <Card flush title={m.members} hint={m.membersHint} actions={add}>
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
                name={nameOf(grant)}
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
  async function save() {
    if (values.roles.length === 0) throw new Error(m.pickRole);
    await api.put("/grants", { body: { tenant: grant.tenant, [values.kind]: values.name.trim(), roles: values.roles } });
  }
  return (
    <FormDialog title={nameOf(grant) || m.addMember} success={common.saved} onClose={onClose} onSubmit={save}>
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
