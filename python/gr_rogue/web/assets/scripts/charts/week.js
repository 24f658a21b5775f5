// A week of activity: a row for each of the viewer's days, and a cell for each half hour.

import { SIZE, canvas, nearestTo, path } from "page/charts/plot.js";
import { hideTip, showTip } from "page/charts/tip.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";

const DAY_S = 86400;
const LEVELS = 3;
const MOST_DAYS = 7;

function cellsOf({ start, step_s, covered }) {
  const cells = covered.map((isCovered, step) => {
    const time = start + step * step_s;
    const local = time + format.zoneOffset(time);
    return { step, time, isCovered, day: Math.floor(local / DAY_S), share: (local % DAY_S) / DAY_S };
  });
  const last = cells.at(-1).day;
  // The days before the site's first are left out.
  const first = Math.max(cells.find((cell) => cell.isCovered)?.day ?? last, last - MOST_DAYS + 1);
  return cells.filter((cell) => cell.day >= first).map((cell) => ({ ...cell, row: cell.day - first }));
}

/** `values` has one for each step of `week`, and `write(value)` puts one into words. */
export function weekChart(week, values, write, tone = "accent") {
  const cells = cellsOf(week);
  const days = cells.filter((cell, index) => cell.row !== cells[index - 1]?.row);
  const [width, height] = [(SIZE * week.step_s) / DAY_S, SIZE / days.length];
  const box = ({ share, row }) =>
    `M${(SIZE * share + 0.08 * width).toFixed(1)} ${((row + 0.08) * height).toFixed(1)}h${(0.84 * width).toFixed(1)}v${(0.84 * height).toFixed(1)}h${(-0.84 * width).toFixed(1)}z`;
  const most = Math.max(1, ...values);
  const level = (cell) =>
    cell.isCovered || values[cell.step] ? Math.ceil((LEVELS * values[cell.step]) / most) : null;
  const active = cells.filter((cell) => values[cell.step] > 0).length;
  const onpointermove = (event) => {
    const cell = nearestTo(event, cells, (it) => [SIZE * it.share + width / 2, (it.row + 0.5) * height]);
    const what = level(cell) === null ? "Nothing at all was heard" : write(values[cell.step]);
    showTip(
      event,
      what,
      `${format.weekday(cell.time)} ${format.moment(cell.time)} to ${format.timeOfDay(cell.time + week.step_s, false)}`,
    );
  };
  return h(
    "div.week",
    { class: tone, style: { "--days": days.length } },
    h(
      "div.days",
      { "aria-hidden": true },
      days.map((cell) => h("span", format.weekday(cell.time))),
    ),
    h(
      "div",
      { onpointermove, onpointerleave: hideTip },
      canvas(
        `Active in ${active} of ${cells.filter((cell) => level(cell) !== null).length} half hours`,
        Array.from({ length: LEVELS + 1 }, (_, it) =>
          path(`cells cells-${it}`, cells.filter((cell) => level(cell) === it).map(box)),
        ),
      ),
    ),
    h(
      "div.hours",
      { "aria-hidden": true },
      ["00", "06", "12", "18"].map((hour) => h("span", hour)),
    ),
  );
}
