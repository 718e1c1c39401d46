import type { Element, ModdleElement } from "bpmn-js/lib/model/Types";
import { isAny } from "bpmn-js/lib/util/ModelUtil";
import type { Finding } from "./editor";

/**
 * Returns the sequence flows that hold a token after some steps of a run, once for each token.
 * A run says only where tokens go, so the diagram has to tell which ones a step uses up.
 */
export function tokensAfter(steps: Finding["run"], find: (id: string) => Element | undefined): string[] {
  let tokens: string[] = [];
  const entered: Element[] = [];

  const take = <T>(from: T[], item: T) => from.includes(item) && from.splice(from.indexOf(item), 1).length > 0;
  const isWithin = (part: ModdleElement, scope: ModdleElement): boolean => !!part && (part === scope || isWithin(part.$parent, scope));
  function clear(scope: ModdleElement) {
    tokens = tokens.filter((flow) => !isWithin(find(flow)?.businessObject, scope));
  }
  function arrive(element: Element) {
    const flows = element.incoming.map((flow) => flow.id);
    if (isAny(element, ["bpmn:ParallelGateway", "bpmn:InclusiveGateway"])) for (const flow of flows) take(tokens, flow);
    else flows.some((flow) => take(tokens, flow));
  }
  function leave(element: Element) {
    if (take(entered, element)) clear(element.businessObject);
    else arrive(element);
  }
  function happen(event: Element) {
    const { cancelActivity, isInterrupting, $parent } = event.businessObject;
    if (event.host && cancelActivity) leave(event.host as Element);
    else if (isInterrupting && $parent.triggeredByEvent) clear($parent.$parent);
  }

  for (const step of steps) {
    const element = find(step.element);
    const event = step.event && find(step.event);
    if (element && step.action === "trigger") happen(element);
    else if (element && step.action === "enter") {
      arrive(element);
      entered.push(element);
    } else if (element && step.action === "pass") leave(element);
    if (event) happen(event);
    tokens.push(...step.flows);
  }
  return tokens;
}
