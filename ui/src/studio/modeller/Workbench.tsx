import type { RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { Button, lazy, Notice } from "../../kit";
import type { Dialect } from "./dialect";
import type { Finding, Handle, Problem } from "./editor";
import { m } from "./messages";
import { Problems, useCheck } from "./Problems";
import type { WorkingCopy } from "./workingCopy";

const editors = {
  bpmn: lazy(() => import("./BpmnEditor")),
  dmn: lazy(() => import("./DmnEditor")),
  form: lazy(() => import("./FormEditor")),
};

interface Props {
  copy: WorkingCopy;
  dialect: Dialect;
  strict: boolean;
  /** Shows the file's text instead of its editor. */
  source: boolean;
  /** What the last attempt to publish this text was refused for. */
  refusal?: Problem[];
  handle: RefObject<Handle | undefined>;
}

/** A draft's editor with its problems. A file that its editor cannot open is shown as text. */
export function Workbench({ copy, dialect, strict, source, refusal, handle }: Props) {
  const { kind, name } = copy.head;
  const Editor = editors[kind];
  const area = useRef<HTMLTextAreaElement>(null);
  const [failure, setFailure] = useState<Error>();
  const [losses, setLosses] = useState<string[]>([]);
  const [playing, setPlaying] = useState<Finding>();
  const check = useCheck(name, copy.text, strict);
  const found = refusal ?? check.data?.problems;
  const problems = useMemo(() => found?.toSorted((a, b) => a.severity.localeCompare(b.severity)) ?? [], [found]);
  const asText = source || !!failure;

  function show({ element, line }: Problem) {
    if (!asText) return handle.current?.show?.(element);
    const lines = copy.text.replaceAll("\r\n", "\n").split("\n", line);
    const end = lines.join("\n").length;
    area.current?.setSelectionRange(end - (lines.at(-1)?.length ?? 0), end);
    area.current?.focus();
  }

  return (
    <>
      {failure && (
        <Notice
          tone="warning"
          action={
            <Button small onClick={() => copy.replace(copy.text)}>
              {m.reopen}
            </Button>
          }
        >
          {m.unreadable(failure.message)}
        </Notice>
      )}
      {losses.length > 0 && (
        <Notice tone="warning">
          <details>
            <summary>{m.losses(losses.length)}</summary>
            <pre class="mono prose losses">{losses.join("\n")}</pre>
          </details>
        </Notice>
      )}
      {asText ? (
        <textarea
          ref={area}
          class="source mono"
          aria-label={m.source}
          spellcheck={false}
          wrap="off"
          value={copy.text}
          onInput={(e) => copy.edit(e.currentTarget.value)}
        />
      ) : (
        <Editor
          content={copy.text}
          dialect={dialect}
          problems={problems}
          decisions={check.data?.ok ? check.data.decisions : undefined}
          current={copy.current}
          playing={playing}
          onStop={() => setPlaying(undefined)}
          onChange={(text) => {
            setPlaying(undefined);
            copy.edit(text);
          }}
          onOpen={(opened, lost) => {
            handle.current = opened;
            setLosses(lost);
          }}
          onError={setFailure}
        />
      )}
      <Problems check={check} problems={problems} isProcess={kind === "bpmn"} onShow={show} onPlay={asText ? undefined : setPlaying} />
    </>
  );
}
