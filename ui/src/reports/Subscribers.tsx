import { X } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useAction, useList } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Async, Button, Checkbox, Dialog, Form, Input, Notice, Person } from "../kit";
import { m } from "./messages";

const route = "/workspaces/{key}/report/subscribers/{user}";

export function Subscribers({ onClose }: { onClose: () => void }) {
  const { me } = useSession();
  const { key, can } = useWorkspace();
  const subscribers = useList("/workspaces/{key}/report/subscribers", { path: { key } });
  const [typed, setTyped] = useState("");
  const add = useAction((user: string) => api.put(route, { path: { key, user } }), { inline: true, onDone: () => setTyped("") });
  const remove = useAction((user: string) => api.delete(route, { path: { key, user } }));
  return (
    <Dialog title={m.mail} onClose={onClose}>
      <div class="dialog-body stack">
        <p class="muted">{m.mailHint}</p>
        <Async result={subscribers}>
          {(all) => (
            <>
              <Checkbox
                label={m.mailMe}
                checked={all.some(({ user }) => user === me.name)}
                onChange={(on) => (on ? add : remove).run(me.name)}
              />
              {all
                .filter(({ user }) => user !== me.name)
                .map(({ user }) => (
                  <div key={user} class="row">
                    <span class="grow">
                      <Person name={user} />
                    </span>
                    <Button variant="ghost" small icon={X} label={`${common.remove}: ${user}`} onClick={() => remove.run(user)} />
                  </div>
                ))}
            </>
          )}
        </Async>
        {can("administer") && (
          <Form class="stack" onSubmit={() => typed.trim() && add.run(typed.trim())}>
            <Input label={m.recipient} hint={m.recipientHint} value={typed} onChange={setTyped} />
            <div>
              <Button type="submit" busy={add.busy}>
                {common.add}
              </Button>
            </div>
          </Form>
        )}
        {add.error && <Notice tone="danger">{add.error.message}</Notice>}
      </div>
    </Dialog>
  );
}
