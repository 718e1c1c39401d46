import { TriangleAlert } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { common } from "../i18n/common";
import { Button } from "./Button";
import { Empty, Loading } from "./States";

/** A component whose code, the default export of a module, loads when it is first shown. */
export function lazy<P extends object>(load: () => Promise<{ default: ComponentType<P> }>): ComponentType<P> {
  let Loaded: ComponentType<P> | undefined;
  return function Lazy(props) {
    const [outcome, setOutcome] = useState<"loaded" | "failed">();
    useEffect(() => {
      load().then(
        (module) => {
          Loaded = module.default;
          setOutcome("loaded");
        },
        () => setOutcome("failed"),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    return outcome === "failed" ? <Crashed /> : <Loading />;
  };
}

function Crashed() {
  return (
    <Empty icon={TriangleAlert} title={common.crashed} hint={common.crashedHint}>
      <Button onClick={() => location.reload()}>{common.reload}</Button>
    </Empty>
  );
}

/** Keeps a fault in its children from blanking the app, until resetOn changes. */
export function Boundary({ resetOn, children }: { resetOn: string; children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((fault) => reportError(fault));
  const [seen, setSeen] = useState(resetOn);
  if (seen !== resetOn) {
    setSeen(resetOn);
    reset();
  }
  return error ? <Crashed /> : children;
}
