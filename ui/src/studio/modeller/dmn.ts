import { migrateDiagram } from "@bpmn-io/dmn-migrate";
import camunda from "camunda-dmn-moddle/resources/camunda.json";
import Modeler from "dmn-js/lib/Modeler";
import { CamundaPropertiesProviderModule, DmnPropertiesPanelModule, DmnPropertiesProviderModule } from "dmn-js-properties-panel";
import DataTypes from "dmn-js-shared/lib/features/data-types/DataTypes";
import { themed } from "../../diagram/canvas";
import { parse } from "../../diagram/layout";
import { type Dialect, rebind, withOneVendor } from "./dialect";
import type { Mount } from "./editor";
import { frame } from "./frame";
import { m } from "./messages";
import { translateModule } from "./translate";

const dmn11 = "http://www.omg.org/spec/DMN/20151101/dmn.xsd";
const dmn13 = { model: "https://www.omg.org/spec/DMN/20191111/MODEL/", di: "https://www.omg.org/spec/DMN/20191111/DMNDI/" };

/** The editor reads DMN 1.3 alone. A file of 1.2 or later is shown to it as 1.3 and keeps its version. One of 1.1 is upgraded. */
async function asDMN13(content: string, dialect: Dialect) {
  const document = parse(content);
  const model = document.documentElement.namespaceURI ?? "";
  const date = /\/spec\/DMN\/(\d{8})\//.exec(model)?.[1] ?? "";
  if (date < "20151101") throw new Error(m.notDMN);
  const di = document.getElementsByTagNameNS("*", "DMNDI")[0]?.namespaceURI ?? dmn13.di;
  const to13 = (xml: string) => rebind(xml, (uri) => ({ [model]: dmn13.model, [di]: dmn13.di })[uri]);
  if (date > "20151101") {
    const finish = (xml: string) => rebind(xml, (uri) => ({ [dmn13.model]: model, [dmn13.di]: di })[uri]);
    return { xml: to13(content), source: to13(content), finish };
  }
  if (dialect === "camunda7") markJUEL(document);
  const marked = new XMLSerializer().serializeToString(document);
  return { xml: await migrateDiagram(rebind(marked, (uri) => (uri === model ? dmn11 : undefined))), source: to13(marked) };
}

/** Camunda 7 once read the expressions of DMN 1.1 as JUEL. In a later version, those that cannot be FEEL have to say so. */
function markJUEL(document: Document) {
  if (/juel|script/i.test(document.documentElement.getAttribute("expressionLanguage") ?? "")) return;
  for (const element of document.querySelectorAll("inputExpression, outputEntry, literalExpression")) {
    const code = element.querySelector("text")?.textContent?.replace(/"(\\.|[^"\\])*"/g, "") ?? "";
    const isJUEL = /[$#]\{|==|&&|\|\||['%]|!(?!=)|\?.*:|\s(eq|ne|lt|le|gt|ge)\s/s.test(code);
    if (isJUEL && !element.hasAttribute("expressionLanguage")) element.setAttribute("expressionLanguage", "juel");
  }
}

const camunda7Types = ["string", "boolean", "integer", "long", "double", "date"];

export const mountDMN: Mount<Modeler> = ({ canvas, panel, content, dialect, changed }) => {
  const translated = { additionalModules: [translateModule] };
  const camunda7 = dialect === "camunda7";
  const vendor = withOneVendor(content, "dmn");
  const editor = new Modeler({
    container: canvas,
    // A cell hands over each keystroke at once, so that none is left behind by a save.
    common: { debounceInput: false, ...(camunda7 && { dataTypes: camunda7Types }) },
    moddleExtensions: camunda7 ? { camunda: { ...camunda, uri: vendor.uri } } : {},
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
  return {
    editor,
    async open() {
      const { xml, ...conversion } = await asDMN13(vendor.xml, dialect);
      const { warnings } = await editor.importXML(xml, { open: false });
      const all = editor.getViews();
      const first = all.find((view) => view.type === "decisionTable") ?? all.find((view) => view.type !== "drd") ?? all[0];
      if (!first) throw new Error(m.noDecisions);
      await editor.open(first);
      return { warnings, ...conversion };
    },
    read: async () => (await editor.saveXML({ format: true })).xml,
    commands: () => editor.getActiveViewer().get("commandStack"),
    show: (id) => void showView(editor, id),
    destroy: () => editor.destroy(),
  };
};

export async function showView(editor: Modeler, id: string) {
  const view = editor.getViews().find(({ element }) => element.id === id);
  if (!view) return;
  await editor.open(view);
  if (view.type === "drd") requestAnimationFrame(() => frame(editor.getActiveViewer().get("canvas")));
}
