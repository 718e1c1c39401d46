import { parse } from "../../diagram/layout";
import { isDerived } from "./lossless";
import type { Kind } from "./templates";

/** Something that a modeller sees as one thing, such as a task, a rule or a field. */
interface Part {
  id: string;
  type: string;
  name: string;
  /** The part that holds it. */
  parent?: string;
  /** Whether its place among its siblings matters. */
  ordered?: boolean;
  /** Its settings, by their names. */
  facts: Map<string, string>;
}

export interface Change extends Pick<Part, "id" | "type" | "name"> {
  change: "added" | "removed" | "changed";
  moved?: boolean;
  details: { what: string; before?: string; after?: string }[];
}

const containers = /^(definitions|process|collaboration|subProcess|adHocSubProcess|transaction|laneSet|childLaneSet)$/;
const tableParts = /^(input|output|rule)$/;

function xmlParts(xml: string): Part[] {
  const root = parse(xml).documentElement;
  const parts: Part[] = [];
  const names = new Map([...root.querySelectorAll("[id][name]")].map((element) => [element.id, element.getAttribute("name")]));
  const ends = (flow: Element) => ["sourceRef", "targetRef"].map((end) => flow.getAttribute(end) ?? "").map((id) => names.get(id) || id);

  function visit(element: Element, part: Part, path: string, columns: string[]) {
    const note = (name: string, value: string) => part.facts.set([path, name].filter(Boolean).join(" › ") || "text", value);
    for (const { name, localName, value } of element.attributes) {
      const isID = name === "id" && element.namespaceURI === root.namespaceURI;
      if (!isID && !/^(xmlns|xsi:|exporter)/.test(name)) note(localName, value);
    }
    if (!element.children.length && (path || element.textContent?.trim())) note("", element.textContent?.trim() ?? "");
    const counts = new Map<string, number>();
    let cell = 0;
    for (const child of element.children) {
      if (isDerived(child)) continue;
      const type = child.localName;
      const place = (counts.get(type) ?? 0) + 1;
      counts.set(type, place);
      const inTable = element.localName === "decisionTable" && tableParts.test(type);
      if (inTable || (containers.test(element.localName) && child.id)) {
        const label = child.getAttribute("label") || child.getAttribute("name");
        const unnamed = { rule: `${part.name}, #${place}`, sequenceFlow: ends(child).join(" → "), input: child.textContent?.trim() }[type];
        const id = child.id || `${part.id} ${type} ${place}`;
        const own = { id, type, name: label || unnamed || id, parent: part.id, ordered: inTable, facts: new Map() };
        if (inTable && type !== "rule") columns.push(own.name);
        parts.push(own);
        visit(child, own, "", inTable ? columns : []);
      } else if (/^(in|out)putEntry$/.test(type)) {
        part.facts.set(columns[cell++] ?? type, child.textContent?.trim() || "-");
      } else {
        const key = child.getAttribute("name") ?? child.getAttribute("target") ?? child.getAttribute("key") ?? (place > 1 ? place : "");
        const step = type === "extensionElements" || type === "decisionTable" ? "" : `${type} ${key}`.trim();
        visit(child, part, [path, step].filter(Boolean).join(" › "), columns);
      }
    }
  }

  const file = { id: "", type: root.localName, name: root.getAttribute("name") || root.id, facts: new Map() };
  visit(root, file, "", []);
  return [file, ...parts];
}

interface Component {
  id?: string;
  key?: string;
  type?: string;
  label?: string;
  components?: Component[];
}

function formParts({ components = [], ...own }: Component, parent?: string, place = 0): Part[] {
  const id = parent === undefined ? "" : (own.id ?? own.key ?? `${parent} ${place}`);
  const settings = Object.entries(own).filter(([name]) => !/^(layout|exporter|schemaVersion)$/.test(name) && (name !== "id" || !id));
  const facts = new Map(settings.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]));
  const part = { id, type: own.type ?? "", name: own.label || own.key || own.id || "", parent, ordered: true, facts };
  return [part, ...components.flatMap((component, i) => formParts(component, id, i))];
}

/** Lists what differs between two texts of a model, apart from the layout. It throws if one cannot be read. */
export function changesBetween(kind: Kind, beforeText: string, afterText: string): Change[] {
  const read = (text: string) => new Map((kind === "form" ? formParts(JSON.parse(text)) : xmlParts(text)).map((part) => [part.id, part]));
  const [before, after] = [read(beforeText), read(afterText)];
  // Places are counted among the parts that both have, so that adding one does not move the rest.
  const placesIn = (parts: Map<string, Part>) => {
    const shared = [...parts.values()].filter(({ id, ordered }) => ordered && before.has(id) && after.has(id));
    return new Map(
      [...Map.groupBy(shared, ({ parent }) => parent).values()].flatMap((group) => group.map(({ id }, i) => [id, i] as const)),
    );
  };
  const [oldPlaces, newPlaces] = [placesIn(before), placesIn(after)];
  return [...new Map([...before, ...after])].flatMap(([id, { type, name }]): Change[] => {
    const [old, now] = [before.get(id), after.get(id)];
    const details = [...new Set([...(old?.facts.keys() ?? []), ...(now?.facts.keys() ?? [])])]
      .map((what) => ({ what, before: old?.facts.get(what), after: now?.facts.get(what) }))
      .filter((detail) => detail.before !== detail.after);
    if (!old || !now) return [{ id, type, name, change: now ? "added" : "removed", details: type === "rule" ? details : [] }];
    if (old.type !== type) details.unshift({ what: "type", before: old.type, after: type });
    const moved = old.parent !== now.parent || oldPlaces.get(id) !== newPlaces.get(id);
    return details.length || moved ? [{ id, type, name, change: "changed", moved, details }] : [];
  });
}
