// The note that follows the pointer over a chart.

import { h, render } from "page/dom.js";

const tip = document.getElementById("tip");
const GAP_PX = 14;

export function showTip(event, title, ...lines) {
  render(
    tip,
    h("strong", title),
    lines.map((line) => h("div", line)),
  );
  tip.hidden = false;
  const isLeft = event.clientX + GAP_PX + tip.offsetWidth > document.documentElement.clientWidth;
  tip.style.left = `${Math.max(0, isLeft ? event.clientX - GAP_PX - tip.offsetWidth : event.clientX + GAP_PX)}px`;
  tip.style.top = `${Math.min(event.clientY + GAP_PX, innerHeight - tip.offsetHeight)}px`;
}

export function hideTip() {
  tip.hidden = true;
}

addEventListener("scroll", hideTip, { passive: true });
