// What sweeps have found: each channel's usual level and its peak, and those that are new.

import { SIZE, across, dot, down, legend, nearestTo, path, plot } from "page/charts/plot.js";
import { extent, frequencyScale, linearScale } from "page/charts/scales.js";
import { showTip } from "page/charts/tip.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { button, card, emitterName, empty, standing, table, time, withView } from "page/parts.js";
import { setQuery } from "page/route.js";

const HEIGHT_PX = 300;
const REACH_PX = 16;
const ZOOM = 5;
const NARROWEST_HZ = 100e3;
const MOST_LISTED = 100;
/** The standings that are no part of what is usual, the most pressing first. */
const NEWS = ["rogue", "review", "new"];

const isNews = (channel) => NEWS.includes(channel.standing);
const edges = ({ carrier_hz, bandwidth_hz }) => [
  carrier_hz - bandwidth_hz / 2,
  carrier_hz + bandwidth_hz / 2,
];

function chart(ranges, channels, [low, high]) {
  const x = frequencyScale(low, high, innerWidth < 720 ? 4 : 8);
  const floors = ranges.filter((it) => it.noise_db !== null && it.high_hz > low && it.low_hz < high);
  const levels = [...floors.map((it) => it.noise_db), ...channels.flatMap((it) => [it.usual_db, it.peak_db])];
  const [least, most] = levels.length ? extent(levels) : [-80, -20];
  const y = linearScale(least - 5, most + 5, (value) => format.fixed(value, 0));
  const at = (hz) => Math.max(0, Math.min(SIZE, across(x, hz)));
  const column = (level) => (it) => {
    const [left, right] = edges(it).map(at);
    return `M${left} ${SIZE}V${down(y, it[level])}H${right}V${SIZE}`;
  };
  const head = (it) => dot(at(it.carrier_hz), down(y, it.peak_db));
  const usual = channels.filter((it) => !isNews(it));
  const ofStanding = (word) => channels.filter((it) => it.standing === word);
  const tone = (word) => (word === "new" ? "review" : word);
  function pointedAt({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    return x.valueAt((clientX - left) / width);
  }
  return plot({
    label: `${format.plural(channels.length, "channel")} from ${format.hertz(low)} to ${format.hertz(high)}`,
    x,
    y,
    heightPx: HEIGHT_PX,
    shapes: [
      path("columns peak", usual.map(column("peak_db"))),
      path("columns", usual.map(column("usual_db"))),
      path(
        "threshold",
        floors.map((it) => `M${at(it.low_hz)} ${down(y, it.noise_db)}H${at(it.high_hz)}`),
      ),
      NEWS.toReversed().map((word) => [
        path(`columns ${tone(word)}`, ofStanding(word).map(column("peak_db"))),
        path(`points ${tone(word)}`, ofStanding(word).map(head)),
      ]),
    ],
    onpointermove(event) {
      const it = nearestTo(event, channels, (channel) => [at(channel.carrier_hz)], REACH_PX);
      if (!it) return showTip(event, format.carrier(pointedAt(event)), "Nothing heard");
      const strength = `Usually ${format.dbfs(it.usual_db)}, at most ${format.dbfs(it.peak_db)}`;
      showTip(event, `${format.label(it)} at ${format.carrier(it.carrier_hz)}`, strength);
    },
    onclick(event) {
      const half = Math.max((high - low) / ZOOM, NARROWEST_HZ) / 2;
      const middle = Math.max(low + half, Math.min(high - half, pointedAt(event)));
      setQuery({ low: Math.round(middle - half), high: Math.round(middle + half) });
    },
  });
}

function listing(channels, isZoomed) {
  const rank = (it) => (isNews(it) ? NEWS.indexOf(it.standing) : NEWS.length);
  const rows = channels
    .filter((it) => isZoomed || isNews(it))
    .sort((one, other) => rank(one) - rank(other) || one.carrier_hz - other.carrier_hz);
  const columns = [
    { title: "Channel", cell: emitterName },
    { title: "Carrier", cell: (it) => format.carrier(it.carrier_hz) },
    { title: "Standing", cell: standing },
    { title: "Width", cell: (it) => format.hertz(it.bandwidth_hz, 2), class: "roomy" },
    { title: "Keying", cell: format.modulation, class: "roomy" },
    { title: "Peak", cell: (it) => format.dbfs(it.peak_db), class: "roomy" },
    { title: "First heard", cell: (it) => time(it.first_seen), class: "roomy" },
  ];
  const note = rows.length > MOST_LISTED && `The first ${MOST_LISTED} of ${format.count(rows.length)}`;
  return card(
    { title: isZoomed ? "Channels here" : "What is new", note },
    rows.length
      ? table(columns, rows.slice(0, MOST_LISTED), (it) => ({ key: it.emitter }))
      : empty(
          "calm",
          "None",
          isZoomed ? "Nothing has been heard here." : "No channel has come since the learning.",
        ),
  );
}

export function draw(site, query) {
  return withView("spectrum", ({ ranges, channels, resolution_hz }) => {
    if (!ranges.length && !channels.length)
      return empty("spectrum", "No listener sweeps", "Give one a range, such as --freq 400M:470M.");
    const whole = extent([...ranges.flatMap((it) => [it.low_hz, it.high_hz]), ...channels.flatMap(edges)]);
    const asked = ["low", "high"].map((end) => Number(query.get(end)));
    const isZoomed = asked.every(Number.isFinite) && asked[1] - asked[0] >= NARROWEST_HZ / 2;
    const [low, high] = isZoomed ? asked : [whole[0], Math.max(whole[1], whole[0] + NARROWEST_HZ)];
    const shown = channels.filter((it) => edges(it)[1] >= low && edges(it)[0] <= high);
    const pace = ranges.length
      ? `A sweep takes ${format.span(extent(ranges.map((it) => it.sweep_s))[1], 2)}. `
      : "";
    const key = legend(
      ["accent", "Usual"],
      ["peak", "Peak"],
      ["review", "New"],
      ["rogue", "Flagged"],
      ["threshold", "Noise"],
    );
    return [
      card(
        {
          title: `${format.hertz(low, 4)} to ${format.hertz(high, 4)}`,
          note: `${pace}Levels are dBFS in ${format.hertz(resolution_hz)}, over MHz. Click or tap to look closer.`,
          tools: isZoomed && button("Show all", () => setQuery({ low: null, high: null })),
        },
        h("div.chart.ranges", chart(ranges, shown, [low, high]), key),
      ),
      listing(shown, isZoomed),
    ];
  });
}
