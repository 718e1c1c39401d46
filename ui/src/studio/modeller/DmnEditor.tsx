import "dmn-js/dist/assets/dmn-font/css/dmn-embedded.css";
import "dmn-js/dist/assets/dmn-js-shared.css";
import "dmn-js/dist/assets/dmn-js-drd.css";
import "dmn-js/dist/assets/dmn-js-decision-table.css";
import "dmn-js/dist/assets/dmn-js-decision-table-controls.css";
import "dmn-js/dist/assets/dmn-js-literal-expression.css";
import "dmn-js/dist/assets/dmn-js-boxed-expression.css";
import "dmn-js/dist/assets/dmn-js-boxed-expression-controls.css";
import "./editors.css";
import type { View } from "dmn-js/lib/Modeler";
import { FlaskConical } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button, classes, Segmented } from "../../kit";
import { DecisionTrial } from "./DecisionTrial";
import { mountDMN, showView } from "./dmn";
import { type EditorProps, useEditor } from "./editor";
import { m } from "./messages";

export default function DmnEditor(props: EditorProps) {
  const [{ views, activeView }, setViews] = useState<{ views: View[]; activeView?: View }>({ views: [] });
  const [trying, setTrying] = useState(false);
  const { canvas, panel, editor } = useEditor(props, (context) => {
    const mounted = mountDMN(context);
    mounted.editor.on("views.changed", ({ views, activeView }) => setViews({ views, activeView }));
    return mounted;
  });
  const isGraph = activeView?.type === "drd";
  const shown = activeView?.element.id ?? "";
  return (
    <>
      <div class="toolbar editor-views">
        <Segmented
          label={m.decisions}
          value={shown}
          options={views.map(({ type, element }) => [element.id, type === "drd" ? m.requirements : element.name || element.id] as const)}
          onChange={(id) => editor && showView(editor, id)}
        />
        {editor && !isGraph && (
          <Button small icon={FlaskConical} aria-pressed={trying} onClick={() => setTrying(!trying)}>
            {m.tryForm}
          </Button>
        )}
      </div>
      <div class="editor">
        <div class={classes("diagram", !isGraph && "decision")}>
          <div ref={canvas} class="diagram-canvas" />
        </div>
        <section ref={panel} class="editor-panel" aria-label={m.propertiesPanel} hidden={!isGraph} />
        {trying && !isGraph && (
          <DecisionTrial
            key={shown}
            decision={shown}
            inputs={props.decisions?.find(({ id }) => id === shown)?.inputs}
            current={props.current}
            table={canvas}
          />
        )}
      </div>
    </>
  );
}
