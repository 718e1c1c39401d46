import { Users as UsersIcon } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { checkSession, useGet, useList } from "../api/hooks";
import { common } from "../i18n/common";
import { Badge, Card, Checkbox, Empty, FormDialog, Input, ListTable, Person, SearchBox, useFilters, useForm } from "../kit";
import { refreshPeople } from "../kit/people";
import { p } from "../people/messages";
import { blankProfile, ProfileFields } from "../people/Profile";
import { m } from "./messages";
import { AddButton, DeleteButton, RowButton } from "./parts";
import { useEdits } from "./useEdits";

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
            title: m.user,
            cell: (user) => (
              <RowButton onClick={() => setEditing({ user })}>
                <Person name={user.name} />
              </RowButton>
            ),
          },
          { title: m.userName, optional: true, cell: (user) => <span class="mono">{user.name}</span> },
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
              <DeleteButton
                name={name}
                text={m.deleteUserText}
                onDelete={() => api.delete("/users/{name}", { path: { name } }).then(refreshPeople)}
              />
            ),
          },
        ]}
      />
      {editing && (
        <UserDialog
          user={users.data?.find(({ name }) => name === editing.user?.name) ?? editing.user}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Card>
  );
}

const blank = { displayName: "", email: "", admin: false, disabled: false, subject: "", ...blankProfile };
const labels = { ...p, displayName: m.displayName, email: m.email, admin: m.admin, disabled: m.disabled, subject: m.subject };

function UserDialog({ user, onClose }: { user?: User; onClose: () => void }) {
  const { values, bind, change, save } = useEdits<typeof blank>({ ...blank, ...user }, labels);
  const login = useForm({ name: "", password: "", external: false });
  const hasProvider = useGet("/login", {}, { live: false }).data?.oidc;
  const external = user?.external ?? login.values.external;
  async function submit() {
    const password = (!external && login.values.password) || undefined;
    if (user) {
      const path = { name: user.name };
      await save(
        (body) => api.patch("/users/{name}", { path, body: { ...body, password } }),
        async () => ({ ...blank, ...(await api.get("/users/{name}", { path })) }),
      );
    } else {
      const { disabled: _, subject: __, ...attributes } = values;
      await api.post("/users", { body: { name: login.values.name.trim(), ...attributes, password, external } });
    }
    void refreshPeople();
    checkSession();
  }
  return (
    <FormDialog title={user?.name ?? m.newUser} success={common.saved} onClose={onClose} onSubmit={submit}>
      {!user && <Input label={m.userName} required autoComplete="off" autoCapitalize="none" {...login.bind("name")} />}
      <Input label={m.displayName} {...bind("displayName")} />
      <Input label={m.email} type="email" autoComplete="off" {...bind("email")} />
      {!user && hasProvider && (
        <Checkbox label={m.external} hint={m.externalHint} checked={external} onChange={(external) => login.set({ external })} />
      )}
      {user && hasProvider && <Input label={m.subject} hint={m.subjectHint} class="mono" autoComplete="off" {...bind("subject")} />}
      {!external && (
        <Input
          label={m.password}
          type="password"
          autoComplete="new-password"
          hint={user ? m.passwordKept : m.passwordOptional}
          {...login.bind("password")}
        />
      )}
      <ProfileFields bind={bind} />
      <Checkbox label={m.admin} hint={m.adminHint} checked={values.admin} onChange={change("admin")} />
      {user && <Checkbox label={m.disabled} hint={m.disabledHint} checked={values.disabled} onChange={change("disabled")} />}
    </FormDialog>
  );
}
