import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useWorkspace } from "../../app/session";
import { common } from "../../i18n/common";
import { Async, Button, Dialog, FormDialog, Input, Segmented, Select, useDisplayName, useForm } from "../../kit";
import { Comparison } from "./Comparison";
import { type Dialect, dialectNames } from "./dialect";
import { createDraft, draftAddress } from "./drafts";
import { m } from "./messages";
import { idFor, type Kind, templates } from "./templates";
import type { WorkingCopy } from "./workingCopy";

interface Props {
  copy: WorkingCopy;
  onClose: () => void;
}

const withEnding = (name: string, kind: Kind) => (name.toLowerCase().includes(`.${kind}`) ? name : `${name.trim()}.${kind}`);

export function Rename({ copy: { head, path }, onClose }: Props) {
  const [name, setName] = useState(head.name);
  const rename = () =>
    api.put("/workspaces/{key}/drafts/{id}", { path, body: { revision: head.revision, name: withEnding(name, head.kind) } });
  return (
    <FormDialog title={m.rename} onSubmit={rename} onClose={onClose}>
      <Input label={m.fileName} required value={name} onChange={setName} />
    </FormDialog>
  );
}

/** Moves the text, with its unsaved changes, to a new draft. */
export function CopyDialog({ copy, onClose }: Props) {
  const [, navigate] = useLocation();
  const [name, setName] = useState(copy.head.name.replace(".", "-copy."));
  async function submit() {
    const made = await createDraft(copy.path.key, withEnding(name, copy.head.kind), copy.current());
    copy.forget();
    navigate(draftAddress(copy.path.key, made), { replace: true });
  }
  return (
    <FormDialog title={m.saveCopy} onSubmit={submit} onClose={onClose}>
      <Input label={m.fileName} hint={m.copyHint} required value={name} onChange={setName} />
    </FormDialog>
  );
}

export function Conflict({ copy, onCopy, onClose }: Props & { onCopy: () => void }) {
  const { revision, kind } = copy.head;
  const author = useDisplayName(copy.head.author);
  const saved = useGet("/workspaces/{key}/drafts/{id}", { path: copy.path, query: { revision } }, { live: false });
  const mine = useAction(() => copy.save(revision), { success: common.saved, onDone: onClose });
  const theirs = useAction(copy.discard, { onDone: onClose });
  return (
    <Dialog title={m.conflictTitle} wide onClose={onClose}>
      <div class="dialog-body stack">
        <p>
          {m.overtaken(author, revision)} {m.conflictText}
        </p>
        <Async result={saved}>
          {({ content = "" }) => (
            <Comparison kind={kind} before={{ title: m.revision(revision), text: content }} after={{ title: m.mine, text: copy.text }} />
          )}
        </Async>
      </div>
      <footer>
        <Button onClick={onCopy}>{m.saveCopy}</Button>
        <Button busy={theirs.busy} onClick={() => theirs.run()}>
          {m.takeTheirs}
        </Button>
        <Button variant="primary" busy={mine.busy} onClick={() => mine.run()}>
          {m.keepMine}
        </Button>
      </footer>
    </Dialog>
  );
}

export function NewDraft({ engine, onClose }: { engine: string | undefined; onClose: () => void }) {
  const { key } = useWorkspace();
  const [, navigate] = useLocation();
  const { values, bind, set } = useForm({
    kind: "bpmn" as Kind,
    name: "",
    id: "",
    dialect: (engine === "camunda7" ? engine : "camunda8") as Dialect,
  });
  const { kind, name, id, dialect } = values;
  async function submit() {
    navigate(draftAddress(key, await createDraft(key, `${id}.${kind}`, templates[kind](id, name.trim(), dialect))));
  }
  return (
    <FormDialog title={m.newModel} action={common.create} onSubmit={submit} onClose={onClose}>
      <Segmented label={common.type} options={m.kinds} {...bind("kind")} />
      <Input
        label={common.name}
        required
        maxLength={200}
        value={name}
        onChange={(next) => set({ name: next, id: id === idFor(name) ? idFor(next) : id })}
      />
      <Input label={m.id} hint={m.idHint} class="mono" required maxLength={200} pattern="[A-Za-z_][\w.\-]*" {...bind("id")} />
      {kind !== "form" && engine === "builtin" && (
        <Select label={m.dialect} hint={m.dialectHints[dialect]} options={dialectNames} {...bind("dialect")} />
      )}
    </FormDialog>
  );
}
