import { UsersRound, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useAction, useList } from "../api/hooks";
import { common } from "../i18n/common";
import { Async, Button, Card, Dialog, Empty, Form, FormDialog, Input, ListTable, More, Person, useForm } from "../kit";
import { UserInput } from "../kit/UserInput";
import { m } from "./messages";
import { AddButton, DeleteButton, RowButton } from "./parts";

export function Groups() {
  const groups = useList("/groups", {});
  const [adding, setAdding] = useState(false);
  const [opened, setOpened] = useState<string>();
  return (
    <Card flush title={m.groups} hint={m.groupsHint} actions={<AddButton onClick={() => setAdding(true)}>{m.newGroup}</AddButton>}>
      <ListTable
        label={m.groups}
        list={groups}
        rowKey={(group) => group.name}
        empty={<Empty icon={UsersRound} title={m.noGroups} hint={m.groupsHint} />}
        columns={[
          { title: m.group, cell: ({ name }) => <RowButton onClick={() => setOpened(name)}>{name}</RowButton> },
          { title: common.name, cell: (group) => group.displayName },
          {
            title: "",
            align: "fit",
            cell: ({ name }) => (
              <DeleteButton name={name} text={m.deleteGroupText} onDelete={() => api.delete("/groups/{name}", { path: { name } })} />
            ),
          },
        ]}
      />
      {adding && <NewGroup onClose={() => setAdding(false)} onCreated={setOpened} />}
      {opened && !adding && <GroupMembers name={opened} onClose={() => setOpened(undefined)} />}
    </Card>
  );
}

function NewGroup({ onClose, onCreated }: { onClose: () => void; onCreated: (name: string) => void }) {
  const { values, bind } = useForm({ name: "", displayName: "" });
  const create = async () => onCreated((await api.post("/groups", { body: { ...values, name: values.name.trim() } })).name);
  return (
    <FormDialog title={m.newGroup} action={common.create} onClose={onClose} onSubmit={create}>
      <Input label={m.group} hint={m.groupNameHint} required {...bind("name")} />
      <Input label={common.name} {...bind("displayName")} />
    </FormDialog>
  );
}

function GroupMembers({ name, onClose }: { name: string; onClose: () => void }) {
  const route = "/groups/{name}/members/{user}";
  const members = useList("/users", { query: { group: name } });
  const [typed, setTyped] = useState("");
  const add = useAction(() => api.put(route, { path: { name, user: typed.trim() } }).then(() => typed), {
    onDone: (added) => setTyped((text) => (text === added ? "" : text)),
  });
  const remove = useAction((user: string) => api.delete(route, { path: { name, user } }));
  return (
    <Dialog title={`${m.members}: ${name}`} onClose={onClose}>
      <div class="dialog-body stack">
        <Form class="inline-form" onSubmit={add.run}>
          <UserInput label={m.user} required value={typed} onChange={setTyped} />
          <Button type="submit" busy={add.busy}>
            {common.add}
          </Button>
        </Form>
        <Async result={members} empty={<p class="muted">{m.noMembers}</p>}>
          {(users) =>
            users.map((user) => (
              <div key={user.name} class="row">
                <span class="grow">
                  <Person name={user.name} />
                </span>
                <Button
                  variant="ghost"
                  small
                  icon={X}
                  label={`${common.remove}: ${user.displayName || user.name}`}
                  onClick={() => remove.run(user.name)}
                />
              </div>
            ))
          }
        </Async>
        <More list={members} />
      </div>
    </Dialog>
  );
}
