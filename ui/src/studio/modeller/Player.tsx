import type Modeler from "bpmn-js/lib/Modeler";
import type { Element } from "bpmn-js/lib/model/Types";
import type Canvas from "diagram-js/lib/core/Canvas";
import type ElementRegistry from "diagram-js/lib/core/ElementRegistry";
import type Selection from "diagram-js/lib/features/selection/Selection";
import type { Point } from "diagram-js/lib/util/Types";
import { X } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { common } from "../../i18n/common";
import { Button } from "../../kit";
import { Stepper } from "../Stepper";
import type { Finding } from "./editor";
import { m } from "./messages";
import { problemKinds } from "./problemKinds";
import { tokensAfter } from "./run";

/** Plays a finding's run as tokens that move along the diagram. The position after the last step shows the fault. */
export function Player({ modeler, finding, onClose }: { modeler: Modeler; finding: Finding; onClose: () => void }) {
  const [at, setAt] = useState(0);
  useEffect(() => modeler.get<Selection>("selection").select(null), [modeler]);
  useEffect(() => draw(modeler, finding, at), [modeler, finding, at]);
  const step = finding.run[at];
  const name = (id: string) => modeler.get<ElementRegistry>("elementRegistry").get(id)?.businessObject.name || id;
  return (
    <section class="player" aria-label={m.run}>
      <p class={step ? "truncate" : "truncate text-danger"} aria-live="polite">
        {step ? m.steps[step.action](name(step.element)) : problemKinds[finding.code]}
      </p>
      <Stepper at={at} last={finding.run.length} autoplay onChange={setAt} />
      <Button variant="ghost" small icon={X} label={common.close} onClick={onClose} />
    </section>
  );
}

/** Draws the run up to a step, and returns the function that wipes it. */
function draw(modeler: Modeler, { run, elements }: Finding, at: number) {
  const canvas = modeler.get<Canvas>("canvas");
  const registry = modeler.get<ElementRegistry>("elementRegistry");
  const find = (id: string) => registry.get(id) as Element | undefined;
  const done = run.slice(0, at + 1);
  const step = run[at];

  const passed = new Map<string, string>();
  for (const { element, event, flows } of done) {
    for (const id of [element, ...flows]) passed.set(id, "mark-visited");
    const boundary = find(event ?? element);
    if (boundary?.host && boundary.businessObject.cancelActivity) passed.set(boundary.host.id, "mark-cancelled");
  }
  const marks = [
    ...passed,
    ...(step ? [[step.element, "mark-active"] as const] : elements.slice(0, 1).map((id) => [id, "mark-incident"] as const)),
  ];
  const present = () => marks.filter(([id]) => find(id));
  for (const [id, marker] of present()) canvas.addMarker(id, marker);
  const focus = find(step?.element ?? elements[0] ?? "");
  if (focus?.parent) canvas.scrollToElement(focus, 100);

  const dots = [...Map.groupBy(tokensAfter(done, find), (flow) => flow)].flatMap(([flow, tokens]) =>
    tokens.flatMap((_, place) => {
      const points: Point[] | undefined = find(flow)?.waypoints;
      if (!points) return [];
      const dot = document.createElementNS("http://www.w3.org/2000/svg", "circle");
      dot.classList.add("token");
      dot.classList.toggle("moving", place === tokens.length - 1 && !!step?.flows.includes(flow));
      dot.classList.toggle("stuck", !step);
      dot.setAttribute("r", "8");
      dot.style.offsetPath = `path("M${points.map(({ x, y }) => `${x},${y}`).join("L")}")`;
      dot.style.offsetDistance = `calc(100% - ${11 + place * 13}px)`;
      return [registry.getGraphics(flow).appendChild(dot)];
    }),
  );
  return () => {
    for (const [id, marker] of present()) canvas.removeMarker(id, marker);
    for (const dot of dots) dot.remove();
  };
}
