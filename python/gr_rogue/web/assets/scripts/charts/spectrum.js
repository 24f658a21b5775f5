// Bursts in time and frequency, with the suspects marked.

import { SIZE, across, down, legend, nearestTo, path, placed, plot } from "page/charts/plot.js";
import { frequencyScale, timeScale } from "page/charts/scales.js";
import { hideTip, showTip } from "page/charts/tip.js";
import { dragRange } from "page/charts/zoom.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { button } from "page/parts.js";
import { emitterLink, route, setQuery } from "page/route.js";
import { redraw } from "page/source.js";

const HEIGHT_PX = 320;
const LEAST_PANEL_PX = 110;
const TICK_PX = 40;
const TAG_PX = 19;
/** How far a tag may give way to another, in tags, and still be taken for its own line. */
const TAG_SHIFTS = [0, 0.4, -0.4, 0.8, -0.8];
const MOST_PANELS = 5;
const MOST_BOLD_MARKS = 2500;
const LEVELS = 4;
/** Carriers this far apart are on different bands, which get a panel each. */
const BAND_GAP_HZ = 3e6;
const LEAST_SPAN_HZ = 20e3;

/** Whether the next touch on the picture chooses a range, and does not scroll. */
let isArmed = false;

/** The range of carriers that the operator has zoomed in on, if any. */
function zoomed() {
  const range = route().query.get("zoom")?.split("_").map(Number);
  return range?.length === 2 && range.every(Number.isFinite) && range[0] < range[1] ? range : null;
}

function zoom(range) {
  isArmed = false;
  setQuery({ zoom: range && `${Math.floor(range[0])}_${Math.ceil(range[1])}` });
}

function arm() {
  isArmed = !isArmed;
  redraw();
}

/** Cut carriers into bands at their widest gaps, highest band first. */
function bandsOf(carriers) {
  const sorted = Float64Array.from(carriers).sort();
  const gap = (index) => sorted[index] - sorted[index - 1];
  const cuts = [...sorted.keys()]
    .filter((index) => gap(index) > BAND_GAP_HZ)
    .sort((one, other) => gap(other) - gap(one));
  const edges = [0, ...cuts.slice(0, MOST_PANELS - 1).sort((one, other) => one - other), sorted.length];
  return edges
    .slice(1)
    .map((edge, index) => [sorted[edges[index]], sorted[edge - 1]])
    .reverse();
}

function withMargin([low, high]) {
  const margin = Math.max(0.06 * (high - low), (LEAST_SPAN_HZ - (high - low)) / 2);
  return [low - margin, high + margin];
}

/** Name as many suspects as have room, the more urgent first. */
function tags(suspects, y, heightPx) {
  const room = (SIZE * TAG_PX) / heightPx;
  const taken = [];
  const isFree = (top) => taken.every((other) => Math.abs(other - top) >= room);
  return suspects.map((suspect) => {
    const top = TAG_SHIFTS.map((shift) => down(y, suspect.carrier_hz) + shift * room).find(isFree);
    if (top === undefined) return null;
    taken.push(top);
    const properties = {
      key: suspect.emitter,
      class: suspect.kind,
      href: emitterLink(suspect.emitter),
      style: placed(SIZE, top),
    };
    return h("a.tag", properties, format.label(suspect));
  });
}

function panel({ marks, suspects, x, band, heightPx, hasTimes }) {
  const y = frequencyScale(...band, heightPx / TICK_PX);
  const strokes = (chosen) =>
    chosen.map(
      (mark) => `M${across(x, mark.time)} ${down(y, mark.carrier)}H${across(x, mark.time + mark.duration)}`,
    );
  const ofTone = (tone) => path(`marks ${tone}`, strokes(marks.filter((mark) => mark.tone === tone)));
  const trails = (kind) =>
    path(
      `trail ${kind}`,
      suspects
        .filter((it) => it.kind === kind)
        .map((it) => `M${across(x, it.since)} ${down(y, it.carrier_hz)}H${across(x, it.until)}`),
    );
  const pointedAt = (event) =>
    nearestTo(event, marks, (mark) => [SIZE * x.at(mark.time), SIZE * (1 - y.at(mark.carrier))], 12);
  return plot({
    label: `${format.plural(marks.length, "burst")} from ${format.carrier(band[0])} to ${format.carrier(band[1])}, with ${format.plural(suspects.length, "flagged emitter")}`,
    x,
    y,
    heightPx,
    hasTimes,
    shapes: [
      Array.from({ length: LEVELS }, (_, level) => ofTone(`level-${level}`)),
      ["review", "rogue"].map((kind) => [trails(kind), ofTone(kind)]),
    ],
    notes: tags(suspects, y, heightPx),
    onpointerdown: (event) => dragRange(event, y, isArmed, (low, high) => zoom([low, high])),
    onpointermove(event) {
      const mark = pointedAt(event);
      event.currentTarget.style.cursor = mark?.emitter ? "pointer" : "";
      if (!mark) return hideTip();
      const size = [
        mark.bandwidth && `${format.hertz(mark.bandwidth)} wide`,
        mark.duration && format.span(mark.duration),
        format.dbfs(mark.power),
      ];
      showTip(
        event,
        mark.emitter ?? "No emitter",
        `${format.carrier(mark.carrier)} at ${format.timeOfDay(mark.time)}`,
        size.filter(Boolean).join(" · "),
      );
    },
    onclick(event) {
      const emitter = !event.target.closest("a") && pointedAt(event)?.emitter;
      if (emitter) location.hash = emitterLink(emitter);
    },
  });
}

function describe(picture) {
  const kinds = new Map(picture.flagged.map((suspect) => [suspect.emitter, suspect.kind]));
  const powers = Float32Array.from(picture.marks, ([, , , , power]) => power).sort();
  const [weak, strong] = [0.03, 0.97].map((share) => powers[Math.floor(share * powers.length)]);
  const marks = picture.marks.map(([offset, duration, carrier, bandwidth, power, index]) => {
    const emitter = picture.emitters[index];
    const level = Math.max(
      0,
      Math.min(LEVELS - 1, Math.floor((LEVELS * (power - weak)) / (strong - weak + 1))),
    );
    return {
      time: picture.start + offset,
      duration,
      carrier,
      bandwidth,
      power,
      emitter,
      tone: kinds.get(emitter) ?? `level-${level}`,
    };
  });
  const carriers = [
    ...marks.map((mark) => mark.carrier),
    ...picture.flagged.map((suspect) => suspect.carrier_hz),
  ];
  const bands = zoomed() ? [zoomed()] : bandsOf(carriers).map(withMargin);
  const x = timeScale(picture.start, picture.end);
  const panels = bands.map((band, index) => {
    const holds = (hz) => band[0] <= hz && hz <= band[1];
    return panel({
      marks: marks.filter((mark) => holds(mark.carrier)),
      suspects: picture.flagged.filter((suspect) => holds(suspect.carrier_hz)),
      x,
      band,
      heightPx: Math.max(LEAST_PANEL_PX, HEIGHT_PX / bands.length),
      hasTimes: index === bands.length - 1,
    });
  });
  return h(
    "div.chart.spectrum",
    {
      class: [
        picture.flagged.length && "tagged",
        isArmed && "armed",
        marks.length < MOST_BOLD_MARKS ? "sparse" : "dense",
      ],
    },
    h(
      "div.caption",
      h("span.unit", "MHz"),
      h("span.hint", isArmed ? "Tap, or drag up or down" : "Drag up or down to zoom"),
      button("Zoom in", arm, { "aria-pressed": isArmed }),
      zoomed() && button("Zoom out", () => zoom(null)),
    ),
    panels,
    legend(
      ["rogue", "Rogue"],
      ["review", "For review"],
      ["ramp", `Others, ${format.fixed(weak, 0)} to ${format.dbfs(strong)}`],
      picture.is_sample && [null, "Busy stretches are sampled"],
    ),
  );
}

let latest = {};

/** Thousands of marks are slow to describe, so this is done only when they have changed. */
export function spectrum(picture) {
  const manner = `${zoomed()} ${isArmed}`;
  if (latest.picture !== picture || latest.manner !== manner)
    latest = { picture, manner, chart: describe(picture) };
  return latest.chart;
}
