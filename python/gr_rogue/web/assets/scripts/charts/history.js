// One emitter over time: its score, its activity, and its latest bursts at each listener.

import { SIZE, across, dot, down, legend, nearestTo, path, plot } from "page/charts/plot.js";
import { extent, linearScale, timeScale } from "page/charts/scales.js";
import { showTip } from "page/charts/tip.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";

const HEIGHT_PX = 150;
const LANE_PX = 22;
const MOST_LANES = 8;
/** A step this many times the usual one is a silence, which no line crosses. */
const SILENCE_STEPS = 4;

const tick = (value) => format.count(Number(value.toPrecision(6))).replace("-", "−");

/** Split points, each [time, value], into runs at silences. */
function runsOf(points) {
  const steps = points.slice(1).map(([time], index) => time - points[index][0]);
  const usual = steps.toSorted((one, other) => one - other)[Math.floor(0.75 * steps.length)];
  const starts = [...points.keys()].filter(
    (index) => index === 0 || steps[index - 1] > SILENCE_STEPS * usual,
  );
  return starts.map((start, index) => points.slice(start, starts[index + 1]));
}

function series({ label, points, level, write }) {
  const [low, high] = extent([0, level ?? 0, ...points.map(([, value]) => value)]);
  const x = timeScale(points[0][0], points.at(-1)[0]);
  const y = linearScale(low, high + (0.15 * (high - low) || 1), tick, 4);
  const at = ([time, value]) => [across(x, time), down(y, value)];
  const runs = runsOf(points).map((run) => run.map(at));
  const isAbove = ([, value]) => value > level;
  const dots = (chosen) => chosen.map((point) => dot(...at(point)));
  return plot({
    label: `${label}: latest ${write(points.at(-1)[1])}`,
    x,
    y,
    heightPx: HEIGHT_PX,
    shapes: [
      path(
        "fill",
        runs.map((run) => `M${run[0][0]} ${SIZE}L${run.join("L")}V${SIZE}z`),
      ),
      level != null && path("threshold", [`M0 ${down(y, level)}H${SIZE}`]),
      path(
        "line",
        runs.map((run) => `M${run.join("L")}`),
      ),
      path(
        "points",
        runs.map((run) => dot(...run.at(-1))),
      ),
      level != null && path("points rogue", dots(points.filter(isAbove))),
    ],
    onpointermove(event) {
      const [time, value] = nearestTo(event, points, (point) => [at(point)[0]]);
      showTip(event, write(value), format.fullTime(time));
    },
  });
}

/** The places in a row of an emitter's history, after its time. */
const [SCORE, TRANSMISSIONS] = [1, 2];
const column = (history, index) =>
  history.filter((row) => row[index] !== null).map((row) => [row[0], row[index]]);

export function scoreChart(history, threshold) {
  const points = column(history, SCORE);
  if (!points.length) return null;
  const chart = series({ label: "Score", points, level: threshold, write: format.score });
  return h(
    "div.chart",
    chart,
    legend(
      ["accent", "Score"],
      threshold != null && ["threshold", "Threshold"],
      threshold != null && ["rogue", "Above it"],
    ),
  );
}

export function activityChart(history) {
  const points = column(history, TRANSMISSIONS);
  const write = (amount) => format.plural(amount, "transmission");
  return points.length > 0 && h("div.chart", series({ label: "Activity", points, write }));
}

export function burstLanes({ start, end, lanes }) {
  const busiest = lanes.toSorted((one, other) => other[1].length - one[1].length).slice(0, MOST_LANES);
  const margin = 0.01 * (end - start);
  const x = timeScale(start - margin, end + margin);
  const y = {
    at: (lane) => 1 - (lane + 0.5) / busiest.length,
    ticks: busiest.map(([listener], lane) => [lane, listener]),
  };
  const strokes = busiest.flatMap(([, ages], lane) =>
    ages.map((age) => `M${across(x, end - age)} ${down(y, lane - 0.28)}V${down(y, lane + 0.28)}`),
  );
  const label = `The latest ${format.plural(strokes.length, "observation")}, by listener`;
  return h(
    "div.chart",
    plot({ label, x, y, heightPx: LANE_PX * busiest.length + 8, shapes: path("ticks", strokes) }),
  );
}
