import "dmn-js/dist/assets/dmn-font/css/dmn-embedded.css";
import "dmn-js/dist/assets/dmn-js-shared.css";
import "dmn-js/dist/assets/dmn-js-drd.css";
import "dmn-js/dist/assets/dmn-js-decision-table.css";
import "dmn-js/dist/assets/dmn-js-decision-table-controls.css";
import "dmn-js/dist/assets/dmn-js-literal-expression.css";
import "dmn-js/dist/assets/dmn-js-boxed-expression.css";
import "dmn-js/dist/assets/dmn-js-boxed-expression-controls.css";
import "./editors.css";
import { migrateDiagram } from "@bpmn-io/dmn-migrate";
import camunda from "camunda-dmn-moddle/resources/camunda.json";
import Modeler, { type View } from "dmn-js/lib/Modeler";
import { CamundaPropertiesProviderModule, DmnPropertiesPanelModule, DmnPropertiesProviderModule } from "dmn-js-properties-panel";
import DataTypes from "dmn-js-shared/lib/features/data-types/DataTypes";
import { useState } from "preact/hooks";
import { themed } from "../../diagram/canvas";
import { classes, Segmented } from "../../kit";
import { parseXML } from "../source";
import { type EditorProps, useEditor } from "./editor";
import { frame } from "./frame";
import { m } from "./messages";
import { translateModule } from "./translate";

export default function DmnEditor(props: EditorProps) {
  const [{ views, activeView }, setViews] = useState<{ views: View[]; activeView?: View }>({ views: [] });
  const { canvas, panel, editor } = useEditor(props, ({ canvas, panel, content, dialect, changed }) => {
    const translated = { additionalModules: [translateModule] };
    const camunda7 = dialect === "camunda7";
    const editor = new Modeler({
      container: canvas,
      // A cell hands over each keystroke at once, so that none is left behind by a save.
      common: { debounceInput: false },
      moddleExtensions: camunda7 ? { camunda } : {},
      drd: {
        drdRenderer: themed.bpmnRenderer,
        textRenderer: themed.textRenderer,
        propertiesPanel: { parent: panel, layout: { groups: { general: { open: true } } } },
        additionalModules: [
          DmnPropertiesPanelModule,
          DmnPropertiesProviderModule,
          ...(camunda7 ? [CamundaPropertiesProviderModule] : []),
          translateModule,
          // The panel replaces this service with an older one, which the diagram cannot start with.
          { dataTypes: ["type", DataTypes] },
        ],
      },
      decisionTable: translated,
      literalExpression: translated,
      boxedExpression: translated,
    });
    editor.on("viewer.created", ({ viewer }) => viewer.on("commandStack.changed", changed));
    editor.on("views.changed", ({ views, activeView }) => setViews({ views, activeView }));
    return {
      editor,
      async open() {
        // The editor reads DMN 1.3, and older files are brought up to it.
        if (/\/spec\/DMN\/202\d+\/MODEL/.test(parseXML(content).documentElement.namespaceURI ?? "")) throw new Error(m.newerDMN);
        const { warnings } = await editor.importXML(await migrateDiagram(content), { open: false });
        const all = editor.getViews();
        const first = all.find((view) => view.type !== "drd") ?? all[0];
        if (!first) throw new Error(m.noDecisions);
        await editor.open(first);
        return warnings;
      },
      read: async () => (await editor.saveXML({ format: true })).xml,
      commands: () => editor.getActiveViewer().get("commandStack"),
      show: (id) => void show(editor, id),
      destroy: () => editor.destroy(),
    };
  });
  const isGraph = activeView?.type === "drd";
  return (
    <>
      <div class="toolbar editor-views">
        <Segmented
          label={m.decisions}
          value={activeView?.element.id ?? ""}
          options={views.map(({ type, element }) => [element.id, type === "drd" ? m.requirements : element.name || element.id] as const)}
          onChange={(id) => editor && show(editor, id)}
        />
      </div>
      <div class="editor">
        <div class={classes("diagram", !isGraph && "decision")}>
          <div ref={canvas} class="diagram-canvas" />
        </div>
        <section ref={panel} class="editor-panel" aria-label={m.propertiesPanel} hidden={!isGraph} />
      </div>
    </>
  );
}

async function show(editor: Modeler, id: string) {
  const view = editor.getViews().find(({ element }) => element.id === id);
  if (!view) return;
  await editor.open(view);
  if (view.type === "drd") requestAnimationFrame(() => frame(editor.getActiveViewer().get("canvas")));
}
