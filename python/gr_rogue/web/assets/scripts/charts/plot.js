// The frame of a chart. Shapes are drawn in a square of SIZE units that stretches to fit, and text is
// laid over it by percentages, so a chart suits any width with no measuring.

import { hideTip } from "page/charts/tip.js";
import { h } from "page/dom.js";

export const SIZE = 1000;

export const across = (scale, value) => Number((SIZE * scale.at(value)).toFixed(1));
export const down = (scale, value) => Number((SIZE * (1 - scale.at(value))).toFixed(1));
export const placed = (x, y) => ({ left: `${x / 10}%`, top: `${y / 10}%` });
export const path = (classes, strokes) => h("path", { class: classes, d: strokes.join("") });
/** A stroke of no length, which its round cap makes a circle however the chart is stretched. */
export const dot = (x, y) => `M${x} ${y}h0`;

export function canvas(label, ...shapes) {
  return h(
    "svg.canvas",
    { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    ...shapes,
  );
}

/** The item nearest the pointer, if any is within `reachPx`. `where(item)` gives its [x, y]. */
export function nearestTo(event, items, where, reachPx = Infinity) {
  const box = event.currentTarget.getBoundingClientRect();
  let nearest;
  for (const item of items) {
    const [x, y] = where(item);
    const offsetY = y === undefined ? 0 : box.top + (y / SIZE) * box.height - event.clientY;
    const distance = Math.hypot(box.left + (x / SIZE) * box.width - event.clientX, offsetY);
    if (distance <= reachPx) [nearest, reachPx] = [item, distance];
  }
  return nearest;
}

/** Axes and a grid around `shapes`, with `notes` laid over them. Other properties go to the plot's area. */
export function plot({ label, x, y, heightPx, hasTimes = true, shapes, notes, ...properties }) {
  const grid = [
    ...x.ticks.map(([value]) => `M${across(x, value)} 0V${SIZE}`),
    ...y.ticks.map(([value]) => `M0 ${down(y, value)}H${SIZE}`),
  ];
  const yLabel = ([value, text]) => h("span", { style: { top: `${down(y, value) / 10}%` } }, text);
  const xLabel = ([value, text]) =>
    h("span", { class: x.at(value) > 0.97 && "at-end", style: { left: `${across(x, value) / 10}%` } }, text);
  return h(
    "div.plot",
    { style: { "--height": `${heightPx}px` } },
    h("div.y-axis", { "aria-hidden": true }, y.ticks.map(yLabel)),
    h(
      "div.area",
      { onpointerleave: hideTip, ...properties },
      canvas(label, path("grid", grid), shapes),
      notes,
    ),
    hasTimes && h("div.x-axis", { "aria-hidden": true }, x.ticks.map(xLabel)),
  );
}

/** A key, each entry [the class of its swatch, its text]. */
export function legend(...entries) {
  return h(
    "ul.legend",
    entries.filter(Boolean).map(([swatch, text]) => h("li", swatch && h("i", { class: swatch }), text)),
  );
}
