import type { Schemas } from "../../api/client";
import { parseXML } from "../source";

export type Dialect = NonNullable<Schemas["Definition"]["dialect"]>;

export const dialectNames: Record<Dialect, string> = { camunda8: "Camunda 8", camunda7: "Camunda 7", bpmn: "BPMN 2.0" };

export const namespaces = {
  camunda8: "http://camunda.org/schema/zeebe/1.0",
  camunda7: "http://camunda.org/schema/1.0/bpmn",
  bpmn: "urn:potok:bpmn:1",
  modeler: "http://camunda.org/schema/modeler/1.0",
};

// Camunda 7, and the forks and ancestors whose extensions mean the same. The engine has this list in internal/namespace.
const hosts = ["camunda.org", "operaton.org", "cibseven.org", "fluxnova.finos.org", "eximeebpms.org"];
const ofHosts = (path: string) => hosts.map((host) => `http://${host}/schema/${path}`);
const family = { bpmn: [...ofHosts("1.0/bpmn"), "http://activiti.org/bpmn", "http://www.camunda.com/fox"], dmn: ofHosts("1.0/dmn") };

const usedNamespaces = (document: Document) =>
  new Set([...document.querySelectorAll("*")].flatMap((element) => [element, ...element.attributes].map((node) => node.namespaceURI)));

/** Changes the namespaces that a file declares. */
export const rebind = (xml: string, to: (uri: string) => string | undefined) =>
  xml.replace(/<!--.*?-->|<!\[CDATA\[.*?\]\]>|<(?:"[^"]*"|'[^']*'|[^<>"'])*>/gs, (tag) =>
    tag.startsWith("<!")
      ? tag
      : tag.replace(/(\sxmlns(?::[\w.-]+)?\s*=\s*)(["'])(.*?)\2/g, (all, name, _, uri) => (to(uri) ? `${name}"${to(uri)}"` : all)),
  );

/** Picks the namespace of Camunda 7's family that a file uses, so that the editor keeps to it, and binds the others to it. */
export function withOneVendor(xml: string, kind: keyof typeof family) {
  const used = usedNamespaces(parseXML(xml));
  const spaces = family[kind];
  const uri = spaces.find((space) => used.has(space)) ?? `http://camunda.org/schema/1.0/${kind}`;
  return { uri, xml: rebind(xml, (declared) => (spaces.includes(declared) ? uri : undefined)) };
}

/** Tells a file's dialect as the engine does. A vendor's namespace counts only if it is used, since modellers declare it everywhere. */
export function dialectOf(xml: string): Dialect | undefined {
  const document = parseXML(xml);
  const root = document.documentElement;
  const platform = ofHosts("modeler/1.0")
    .map((space) => root.getAttributeNS(space, "executionPlatform"))
    .find(Boolean);
  const used = usedNamespaces(document);
  let juel = false;
  for (const element of document.querySelectorAll("*")) {
    if ([...element.attributes].some(({ value }) => value === namespaces.bpmn)) return "bpmn";
    juel ||=
      /^(condition(Expression)?|completionCondition|loopCardinality|time(Date|Duration|Cycle))$/.test(element.localName) &&
      /^(?!\s*=).*[$#]\{/s.test(element.textContent ?? "");
  }
  if (platform === "Camunda Cloud" || used.has(namespaces.camunda8)) return "camunda8";
  if (platform || juel || [...family.bpmn, ...family.dmn].some((space) => used.has(space))) return "camunda7";
  if (root.getAttribute("namespace")?.includes("://camunda.org/")) return "camunda7";
}
