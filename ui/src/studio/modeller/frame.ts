import type Canvas from "diagram-js/lib/core/Canvas";

const palette = 120;
const margin = 30;

/** Shows the whole diagram to the right of the palette, with the free room where a model grows. */
export function frame(canvas: Canvas) {
  canvas.resized();
  const { inner, outer } = canvas.viewbox();
  const scale = Math.max(0.1, Math.min(1, (outer.width - palette - margin) / inner.width, (outer.height - 2 * margin) / inner.height));
  const [width, height] = [outer.width / scale, outer.height / scale];
  canvas.viewbox({ x: inner.x - palette / scale, y: inner.y + (inner.height - height) / 2, width, height });
}
