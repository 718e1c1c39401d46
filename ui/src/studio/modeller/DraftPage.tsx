import { Code, Copy, Download, History, Image, Pencil, Redo2, Rocket, Trash2, Undo2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { ApiError, api } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useWorkspace } from "../../app/session";
import { common } from "../../i18n/common";
import { Async, Badge, Button, confirm, Menu, MenuItem, Notice, Page, toast, useFilters, useHotkey } from "../../kit";
import { download } from "../source";
import { dialectNames, dialectOf } from "./dialect";
import { Conflict, CopyDialog, Rename } from "./dialogs";
import { type Draft, isConflict } from "./drafts";
import type { Handle, Problem } from "./editor";
import { Standing } from "./Library";
import { m } from "./messages";
import { checkModel } from "./Problems";
import { Revisions } from "./Revisions";
import { Workbench } from "./Workbench";
import { useWorkingCopy } from "./workingCopy";

export function DraftPage({ id }: { id: number }) {
  const { key, base } = useWorkspace();
  const draft = useGet("/workspaces/{key}/drafts/{id}", { path: { key, id } }, { live: false });
  const workspace = useGet("/workspaces/{key}", { path: { key } });
  if (draft.data && workspace.data) {
    const { strict, engine } = workspace.data;
    return <OpenDraft draft={draft.data} strict={strict} engine={engine.kind} />;
  }
  return (
    <Page title={m.draft} crumbs={[[m.models, `${base}/models`]]}>
      <Async<unknown> result={draft.data ? workspace : draft}>{() => null}</Async>
    </Page>
  );
}

function OpenDraft({ draft, strict, engine }: { draft: Draft; strict: boolean; engine: "builtin" | "camunda7" | "camunda8" }) {
  const list = `${useWorkspace().base}/models`;
  const [, navigate] = useLocation();
  const [{ view, revision }, setView] = useFilters({ view: "", revision: "" });
  const [dialog, setDialog] = useState<"conflict" | "rename" | "copy">();
  const [refusal, setRefusal] = useState<{ text: string; problems: Problem[] }>();
  const copy = useWorkingCopy(draft);
  const { head, path } = copy;
  const source = view === "source";
  const opening = `${copy.generation} ${source}`;
  // biome-ignore lint/correctness/useExhaustiveDependencies: both belong to one opening of the editor.
  const [marked, handle] = useMemo(() => [dialectOf(copy.text), { current: undefined as Handle | undefined }] as const, [opening]);
  const dialect = marked ?? (engine === "builtin" ? "bpmn" : engine);

  /** Makes the editor hand over what is being typed. */
  async function settle() {
    const focused = document.activeElement as HTMLElement | null;
    handle.current?.settle?.();
    focused?.blur();
    await new Promise((resolve) => setTimeout(resolve));
    focused?.focus();
  }

  const orConflict = (change: () => Promise<unknown>) => () =>
    settle()
      .then(change)
      .catch((error) => (isConflict(error) ? setDialog("conflict") : Promise.reject(error)));

  const save = useAction(orConflict(() => copy.save()));
  const publish = useAction(
    orConflict(async () => {
      const text = copy.current();
      const { revision } = await copy.save();
      const { ok, soundness } = await checkModel(head.name, text, strict);
      const doubtful = ok && soundness === "unsound";
      if (doubtful && !(await confirm({ title: m.unsoundTitle, text: m.unsoundText, action: m.publishAnyway, danger: true }))) return;
      try {
        const { definitions } = await api.post("/workspaces/{key}/drafts/{id}/publish", { path, body: { revision } });
        setRefusal(undefined);
        toast(m.publishedAs(definitions.map(({ key, version }) => `${key} v${version}`).join(", ") || head.name));
      } catch (error) {
        const problems = error instanceof ApiError && error.problem?.problems;
        if (!problems) throw error;
        setRefusal({ text, problems });
        throw new Error(m.refused);
      }
    }),
  );
  const discard = useAction(async () => {
    if (await confirm({ title: m.discardTitle, text: m.discardText, action: m.discard, danger: true })) await copy.discard();
  });
  const remove = useAction(async () => {
    if (!(await confirm({ title: m.deleteTitle(head.name), text: m.deleteText, action: common.delete, danger: true }))) return;
    await api.delete("/workspaces/{key}/drafts/{id}", { path });
    copy.forget();
    navigate(list, { replace: true });
  });
  useHotkey("mod+s", save.run);

  const close = () => setDialog(undefined);
  const button = (text: string, onClick: () => void) => (
    <Button small onClick={onClick}>
      {text}
    </Button>
  );
  return (
    <Page
      title={head.name}
      crumbs={[[m.models, list]]}
      layout="fill"
      badge={
        <>
          {head.kind !== "form" && (
            <span class="optional row">
              <Badge>{head.kind === "dmn" && dialect === "bpmn" ? "DMN" : dialectNames[dialect]}</Badge>
            </span>
          )}
          <Standing draft={head} unsaved={copy.dirty} />
        </>
      }
      actions={
        <>
          {!source && (
            <>
              <Button class="optional" variant="ghost" icon={Undo2} label={m.undo} onClick={() => handle.current?.commands().undo()} />
              <Button class="optional" variant="ghost" icon={Redo2} label={m.redo} onClick={() => handle.current?.commands().redo()} />
            </>
          )}
          <Button
            variant="ghost"
            icon={Code}
            label={m.source}
            aria-pressed={source}
            onClick={() => setView({ view: source ? "" : "source" })}
          />
          <Button variant="ghost" icon={History} label={m.revisions} onClick={() => setView({ revision: String(head.revision) })} />
          <Menu>
            <MenuItem icon={Download} onSelect={() => download(head.name, copy.current())}>
              {m.exportFile}
            </MenuItem>
            {handle.current?.picture && (
              <MenuItem icon={Image} onSelect={() => handle.current?.picture?.().then((svg) => download(`${head.name}.svg`, svg))}>
                {m.exportPicture}
              </MenuItem>
            )}
            <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
              {m.rename}
            </MenuItem>
            <MenuItem icon={Copy} onSelect={() => setDialog("copy")}>
              {m.saveCopy}
            </MenuItem>
            <MenuItem icon={Undo2} disabled={!copy.dirty} onSelect={discard.run}>
              {m.discard}
            </MenuItem>
            <MenuItem icon={Trash2} danger onSelect={remove.run}>
              {common.delete}
            </MenuItem>
          </Menu>
          <Button busy={save.busy} onClick={() => save.run()}>
            {common.save}
          </Button>
          <Button variant="primary" icon={Rocket} busy={publish.busy} onClick={() => publish.run()}>
            {m.publish}
          </Button>
        </>
      }
    >
      <div class="workbench">
        {copy.deleted && (
          <Notice tone="danger" action={button(m.saveCopy, () => setDialog("copy"))}>
            {m.deleted}
          </Notice>
        )}
        {copy.overtaken && (
          <Notice tone="warning" action={button(m.resolve, () => setDialog("conflict"))}>
            {m.overtaken(head.author, head.revision)}
          </Notice>
        )}
        {copy.recovered && copy.dirty && (
          <Notice tone="accent" action={button(m.discard, () => discard.run())}>
            {m.recovered}
          </Notice>
        )}
        {copy.unkept && <Notice tone="warning">{m.unkept}</Notice>}
        <Workbench
          key={opening}
          {...{ copy, dialect, strict, source, handle }}
          refusal={refusal?.text === copy.text ? refusal.problems : undefined}
        />
      </div>
      {revision && <Revisions copy={copy} shown={Number(revision)} onShow={(shown) => setView({ revision: String(shown ?? "") })} />}
      {dialog === "conflict" && <Conflict copy={copy} onCopy={() => setDialog("copy")} onClose={close} />}
      {dialog === "rename" && <Rename copy={copy} onClose={close} />}
      {dialog === "copy" && <CopyDialog copy={copy} onClose={close} />}
    </Page>
  );
}
