import "bpmn-js/dist/assets/diagram-js.css";
import "bpmn-js/dist/assets/bpmn-js.css";
import "./diagram.css";
import type Canvas from "diagram-js/lib/core/Canvas";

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
