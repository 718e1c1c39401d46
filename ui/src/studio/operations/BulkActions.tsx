import { ArrowRightLeft, Ban, Braces, Footprints, Pause, Play, RotateCw, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, type Schemas } from "../../api/client";
import { Button, FormDialog, Menu, MenuItem } from "../../kit";
import { CancelDialog, MoveDialog, VariablesDialog } from "./dialogs";
import type { Scope } from "./filters";
import { m } from "./messages";
import { type Instance, useModel } from "./model";
import { batchAddress, processAddress } from "./parts";

type Change = Omit<Schemas["NewOperation"], "filter" | "keys" | "all">;

/** Returns the function that submits a bulk operation and leads to its progress. */
export function useBulk() {
  const [, navigate] = useLocation();
  return async (scope: Scope, change: Change) => {
    const { key } = await api.post("/operations", { body: { ...change, ...scope, all: !scope.keys } });
    navigate(batchAddress(key));
  };
}

interface Props {
  scope: Scope;
  count: number;
  /** The chosen instances that are loaded. */
  sample: Instance[];
  /** The definition of all the instances, if they share one. */
  definition: number | undefined;
}

export function BulkActions({ scope, count, sample, definition }: Props) {
  const [, navigate] = useLocation();
  const [kind, setKind] = useState<Change["kind"]>();
  const bulk = useBulk();
  const model = useModel(definition).data;
  const some = (test: (instance: Instance) => unknown) => count > sample.length || sample.some(test);
  const running = scope.filter.state?.includes("active") ?? some(({ ended }) => !ended);
  const ended = !scope.filter.state?.includes("active") && some(({ ended }) => ended);

  function migrate() {
    const query = new URLSearchParams(scope.keys ? { keys: scope.keys.join() } : location.search);
    navigate(`${processAddress(definition as number)}/migrate?${query}`);
  }
  const dialog = { title: `${kind && m.kinds[kind]} · ${m.instanceCount(count)}`, onClose: () => setKind(undefined) };

  return (
    <>
      {running && (
        <>
          <Button icon={RotateCw} disabled={!some(({ incidents }) => incidents)} onClick={() => setKind("retry")}>
            {m.kinds.retry}
          </Button>
          <Button icon={ArrowRightLeft} disabled={!definition} onClick={migrate}>
            {m.kinds.migrate}
          </Button>
          <Menu trigger={{ children: m.more }}>
            <MenuItem icon={Braces} onSelect={() => setKind("set-variables")}>
              {m.kinds["set-variables"]}
            </MenuItem>
            <MenuItem icon={Footprints} disabled={!definition} onSelect={() => setKind("move")}>
              {m.kinds.move}
            </MenuItem>
            <MenuItem icon={Pause} disabled={!some(({ suspended }) => !suspended)} onSelect={() => setKind("suspend")}>
              {m.kinds.suspend}
            </MenuItem>
            <MenuItem icon={Play} disabled={!some(({ suspended }) => suspended)} onSelect={() => setKind("resume")}>
              {m.kinds.resume}
            </MenuItem>
            <MenuItem icon={Ban} danger onSelect={() => setKind("cancel")}>
              {m.kinds.cancel}
            </MenuItem>
          </Menu>
        </>
      )}
      {ended && (
        <Button icon={Trash2} onClick={() => setKind("delete-history")}>
          {m.kinds["delete-history"]}
        </Button>
      )}
      {(kind === "retry" || kind === "suspend" || kind === "resume" || kind === "delete-history") && (
        <FormDialog {...dialog} action={m.kinds[kind]} danger={kind === "delete-history"} onSubmit={() => bulk(scope, { kind })}>
          <p class="muted">{m.effects[kind]}</p>
        </FormDialog>
      )}
      {kind === "cancel" && <CancelDialog {...dialog} onSubmit={(reason) => bulk(scope, { kind, reason })} />}
      {kind === "set-variables" && (
        <VariablesDialog {...dialog} hint={m.effects[kind]} variables={{}} onSubmit={(variables) => bulk(scope, { kind, variables })} />
      )}
      {kind === "move" && model && (
        <MoveDialog
          {...dialog}
          model={model}
          held={scope.filter.element ? [scope.filter.element] : sample.flatMap(({ tokens }) => Object.keys(tokens ?? {}))}
          // An instance that has no token at the source must not gain one at the target.
          onSubmit={({ from, ...change }) =>
            bulk({ ...scope, filter: { ...scope.filter, definition, element: from || scope.filter.element } }, { kind, ...change })
          }
        />
      )}
    </>
  );
}
