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

const camunda7Spaces = [
  namespaces.camunda7,
  "http://camunda.org/schema/1.0/dmn",
  "http://activiti.org/bpmn",
  "http://www.camunda.com/fox",
  "http://operaton.org/schema/1.0/bpmn",
];

/** Tells a file's dialect as the engine does. A vendor's namespace counts only if it is used, since modellers declare it everywhere. */
export function dialectOf(xml: string): Dialect | undefined {
  const document = parseXML(xml);
  const platform = document.documentElement.getAttributeNS(namespaces.modeler, "executionPlatform");
  const used = new Set<string | null>();
  let juel = false;
  for (const element of document.querySelectorAll("*")) {
    for (const node of [element, ...element.attributes]) {
      if (node.nodeValue === namespaces.bpmn) return "bpmn";
      used.add(node.namespaceURI);
    }
    juel ||=
      /^(condition(Expression)?|completionCondition|loopCardinality|time(Date|Duration|Cycle))$/.test(element.localName) &&
      /^(?!\s*=).*[$#]\{/s.test(element.textContent ?? "");
  }
  if (platform === "Camunda Cloud" || used.has(namespaces.camunda8)) return "camunda8";
  if (platform === "Camunda Platform" || juel || camunda7Spaces.some((space) => used.has(space))) return "camunda7";
}
