import { Building2, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { api } from "../api/client";
import { refresh, useAction } from "../api/hooks";
import { baseOf, useSession, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Button, Card, Checkbox, Empty, Form, FormDialog, Input, Notice, Table, Time, useForm } from "../kit";
import { s } from "../sla/settingsMessages";
import { ZoneInput } from "../sla/ZoneInput";
import { m } from "./deskMessages";
import { type Connection, EngineFields } from "./Engine";
import { DefinitionInput, toKey } from "./parts";
import { useEdits } from "./useEdits";

export function Workspaces() {
  const { workspaces } = useSession();
  const add = (
    <Button variant="primary" icon={Plus} href="/settings/workspaces/new">
      {m.newWorkspace}
    </Button>
  );
  return (
    <Card flush title={m.workspaces} hint={m.workspacesHint} actions={add}>
      {workspaces.length === 0 ? (
        <Empty icon={Building2} title={m.noWorkspaces} hint={m.workspacesHint} />
      ) : (
        <Table
          label={m.workspaces}
          rows={workspaces}
          rowKey={({ key }) => key}
          columns={[
            {
              title: common.name,
              cell: ({ key, name }) => (
                <Link className="row-link" href={`${baseOf(key)}/settings/general`}>
                  {name}
                </Link>
              ),
            },
            { title: m.key, cell: ({ key }) => <span class="mono">{key}</span> },
            { title: m.engine, cell: ({ engine }) => m.engines[engine.kind] },
            { title: common.created, optional: true, cell: ({ created }) => <Time at={created} /> },
          ]}
        />
      )}
    </Card>
  );
}

export function NewWorkspace() {
  const [, navigate] = useLocation();
  const { values, bind } = useForm({ name: "", key: "", engine: { kind: "builtin" } as Connection });
  const key = values.key.trim() || toKey(values.name);
  async function create() {
    const created = await api.post("/workspaces", { body: { ...values, key } });
    await refresh();
    navigate(baseOf(created.key));
  }
  const action = useAction(create, { inline: true });
  return (
    <Card title={m.newWorkspace} hint={m.workspacesHint}>
      <Form class="stack" onSubmit={action.run}>
        <div class="columns">
          <Input label={common.name} required autoFocus {...bind("name")} />
          <Input label={m.key} hint={m.keyHint} class="mono" required={!key} placeholder={key} {...bind("key")} />
        </div>
        <h3>
          {m.engine}
          <span class="hint">{m.engineHint}</span>
        </h3>
        <EngineFields {...bind("engine")} />
        {action.error && <Notice tone="danger">{action.error.message}</Notice>}
        <div class="form-actions">
          <Button type="submit" variant="primary" busy={action.busy}>
            {common.create}
          </Button>
        </div>
      </Form>
    </Card>
  );
}

export function General() {
  const { me } = useSession();
  const { key, name, processKey, strict, zone = "" } = useWorkspace();
  const labels = { name: common.name, processKey: m.defaultProcess, strict: m.strict, zone: s.zone };
  const { values, bind, change, save: saveEdits } = useEdits({ name, processKey, strict, zone }, labels);
  const [deleting, setDeleting] = useState(false);
  const send = () =>
    saveEdits(
      // The form follows the stored workspace again only once that has been read anew.
      (body) => api.patch("/workspaces/{key}", { path: { key }, body }).then(() => refresh()),
      async () => ({ zone: "", ...(await api.get("/workspaces/{key}", { path: { key } })) }),
    );
  const save = useAction(send, { success: common.saved, inline: true });
  return (
    <>
      <Card title={m.general}>
        <Form class="stack" onSubmit={save.run}>
          <div class="columns">
            <Input label={common.name} required {...bind("name")} />
            <Input label={m.key} class="mono" readOnly value={key} />
          </div>
          <DefinitionInput kind="process" label={m.defaultProcess} hint={m.processHint} {...bind("processKey")} />
          <ZoneInput hint={s.reportZoneHint} {...bind("zone")} />
          <Checkbox label={m.strict} hint={m.strictHint} checked={values.strict} onChange={change("strict")} />
          {save.error && <Notice tone="danger">{save.error.message}</Notice>}
          <div class="form-actions">
            <Button type="submit" variant="primary" busy={save.busy}>
              {common.save}
            </Button>
          </div>
        </Form>
      </Card>
      {me.admin && (
        <Card>
          <div class="row wrap spread">
            <p class="muted">{m.deleteWorkspaceText}</p>
            <Button class="text-danger" onClick={() => setDeleting(true)}>
              {m.deleteWorkspace}
            </Button>
          </div>
        </Card>
      )}
      {deleting && <DeleteDialog onClose={() => setDeleting(false)} />}
    </>
  );
}

function DeleteDialog({ onClose }: { onClose: () => void }) {
  const { key } = useWorkspace();
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  async function remove() {
    if (typed.trim() !== key) throw new Error(m.wrongKey);
    await api.delete("/workspaces/{key}", { path: { key } });
    navigate("/settings/workspaces");
  }
  return (
    <FormDialog title={m.deleteWorkspace} action={common.delete} danger onClose={onClose} onSubmit={remove}>
      <p class="muted">{m.deleteWorkspaceText}</p>
      <Input label={m.typeKey(key)} required autoComplete="off" value={typed} onChange={setTyped} />
    </FormDialog>
  );
}
