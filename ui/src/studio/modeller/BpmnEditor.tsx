import "bpmn-js/dist/assets/bpmn-font/css/bpmn-embedded.css";
import "./editors.css";
import Modeler from "bpmn-js/lib/Modeler";
import { CreateAppendAnythingModule } from "bpmn-js-create-append-anything";
import {
  BpmnPropertiesPanelModule,
  BpmnPropertiesProviderModule,
  CamundaPlatformPropertiesProviderModule,
  ZeebePropertiesProviderModule,
} from "bpmn-js-properties-panel";
import camunda8Behaviours from "camunda-bpmn-js-behaviors/lib/camunda-cloud";
import camunda7Behaviours from "camunda-bpmn-js-behaviors/lib/camunda-platform";
import camunda from "camunda-bpmn-moddle/resources/camunda.json";
import type Canvas from "diagram-js/lib/core/Canvas";
import type ElementRegistry from "diagram-js/lib/core/ElementRegistry";
import type Overlays from "diagram-js/lib/features/overlays/Overlays";
import type Selection from "diagram-js/lib/features/selection/Selection";
import type { Element } from "diagram-js/lib/model/Types";
import { useEffect } from "preact/hooks";
import zeebe from "zeebe-bpmn-moddle/resources/zeebe.json";
import { themed } from "../../diagram/canvas";
import { withLayout } from "../../diagram/layout";
import { ZoomButtons } from "../../diagram/Viewer";
import { type EditorProps, type Mount, type Problem, useEditor } from "./editor";
import { frame } from "./frame";
import { m } from "./messages";
import { Player } from "./Player";
import { potokModdle, propertiesModule } from "./properties";
import { translateModule } from "./translate";

const dialects = {
  camunda8: { moddle: { zeebe }, modules: [ZeebePropertiesProviderModule, camunda8Behaviours] },
  camunda7: { moddle: { camunda }, modules: [CamundaPlatformPropertiesProviderModule, camunda7Behaviours] },
  bpmn: { moddle: { potok: potokModdle }, modules: [] },
};

const mount: Mount<Modeler> = ({ canvas, panel, content, dialect, changed }) => {
  const editor = new Modeler({
    container: canvas,
    ...themed,
    propertiesPanel: { parent: panel, layout: { groups: { general: { open: true } } } },
    moddleExtensions: dialects[dialect].moddle,
    additionalModules: [
      BpmnPropertiesPanelModule,
      BpmnPropertiesProviderModule,
      CreateAppendAnythingModule,
      ...dialects[dialect].modules,
      propertiesModule(dialect),
      translateModule,
    ],
  });
  const resizes = new ResizeObserver(() => editor.get<Canvas>("canvas").resized());
  editor.on("commandStack.changed", changed);
  return {
    editor,
    async open() {
      const { warnings } = await editor.importXML(await withLayout(content));
      frame(editor.get("canvas"));
      resizes.observe(canvas);
      return warnings as unknown as Error[];
    },
    read: async () => (await editor.saveXML({ format: true })).xml as string,
    commands: () => editor.get("commandStack"),
    settle: () => editor.get<{ complete(): void }>("directEditing").complete(),
    show(id) {
      const element = editor.get<ElementRegistry>("elementRegistry").get(id) as Element | undefined;
      if (!element?.parent) return;
      editor.get<Canvas>("canvas").scrollToElement(element, 120);
      editor.get<Selection>("selection").select(element);
    },
    // A file has no theme, so it gets black on white.
    picture: async () => (await editor.saveSVG()).svg.replaceAll("var(--surface)", "white").replace(/var\(--(ink|text)\)/g, "black"),
    destroy() {
      resizes.disconnect();
      editor.destroy();
    },
  };
};

export default function BpmnEditor(props: EditorProps) {
  const { problems, playing, onStop } = props;
  const { canvas, panel, editor } = useEditor(props, mount);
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
