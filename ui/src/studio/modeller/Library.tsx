import { useQuery } from "@tanstack/preact-query";
import { Plus, Table2, TextCursorInput, Upload, Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import type { Schemas } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useSession, useWorkspace } from "../../app/session";
import { common } from "../../i18n/common";
import { Async, Badge, Button, Empty, FileButton, Notice, Page, Person, SearchBox, Segmented, Table, Time, useFilters } from "../../kit";
import { NewDraft } from "./dialogs";
import { type Draft, draftAddress, draftOf, fileOf, importFile, listDrafts } from "./drafts";
import { m } from "./messages";
import { Spares } from "./spares";
import type { Kind } from "./templates";
import { MissingDefinitions, useWorkspaceCheck } from "./WorkspaceCheck";

const icons = { bpmn: Workflow, dmn: Table2, form: TextCursorInput };
const kinds = { process: "bpmn", decision: "dmn", requirements: "dmn", form: "form" } as const;

/** A draft, or a file that was deployed without one. */
type Row = { name: string; kind: Kind } & ({ draft: Draft; deployed?: never } | { draft?: never; deployed: Schemas["Definition"] });

/** The workspace's drafts, and those of them that another publication has replaced. */
export function useDrafts() {
  const { key } = useWorkspace();
  const drafts = useQuery({ queryKey: ["drafts", key], queryFn: () => listDrafts(key), meta: { live: true } });
  const publications = drafts.data?.map(({ id, published }) => `${id} ${published}`).join();
  return { drafts, publications, replaced: useWorkspaceCheck(publications).data?.replaced ?? [] };
}

export function Standing({ draft, unsaved, replaced }: { draft: Draft; unsaved: boolean; replaced: number[] }) {
  if (unsaved) return <Badge tone="warning">{m.unsaved}</Badge>;
  if (replaced.includes(draft.id)) return <Badge>{m.replaced}</Badge>;
  if (draft.published === draft.revision) return <Badge tone="success">{m.published}</Badge>;
  return draft.published ? <Badge tone="accent">{m.changed}</Badge> : <Badge>{m.draft}</Badge>;
}

export function Library() {
  const { key } = useWorkspace();
  const { me } = useSession();
  const [, navigate] = useLocation();
  const [filters, setFilters] = useFilters({ kind: "", search: "" });
  const [creating, setCreating] = useState(false);
  const [faults, setFaults] = useState<string[]>([]);
  const { drafts, publications, replaced } = useDrafts();
  const engine = useGet("/workspaces/{key}", { path: { key } }).data?.engine.kind;
  const deployed = useGet("/definitions", { query: { tenant: key, latest: true, limit: 1000, sort: "key" } }).data?.items ?? [];

  const adopt = useAction((definition: Schemas["Definition"]) => draftOf(key, definition), {
    onDone: (draft) => navigate(draftAddress(key, draft)),
  });
  const upload = useAction(async (files: File[]) => {
    const failed: string[] = [];
    let draft: Draft | undefined;
    for (const file of files) draft = await importFile(key, file).catch((error) => void failed.push(error.message));
    setFaults(failed);
    if (draft && files.length === 1) navigate(draftAddress(key, draft));
  });

  function rowsOf(own: Draft[]) {
    const rows: Row[] = [
      ...deployed.map((definition) => ({ name: fileOf(definition), kind: kinds[definition.kind], deployed: definition })),
      ...own.map((draft) => ({ name: draft.name, kind: draft.kind, draft })),
    ];
    return [...new Map(rows.map((row) => [row.name, row])).values()].sort((a, b) => a.name.localeCompare(b.name));
  }
  const matches = ({ name, kind }: Row) =>
    (!filters.kind || kind === filters.kind) && name.toLowerCase().includes(filters.search.trim().toLowerCase());

  const actions = (
    <>
      <FileButton icon={Upload} accept=".bpmn,.dmn,.form,.xml,.json" busy={upload.busy} onFiles={upload.run}>
        {m.import}
      </FileButton>
      <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
        {m.newModel}
      </Button>
    </>
  );
  const name = ({ name, kind, draft, deployed }: Row) => {
    const Icon = icons[kind];
    return (
      <span class="row">
        <Icon class="muted" />
        {draft ? (
          <Link className="row-link truncate" href={draftAddress(key, draft)}>
            {name}
          </Link>
        ) : (
          <button type="button" class="row-link truncate" onClick={() => adopt.run(deployed)}>
            {name}
          </button>
        )}
      </span>
    );
  };
  const standing = ({ draft }: Row) =>
    draft ? (
      <Standing draft={draft} replaced={replaced} unsaved={new Spares(localStorage, me.name, key, draft.id).others().length > 0} />
    ) : (
      <Badge tone="success">{m.deployedOnly}</Badge>
    );

  return (
    <Page
      title={m.models}
      layout="fill"
      actions={actions}
      toolbar={
        <>
          <Segmented
            label={common.type}
            value={filters.kind}
            options={{ "": common.all, ...m.kindLists }}
            onChange={(kind) => setFilters({ kind })}
          />
          <SearchBox label={common.search} value={filters.search} onChange={(search) => setFilters({ search })} />
        </>
      }
    >
      <section
        class="workbench library"
        aria-label={m.models}
        onDragOver={(e) => e.preventDefault()}
        onDrop={(e) => {
          e.preventDefault();
          upload.run([...(e.dataTransfer?.files ?? [])]);
        }}
      >
        <MissingDefinitions basis={publications} />
        {faults.map((fault) => (
          <Notice key={fault} tone="danger">
            {fault}
          </Notice>
        ))}
        <Async result={drafts}>
          {(own) => {
            const all = rowsOf(own);
            const rows = all.filter(matches);
            if (!all.length) return <Empty icon={Workflow} title={m.noModels} hint={m.noModelsHint} />;
            if (!rows.length) return <Empty icon={Workflow} title={m.noMatch} hint={m.noMatchHint} />;
            return (
              <Table
                label={m.models}
                rows={rows}
                rowKey={(row) => row.name}
                columns={[
                  { title: common.name, cell: name },
                  { title: common.type, optional: true, cell: (row) => <span class="muted">{m.kinds[row.kind]}</span> },
                  { title: common.status, cell: standing },
                  { title: m.savedBy, optional: true, cell: ({ draft }) => draft?.author && <Person name={draft.author} /> },
                  {
                    title: common.saved,
                    optional: true,
                    align: "end",
                    cell: (row) => <Time at={row.draft ? row.draft.saved : row.deployed.deployed} />,
                  },
                ]}
              />
            );
          }}
        </Async>
      </section>
      {creating && engine && <NewDraft engine={engine} onClose={() => setCreating(false)} />}
    </Page>
  );
}
