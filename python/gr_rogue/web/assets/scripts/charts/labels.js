// Room for the names on a plan, so that none is printed over another or over a pin.

import { SIZE } from "page/charts/plot.js";

/** A plan is at least about this wide, and its labels take no more room on a wider one. */
const NARROWEST_PX = 260;
const [LETTER_PX, LINE_PX, LONGEST_PX, PIN_PX] = [7.5, 16, 110, 7];

/** A pin is round, so a label may pass this close to its middle. */
const CORE_PX = 4;

const units = (px) => (px * SIZE) / NARROWEST_PX;
const overlap = (one, other) =>
  one.every(([low, high], axis) => low < other[axis][1] && other[axis][0] < high);

/**
 * Return the side on which each pin's label goes, or "crowded" if it has no room. A pin is {at: [x, y], text},
 * and the earlier ones choose first.
 */
export function sidesOf(pins) {
  const [reach, line] = [units(PIN_PX), units(LINE_PX)];
  const boxes = pins.map(({ at }) => at.map((middle) => [middle - units(CORE_PX), middle + units(CORE_PX)]));
  return pins.map(({ at: [x, y], text }) => {
    const width = units(Math.min(LONGEST_PX, LETTER_PX * text.length));
    const [across, level] = [
      [x - width / 2, x + width / 2],
      [y - line / 2, y + line / 2],
    ];
    const sides = {
      below: [across, [y + reach, y + reach + line]],
      above: [across, [y - reach - line, y - reach]],
      right: [[x + reach, x + reach + width], level],
      left: [[x - reach - width, x - reach], level],
    };
    const isFree = (box) =>
      box.flat().every((edge) => 0 <= edge && edge <= SIZE) && !boxes.some((other) => overlap(box, other));
    const side = Object.keys(sides).find((name) => isFree(sides[name]));
    if (side) boxes.push(sides[side]);
    return side ?? "crowded";
  });
}
