import "bpmn-js/dist/assets/bpmn-font/css/bpmn-embedded.css";
import "./editors.css";
import type Modeler from "bpmn-js/lib/Modeler";
import type ElementRegistry from "diagram-js/lib/core/ElementRegistry";
import type Overlays from "diagram-js/lib/features/overlays/Overlays";
import type { Element } from "diagram-js/lib/model/Types";
import { useEffect } from "preact/hooks";
import { ZoomButtons } from "../../diagram/Viewer";
import { mountBPMN } from "./bpmn";
import { type EditorProps, type Problem, useEditor } from "./editor";
import { frame } from "./frame";
import { m } from "./messages";
import { Player } from "./Player";

export default function BpmnEditor(props: EditorProps) {
  const { problems, playing, onStop } = props;
  const { canvas, panel, editor } = useEditor(props, mountBPMN);
  useEffect(() => editor && flag(editor, problems), [editor, problems]);
  return (
    <div class="editor">
      <div class="diagram">
        <div ref={canvas} class="diagram-canvas" />
        {editor && <ZoomButtons canvas={editor.get("canvas")} onFit={frame} />}
        {editor && playing && <Player key={playing.message} modeler={editor} finding={playing} onClose={onStop} />}
      </div>
      <section ref={panel} class="editor-panel" aria-label={m.propertiesPanel} />
    </div>
  );
}

/** Pins the problems to their elements, and returns the function that removes them. */
function flag(modeler: Modeler, problems: Problem[]) {
  const overlays = modeler.get<Overlays>("overlays");
  for (const [id, own] of Map.groupBy(problems, (problem) => problem.element)) {
    const element = modeler.get<ElementRegistry>("elementRegistry").get(id) as Element | undefined;
    if (!element?.parent) continue;
    const html = Object.assign(document.createElement("span"), {
      className: `diagram-badge tone-${own.some((problem) => problem.severity === "error") ? "danger" : "warning"}`,
      textContent: own.length > 1 ? own.length : "!",
      title: own.map((problem) => problem.message).join("\n"),
    });
    overlays.add(element, "problem", { html, position: { top: -10, left: -10 }, scale: { min: 0.8, max: 1.2 } });
  }
  return () => overlays.remove({ type: "problem" });
}
