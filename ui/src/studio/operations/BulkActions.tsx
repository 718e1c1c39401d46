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

const isRunning = ({ ended }: Instance) => !ended;

/** Which instances a change is for, where that is not all that run. */
const applies: Partial<Record<Change["kind"], (instance: Instance) => unknown>> = {
  retry: ({ incidents }) => incidents,
  suspend: ({ ended, suspended }) => !ended && !suspended,
  resume: ({ ended, suspended }) => !ended && suspended,
  "delete-history": ({ ended }) => ended,
};

export function BulkActions({ scope: whole, count, sample, definition }: Props) {
  const [, navigate] = useLocation();
  const [kind, setKind] = useState<Change["kind"]>();
  const bulk = useBulk();
  const model = useModel(definition).data;
  // The server reports a listed instance that cannot take the change as a failure, so those are left out.
  const narrow = (test: (instance: Instance) => unknown = isRunning): Scope => ({
    ...whole,
    keys: whole.keys && sample.filter(test).map(({ key }) => key),
  });
  const none = (kind: Change["kind"]) => narrow(applies[kind]).keys?.length === 0;
  const running = (whole.filter.state?.includes("active") ?? true) && !none("cancel");
  const ended = !whole.filter.state?.includes("active") && !none("delete-history");
  const scope = narrow(kind && applies[kind]);

  function migrate() {
    const query = new URLSearchParams(scope.keys ? { keys: scope.keys.join() } : location.search);
    navigate(`${processAddress(definition as number)}/migrate?${query}`);
  }
  function move({ from, ...change }: Omit<Change, "kind"> & { from: string }) {
    // An instance that has no token at the source must not gain one at the target.
    const { keys, filter } = from ? narrow(({ tokens }) => tokens?.[from]) : scope;
    return bulk({ keys, filter: { ...filter, definition, element: from || filter.element } }, { kind: "move", ...change });
  }
  const title = `${kind && m.kinds[kind]} · ${m.instanceCount(scope.keys?.length ?? count)}`;
  const dialog = { title, onClose: () => setKind(undefined) };

  return (
    <>
      {running && (
        <>
          <Button icon={RotateCw} disabled={none("retry")} onClick={() => setKind("retry")}>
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
            <MenuItem icon={Pause} disabled={none("suspend")} onSelect={() => setKind("suspend")}>
              {m.kinds.suspend}
            </MenuItem>
            <MenuItem icon={Play} disabled={none("resume")} onSelect={() => setKind("resume")}>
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
        <FormDialog
          {...dialog}
          action={m.kinds[kind]}
          danger={kind === "delete-history"}
          onSubmit={() => bulk(scope, { kind, called: true })}
        >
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
          onSubmit={move}
        />
      )}
    </>
  );
}
