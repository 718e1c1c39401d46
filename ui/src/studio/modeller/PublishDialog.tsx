import { useAction, useGet } from "../../api/hooks";
import { common } from "../../i18n/common";
import { Async, Button, Dialog, Notice } from "../../kit";
import { Comparison } from "./Comparison";
import type { Check } from "./editor";
import { m } from "./messages";
import { ProblemText } from "./Problems";
import type { WorkingCopy } from "./workingCopy";

interface Props {
  copy: WorkingCopy;
  /** With both, the dialog offers to publish. Otherwise it only compares. */
  check?: Check;
  onPublish?: () => Promise<unknown>;
  onClose: () => void;
}

const maxWarnings = 5;

/** Shows what is live, and what publishing the draft changes in it. */
export function PublishDialog({ copy, check, onPublish, onClose }: Props) {
  const { name, kind } = copy.head;
  const live = useGet("/workspaces/{key}/drafts/{id}/live", { path: copy.path });
  const publish = useAction(async () => onPublish?.().finally(onClose));
  const foreign = live.data?.items.filter(({ drafts }) => !drafts.includes(name) || drafts.length > 1) ?? [];
  const warnings = check?.problems ?? [];
  return (
    <Dialog title={onPublish ? m.publishTitle(name) : m.compareLive} wide onClose={onClose}>
      <div class="dialog-body stack">
        {onPublish && foreign.length > 0 && (
          <Notice tone="danger">
            {foreign.map(({ key, file, drafts }) => {
              const others = drafts.filter((draft) => draft !== name).join(", ");
              return <p key={key}>{others ? m.replacesDraft(key, others) : m.replacesFile(key, file || key)}</p>;
            })}
            <p>{m.replacesHint}</p>
          </Notice>
        )}
        {warnings.length > 0 && (
          <Notice tone="warning">
            <strong>{check?.soundness === "unsound" ? m.unsoundText : m.warnings(warnings.length)}</strong>
            {warnings.slice(0, maxWarnings).map((problem, i) => (
              <p key={i}>
                <ProblemText problem={problem} />
              </p>
            ))}
          </Notice>
        )}
        <Async result={live}>
          {({ items }) => (
            <>
              <p>{items.length ? m.liveNow(items.map(versionOf).join(", ")) : m.nothingLive}</p>
              {items.map(
                (item) =>
                  item.content && (
                    <Comparison
                      key={item.key}
                      kind={kind}
                      before={{ title: m.liveSide(versionOf(item)), text: item.content }}
                      after={{ title: m.thisDraft, text: copy.text }}
                    />
                  ),
              )}
            </>
          )}
        </Async>
      </div>
      <footer>
        <Button onClick={onClose}>{onPublish ? common.cancel : common.back}</Button>
        {onPublish && (
          <Button variant={foreign.length ? "danger" : "primary"} busy={publish.busy} disabled={!live.data} onClick={() => publish.run()}>
            {foreign.length ? m.replaceAndPublish : warnings.length ? m.publishAnyway : m.publish}
          </Button>
        )}
      </footer>
    </Dialog>
  );
}

export const versionOf = ({ key, version }: { key: string; version: number }) => (version ? `${key} v${version}` : key);
