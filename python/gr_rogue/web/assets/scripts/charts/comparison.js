// One emitter's features beside those of the known devices most like it.

import { SIZE, canvas, dot, legend, path } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { emitterName, hidden, table } from "page/parts.js";

// The least span keeps a difference too small to matter from filling the strip, and the reach keeps other
// bands off the carrier's.
const CARRIER = { write: format.carrier, leastSpan: 100e3, reach: 5e6 };

/** How to place and write one of the quantities that the site declares. */
const describe = ({ field, title, unit, scale }) => ({
  field,
  title,
  write: (value) => format.quantity(value, unit),
  ...(scale === "linear" && { warp: (value) => value, leastSpan: Number.MIN_VALUE }),
  ...(field === "carrier_hz" && CARRIER),
});
/** A value this many times above or below that of every similar device is pointed out. */
const NOTABLE_RATIO = 1.4;

function strip(
  { title, field, warp = Math.log, leastSpan = Math.log(4), reach = Infinity },
  own,
  nearest,
  baseline,
) {
  const others = baseline.filter((row) => Math.abs(row[field] - own[field]) < reach);
  const values = (rows) =>
    rows
      .filter((row) => row[field] !== null)
      .map((row) => warp(row[field]))
      .filter(Number.isFinite);
  const [low, high] = extent(values([own, ...nearest, ...others]));
  const at = (value) =>
    Math.round(SIZE * (0.5 + (value - (low + high) / 2) / Math.max(high - low, leastSpan)));
  const places = (rows) => [...new Set(values(rows).map(at))];
  return canvas(
    `${title} among the site's emitters`,
    path("grid", [`M0 500H${SIZE}`]),
    path(
      "crowd",
      places(others).map((x) => `M${x} 300V700`),
    ),
    path(
      "points near",
      places(nearest).map((x) => dot(x, 500)),
    ),
    path(
      `own ${own.standing}`,
      places([own]).map((x) => `M${x} 80V920`),
    ),
  );
}

function departure({ field, warp }, own, nearest) {
  const theirs = nearest.map((row) => row[field]).filter(Boolean);
  if (warp || !own[field] || !theirs.length) return null;
  const [low, high] = extent(theirs);
  const ratio = Math.max(own[field] / high, low / own[field]);
  return (
    ratio >= NOTABLE_RATIO &&
    h("span.departure", `${Number(ratio.toPrecision(2))}× ${own[field] > high ? "above" : "below"}`)
  );
}

export function comparison(quantities, own, nearest, everyone) {
  const features = quantities
    .filter(({ field }) => [own, ...nearest].some((row) => row[field] !== null))
    .map(describe);
  const others = everyone.filter(
    (row) => row.emitter !== own.emitter && ["known", "approved", "learning"].includes(row.standing),
  );
  // The badge speaks of this one column, which shows at every width.
  function theirs({ field, write }) {
    const values = nearest.map((row) => row[field]).filter((value) => value !== null);
    if (!values.length) return format.UNKNOWN;
    const [low, high] = extent(values).map(write);
    return low === high ? low : [h("span", low), " ", h("span", `to ${high}`)];
  }
  const columns = [
    { title: hidden("Feature"), class: "term", cell: (feature) => feature.title },
    {
      title: "Among the baseline",
      class: "strip roomy",
      cell: (feature) => strip(feature, own, nearest, others),
    },
    {
      title: "This emitter",
      class: "number",
      cell: (feature) => [departure(feature, own, nearest), h("strong", feature.write(own[feature.field]))],
    },
    nearest.length > 0 && { title: "The nearest", class: "number spread", cell: theirs },
  ].filter(Boolean);
  const key = legend(
    [`bar ${own.standing}`, "This emitter"],
    nearest.length > 0 && ["accent", "Nearest known devices"],
    ["bar crowd", "The rest of the baseline"],
  );
  const names =
    nearest.length > 0 && h("footer.nearest", h("span.note", "The nearest"), nearest.map(emitterName));
  return [table(columns, features, (feature) => ({ key: feature.field })), h("div.chart.roomy", key), names];
}
