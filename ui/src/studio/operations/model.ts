import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { api, type Schemas } from "../../api/client";
import type { Result } from "../../api/hooks";
import type { DiagramBadge } from "../../diagram";
import { formatNumber } from "../../i18n/format";
import { fetchSource, parseXML } from "../source";
import { m } from "./messages";

export type Definition = Schemas["Definition"];
export type Instance = Schemas["Instance"];

export interface FlowNode {
  id: string;
  /** Its label, or else its id. */
  name: string;
  type: string;
}

/** A deployed process, as far as the pages need to know it. */
export interface Model {
  definition: Definition;
  xml: string;
  nodes: Map<string, FlowNode>;
}

const standard = "http://www.omg.org/spec/BPMN/20100524/MODEL";
const flowNode = /^(task|.+Task|.+Event|.+Gateway|callActivity|subProcess|adHocSubProcess|transaction)$/;

async function load(key: number): Promise<Model> {
  const [definition, xml] = await Promise.all([api.get("/definitions/{key}", { path: { key } }), fetchSource(key)]);
  const process = [...parseXML(xml).getElementsByTagNameNS(standard, "process")].find(({ id }) => id === definition.id);
  const nodes = [...(process?.getElementsByTagNameNS(standard, "*") ?? [])]
    .filter((element) => flowNode.test(element.localName))
    .map((element) => ({ id: element.id, name: element.getAttribute("name")?.trim() || element.id, type: element.localName }));
  return { definition, xml, nodes: new Map(nodes.map((node) => [node.id, node])) };
}

/** Reads a definition once, since it never changes. The former one stays until another has loaded. */
export const useModel = (key: number | undefined): Result<Model> =>
  useQuery({
    queryKey: ["model", key],
    queryFn: () => load(key as number),
    enabled: key !== undefined,
    staleTime: Infinity,
    placeholderData: keepPreviousData,
  });

/** The engine counts a loop around an activity as an element of its own, which the diagram does not draw. */
export const drawnAs = (element: string) => element.replace(/#multiInstanceBody$/, "");

export const nameOf = (model: Model | undefined, element: string) => model?.nodes.get(drawnAs(element))?.name ?? element;
export const titleOf = (definition: Definition) => definition.name || definition.id;

/** The nodes as the options of a list. Those that share a name also show their ids. */
export function optionsOf(nodes: Iterable<FlowNode>): [string, string][] {
  return [...Map.groupBy(nodes, (node) => node.name).values()].flatMap((same) =>
    same.map(({ id, name }): [string, string] => [id, same.length > 1 ? `${name} (${id})` : name]),
  );
}

/** The markers and badges for counts of tokens and incidents by element. */
export function showLoad(loads: Schemas["ElementLoad"][]) {
  const groups = [...Map.groupBy(loads, (load) => drawnAs(load.element))];
  const merged = groups.map(([element, parts]) => ({
    element,
    tokens: Math.max(...parts.map((part) => part.tokens)),
    incidents: parts.reduce((sum, part) => sum + part.incidents, 0),
  }));
  const active = merged.filter((load) => load.tokens);
  const failing = merged.filter((load) => load.incidents);
  const badges: DiagramBadge[] = [
    ...active.map(({ element, tokens }) => ({ element, text: formatNumber(tokens), title: m.tokenCount(tokens) })),
    ...failing.map(({ element, incidents }) => ({
      element,
      text: `! ${formatNumber(incidents)}`,
      title: m.incidentCount(incidents),
      tone: "danger" as const,
      corner: "top-right" as const,
    })),
  ];
  return { markers: { active: active.map((load) => load.element), incident: failing.map((load) => load.element) }, badges };
}
