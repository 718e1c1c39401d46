import "bpmn-js/dist/assets/diagram-js.css";
import "bpmn-js/dist/assets/bpmn-js.css";
import "./diagram.css";
import type Canvas from "diagram-js/lib/core/Canvas";
import type { Rect } from "diagram-js/lib/util/Types";

/** The options that make bpmn-js draw in the colours of the theme. */
export const themed = {
  bpmnRenderer: { defaultFillColor: "var(--surface)", defaultStrokeColor: "var(--ink)", defaultLabelColor: "var(--text)" },
  textRenderer: { defaultStyle: { fontFamily: "Inter Variable, sans-serif" }, externalStyle: { fontSize: 11 } },
};

/** Shows the whole diagram with a margin, and never above its natural size. */
export function fit(canvas: Canvas) {
  canvas.resized();
  const { inner, outer } = canvas.viewbox();
  if (!outer.width || !outer.height) return;
  const scale = Math.min(1, outer.width / (inner.width + 64), outer.height / (inner.height + 96));
  const [width, height] = [outer.width / scale, outer.height / scale];
  canvas.viewbox({ x: inner.x + (inner.width - width) / 2, y: inner.y + (inner.height - height) / 2, width, height });
}

const legible = 0.55;

/** Zooms in on an element, if the diagram is shown too small to read. */
export function approach(canvas: Canvas, element: Rect) {
  const { scale, outer } = canvas.viewbox();
  if (scale >= legible) return;
  const [width, height] = [outer.width / legible, outer.height / legible];
  canvas.viewbox({ x: element.x + (element.width - width) / 2, y: element.y + (element.height - height) / 2, width, height });
}

/** Lets a finger move the diagram, which bpmn-js allows only a mouse. */
export function panByTouch(canvas: Canvas) {
  const container = canvas.getContainer();
  let from = { x: 0, y: 0 };
  container.addEventListener("pointerdown", ({ x, y }) => {
    from = { x, y };
  });
  container.addEventListener("pointermove", ({ x, y, pointerType, isPrimary }) => {
    if (pointerType !== "touch" || !isPrimary) return;
    canvas.scroll({ dx: x - from.x, dy: y - from.y });
    from = { x, y };
  });
}
