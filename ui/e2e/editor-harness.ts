// Runs in a browser, bundled by studio-corpus.spec.ts: the editors' own loading and saving, without the app around them.
import { BpmnModdle } from "bpmn-moddle";
import { mountBPMN, prepareBPMN } from "../src/studio/modeller/bpmn";
import { dialectOf } from "../src/studio/modeller/dialect";
import { mountDMN } from "../src/studio/modeller/dmn";
import { writer } from "../src/studio/modeller/editor";
import { isDerived } from "../src/studio/modeller/lossless";
import { decode, parseXML } from "../src/studio/source";

const name = "Renamed";

async function inEditor(mount, content, edit) {
  const [canvas, panel] = [0, 1].map(() => document.body.appendChild(document.createElement("div")));
  canvas.style.height = "600px";
  const mounted = mount({ canvas, panel, content, dialect: dialectOf(content) ?? "bpmn", changed() {} });
  try {
    const write = writer(content, await mounted.open(), await mounted.read());
    const element = edit(mounted.editor);
    return { element, name, saved: write(await mounted.read()) };
  } finally {
    mounted.destroy();
    document.body.replaceChildren();
  }
}

const drawn = (content) =>
  inEditor(mountBPMN, content, (editor) => {
    const registry = editor.get("elementRegistry");
    const shape =
      registry.find(({ businessObject }) => businessObject.$instanceOf?.("bpmn:FlowNode")) ?? editor.get("canvas").getRootElement();
    editor.get("modeling").updateProperties(shape, { name });
    return shape.businessObject.id;
  });

async function undrawn(content) {
  const { xml, extensions } = prepareBPMN(content, dialectOf(content) ?? "bpmn");
  const moddle = new BpmnModdle(extensions);
  const { rootElement, elementsById, warnings } = await moddle.fromXML(xml, "bpmn:Definitions");
  const read = async () => (await moddle.toXML(rootElement, { format: true })).xml;
  const write = writer(content, { source: xml, warnings }, await read());
  const element = Object.values(elementsById).find((candidate) => candidate.$instanceOf?.("bpmn:FlowNode")) ?? rootElement;
  element.name = name;
  return { element: element.id, name, saved: write(await read()) };
}

/** Every attribute and text of a decision model, by the names of the elements above it. */
function facts(xml) {
  const visit = (element, above) => {
    const path = `${above}/${element.localName}`;
    const attributes = [...element.attributes].filter((attribute) => !/^(xmlns|xsi:)/.test(attribute.name));
    const text = element.children.length ? "" : element.textContent.trim();
    return [
      ...attributes.map(({ localName, value }) => `${path} ${localName}=${value}`),
      ...(text ? [`${path} ${text}`] : []),
      ...[...element.children].filter((child) => !isDerived(child)).flatMap((child) => visit(child, path)),
    ];
  };
  return Map.groupBy(visit(parseXML(xml).documentElement, ""), (fact) => fact);
}

async function decisions(content) {
  const { saved } = await inEditor(mountDMN, content, (editor) => {
    editor.getDefinitions().name = name;
  });
  const [before, after] = [facts(content), facts(saved)];
  const upgraded = content.includes("/DMN/20151101/");
  const differing = [...new Set([...before.keys(), ...(upgraded ? [] : after.keys())])].filter((fact) => {
    const [was, is] = [before.get(fact)?.length ?? 0, after.get(fact)?.length ?? 0];
    return !fact.startsWith("/definitions name=") && (upgraded ? is < was : is !== was);
  });
  const version = (xml) => parseXML(xml).documentElement.namespaceURI;
  if (!upgraded && version(saved) !== version(content)) differing.push(version(saved));
  if (differing.length) throw new Error(`differs in ${differing[0].slice(0, 200)}`);
  return {};
}

/** Opens, edits and saves files. Each result has the saved text, or else a fault. */
window.editAll = async (files) => {
  const results = [];
  for (const { path, base64, way } of files) {
    const content = () => decode(Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)).buffer);
    try {
      results.push({ path, ...(await { drawn, undrawn, decisions }[way](content())) });
    } catch (error) {
      results.push({ path, fault: `${path}: ${error.message}` });
    }
  }
  return results;
};
