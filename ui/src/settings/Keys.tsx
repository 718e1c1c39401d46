import { KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useList } from "../api/hooks";
import { useSession } from "../app/session";
import { common } from "../i18n/common";
import { Card, CopyButton, Dialog, Empty, FormDialog, Input, ListTable, Notice, Person, Time, useForm } from "../kit";
import { UserInput } from "../kit/UserInput";
import { m } from "./messages";
import { AddButton, DeleteButton } from "./parts";

export function Keys() {
  const keys = useList("/api-keys", {});
  const [adding, setAdding] = useState(false);
  const [secret, setSecret] = useState<string>();
  return (
    <Card flush title={m.keys} hint={m.keysHint} actions={<AddButton onClick={() => setAdding(true)}>{m.newKey}</AddButton>}>
      <ListTable
        label={m.keys}
        list={keys}
        rowKey={(key) => key.id}
        empty={<Empty icon={KeyRound} title={m.noKeys} hint={m.noKeysHint} />}
        columns={[
          { title: m.purpose, cell: (key) => key.name || key.id },
          { title: m.user, cell: (key) => <Person name={key.user} /> },
          { title: common.created, optional: true, cell: (key) => <Time at={key.created} /> },
          { title: m.expires, optional: true, cell: (key) => (key.expires ? <Time at={key.expires} /> : m.never) },
          {
            title: "",
            align: "fit",
            cell: ({ id, name }) => (
              <DeleteButton
                name={name || id}
                action={m.revoke}
                text={m.revokeText}
                onDelete={() => api.delete("/api-keys/{id}", { path: { id } })}
              />
            ),
          },
        ]}
      />
      {adding && <NewKey onClose={() => setAdding(false)} onCreated={setSecret} />}
      {secret && !adding && (
        <Dialog title={m.keyReady} onClose={() => setSecret(undefined)}>
          <div class="dialog-body stack">
            <Notice tone="warning">{m.keyOnce}</Notice>
            <div class="row">
              <code class="mono grow secret">{secret}</code>
              <CopyButton text={secret} />
            </div>
          </div>
        </Dialog>
      )}
    </Card>
  );
}

function NewKey({ onClose, onCreated }: { onClose: () => void; onCreated: (secret?: string) => void }) {
  const { me } = useSession();
  const { values, bind } = useForm({ name: "", user: me.name, expires: "" });
  async function create() {
    const expires = values.expires ? new Date(`${values.expires}T23:59:59`).toISOString() : undefined;
    onCreated((await api.post("/api-keys", { body: { ...values, expires } })).secret);
  }
  return (
    <FormDialog title={m.newKey} action={common.create} onClose={onClose} onSubmit={create}>
      <Input label={m.purpose} required {...bind("name")} />
      {me.admin && <UserInput label={m.user} required {...bind("user")} />}
      <Input label={m.expires} type="date" max="9999-12-30" {...bind("expires")} />
    </FormDialog>
  );
}
