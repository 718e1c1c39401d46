const bpmn = "http://www.omg.org/spec/BPMN/20100524/MODEL";

/** Returns a model with a diagram, which is drawn automatically if it has none. */
export async function withLayout(xml: string): Promise<string> {
  if (/<([\w.-]+:)?BPMNShape\b/.test(xml)) return xml;
  const { layoutProcess } = await import("bpmn-auto-layout");
  return layoutProcess(withFlowReferences(xml));
}

/** Gives each node its incoming and outgoing elements. BPMN makes them optional, but the layout follows only them. */
function withFlowReferences(xml: string): string {
  const model = new DOMParser().parseFromString(xml, "application/xml");
  if (model.querySelector("parsererror")) return xml;
  const all = (name: string) => [...model.getElementsByTagNameNS(bpmn, name)];
  const nodes = new Map(all("*").map((element) => [element.id, element]));
  for (const [name, end] of Object.entries({ incoming: "targetRef", outgoing: "sourceRef" })) {
    for (const old of all(name)) old.remove();
    for (const flow of all("sequenceFlow")) {
      const reference = model.createElementNS(bpmn, flow.prefix ? `${flow.prefix}:${name}` : name);
      reference.textContent = flow.id;
      nodes.get(flow.getAttribute(end) ?? "")?.append(reference);
    }
  }
  return new XMLSerializer().serializeToString(model);
}
