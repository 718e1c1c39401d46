import { Users as UsersIcon } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { common } from "../i18n/common";
import { Badge, Card, Checkbox, Empty, FormDialog, Input, ListTable, Person, SearchBox, useFilters, useForm } from "../kit";
import { m } from "./messages";
import { AddButton, DeleteButton, RowButton } from "./parts";

type User = Schemas["User"];

export function Users() {
  const [{ search }, filter] = useFilters({ search: "" });
  const users = useList("/users", { query: { search } });
  const [editing, setEditing] = useState<{ user?: User }>();
  const actions = (
    <>
      <SearchBox label={common.search} value={search} onChange={(search) => filter({ search })} />
      <AddButton onClick={() => setEditing({})}>{m.newUser}</AddButton>
    </>
  );
  return (
    <Card flush title={m.users} hint={m.usersHint} actions={actions}>
      <ListTable
        label={m.users}
        list={users}
        rowKey={(user) => user.name}
        empty={<Empty icon={UsersIcon} title={m.noUsers} />}
        columns={[
          {
            title: m.userName,
            cell: (user) => (
              <RowButton onClick={() => setEditing({ user })}>
                <Person name={user.name} />
              </RowButton>
            ),
          },
          { title: m.displayName, optional: true, cell: (user) => user.displayName },
          {
            title: common.status,
            cell: (user) => (
              <div class="row wrap">
                {user.admin && <Badge tone="accent">{m.admin}</Badge>}
                {user.external && <Badge>{m.external}</Badge>}
                {user.disabled && <Badge tone="warning">{m.disabled}</Badge>}
              </div>
            ),
          },
          {
            title: "",
            align: "fit",
            cell: ({ name }) => (
              <DeleteButton name={name} text={m.deleteUserText} onDelete={() => api.delete("/users/{name}", { path: { name } })} />
            ),
          },
        ]}
      />
      {editing && <UserDialog user={editing.user} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

function UserDialog({ user, onClose }: { user?: User; onClose: () => void }) {
  const { values, bind, set } = useForm({ name: "", displayName: "", email: "", admin: false, disabled: false, ...user, password: "" });
  function save() {
    const { name, displayName, email, admin, disabled } = values;
    const shared = { displayName, email, admin, password: values.password || undefined };
    return user
      ? api.patch("/users/{name}", { path: { name }, body: { ...shared, disabled } })
      : api.post("/users", { body: { ...shared, name: name.trim() } });
  }
  return (
    <FormDialog title={user?.name ?? m.newUser} success={common.saved} onClose={onClose} onSubmit={save}>
      {!user && <Input label={m.userName} required autoComplete="off" {...bind("name")} />}
      <Input label={m.displayName} {...bind("displayName")} />
      <Input label={m.email} type="email" autoComplete="off" {...bind("email")} />
      {!user?.external && (
        <Input
          label={m.password}
          type="password"
          autoComplete="new-password"
          hint={user ? m.passwordKept : m.passwordOptional}
          {...bind("password")}
        />
      )}
      <Checkbox label={m.admin} hint={m.adminHint} checked={values.admin} onChange={(admin) => set({ admin })} />
      {user && <Checkbox label={m.disabled} hint={m.disabledHint} checked={values.disabled} onChange={(disabled) => set({ disabled })} />}
    </FormDialog>
  );
}
