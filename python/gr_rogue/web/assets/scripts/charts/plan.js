// A plan of the listeners, north up, with emitters' estimated places on it.

import { sidesOf } from "page/charts/labels.js";
import { SIZE, canvas, path, placed } from "page/charts/plot.js";
import { extent, roundStep } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { emitterLink } from "page/route.js";

const METRES_PER_DEGREE = 111195;
const LEAST_SIDE_M = 40;
const MARGIN = 1.3;

export const hasPosition = (row) => row.latitude !== null && row.longitude !== null;

/** Fit a square around `corners`, each [longitude, latitude]. */
function projection(corners) {
  const [originEast, originNorth] = corners[0];
  // Wrapping keeps together a site that straddles the 180th meridian.
  const metres = ([east, north]) => [
    (((east - originEast + 540) % 360) - 180) * METRES_PER_DEGREE * Math.cos((originNorth * Math.PI) / 180),
    (north - originNorth) * METRES_PER_DEGREE,
  ];
  const [[west, east], [south, north]] = [0, 1].map((axis) =>
    extent(corners.map((corner) => metres(corner)[axis])),
  );
  const sideM = MARGIN * Math.max(east - west, north - south, LEAST_SIDE_M);
  const at = (corner) => {
    const [x, y] = metres(corner);
    return [0.5 + (x - (west + east) / 2) / sideM, 0.5 - (y - (south + north) / 2) / sideM].map((share) =>
      Math.round(SIZE * share),
    );
  };
  return { at, sideM };
}

/**
 * `listeners` each have a position, `paths`, a `tone` and perhaps a `note`. `emitters` each have a
 * position, a `kind`, and a `region` of rings or else a `radius_m`.
 */
export function plan(listeners, emitters) {
  const corner = (row) => [row.longitude, row.latitude];
  const { at, sideM } = projection([
    ...listeners.flatMap((row) => [corner(row), ...row.paths.flat()]),
    ...emitters.flatMap((row) => [corner(row), ...row.region.flat()]),
  ]);
  const stepM = roundStep(sideM / 12);
  const step = (SIZE * stepM) / sideM;
  const lines = Array.from({ length: Math.ceil(SIZE / step) }, (_, index) => index * step);
  const region = (row) =>
    path(
      `region ${row.kind}`,
      row.region.map((ring) => `M${ring.map(at).join("L")}z`),
    );
  // The suspects' names are given room first.
  const pins = [
    ...emitters.map((row) => ({ at: at(corner(row)), text: format.label(row) })),
    ...listeners.map((row) => ({
      at: at(corner(row)),
      text: `${row.listener}${row.note ? ` ${row.note}` : ""}`,
    })),
  ];
  const sides = sidesOf(pins);
  const listener = (row, index) =>
    h(
      "div.pin.listener",
      {
        key: row.listener,
        class: [row.tone, sides[emitters.length + index]],
        style: placed(...at(corner(row))),
      },
      h("span", h("bdi", row.listener), row.note && h("small", row.note)),
    );
  const emitter = (row, index) => {
    const style = placed(...pins[index].at);
    const classes = [row.kind, sides[index]];
    const title = `${format.label(row)}: within ${format.metres(row.radius_m)} with 90% probability`;
    return [
      h(
        "a.pin.estimate",
        {
          key: row.emitter,
          class: classes,
          style,
          href: emitterLink(row.emitter),
          title,
          "aria-label": title,
        },
        h("span", format.label(row)),
      ),
      !row.region.length &&
        h("div.doubt", {
          key: `doubt ${row.emitter}`,
          class: row.kind,
          style: { ...style, width: `${(200 * row.radius_m) / sideM}%` },
        }),
    ];
  };
  return h(
    "div.plan",
    { class: emitters.length > 1 && "many-circles" },
    canvas(
      `A plan of ${format.plural(listeners.length, "listener")}`,
      path(
        "grid",
        lines.map((line) => `M${line} 0V${SIZE}M0 ${SIZE - line}H${SIZE}`),
      ),
      path(
        "journey",
        listeners.flatMap((row) => row.paths.map((points) => `M${points.map(at).join("L")}`)),
      ),
      emitters.map(region),
    ),
    h("div", listeners.map(listener)),
    h("div", emitters.map(emitter)),
    h("div.ruler", { style: { left: `${step / 10}%`, width: `${step / 10}%` } }, format.metres(stepM)),
    h("div.north", "↑ N"),
  );
}
