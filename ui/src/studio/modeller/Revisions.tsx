import { Download } from "lucide-preact";
import { useGet, useList } from "../../api/hooks";
import { Diagram } from "../../diagram";
import { Async, Badge, Button, confirm, Dialog, More, PersonName, Time } from "../../kit";
import { download } from "../source";
import { m } from "./messages";
import type { WorkingCopy } from "./workingCopy";

/** A draft's revisions, with a view of one. Showing none closes it. */
export function Revisions({ copy, shown, onShow }: { copy: WorkingCopy; shown: number; onShow: (revision?: number) => void }) {
  const { path, head } = copy;
  const list = useList("/workspaces/{key}/drafts/{id}/revisions", { path });
  const chosen = useGet("/workspaces/{key}/drafts/{id}", { path, query: { revision: shown } }, { live: false });
  const content = chosen.data?.content ?? "";

  async function restore() {
    if (copy.dirty && !(await confirm({ title: m.discardTitle, text: m.discardText, action: m.restore, danger: true }))) return;
    copy.replace(content);
    onShow();
  }

  return (
    <Dialog title={m.revisions} wide onClose={() => onShow()}>
      <div class="revisions">
        <div class="revision-list">
          <Async result={list}>
            {(revisions) =>
              revisions.map(({ revision, author, saved }) => (
                <button key={revision} type="button" aria-pressed={revision === shown} onClick={() => onShow(revision)}>
                  <span class="row">
                    <strong>{m.revision(revision)}</strong>
                    {revision === head.published && <Badge tone="success">{m.published}</Badge>}
                  </span>
                  <span class="hint truncate">
                    <PersonName name={author} /> · <Time at={saved} />
                  </span>
                </button>
              ))
            }
          </Async>
          <More list={list} />
        </div>
        <Async result={chosen}>
          {() =>
            head.kind === "bpmn" ? (
              <Diagram xml={content} />
            ) : (
              <textarea class="source mono" aria-label={m.source} wrap="off" readOnly value={content} />
            )
          }
        </Async>
      </div>
      <footer>
        <Button icon={Download} disabled={!chosen.data} onClick={() => download(head.name, content)}>
          {m.exportFile}
        </Button>
        <Button variant="primary" disabled={!chosen.data || content === copy.text} onClick={restore}>
          {m.restore}
        </Button>
      </footer>
    </Dialog>
  );
}
