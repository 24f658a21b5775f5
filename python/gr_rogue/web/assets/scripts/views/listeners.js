// The listeners: their health, their errors and where they stand.

import { hasPosition, plan } from "page/charts/plan.js";
import { SIZE, canvas, legend, path } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { badge, card, empty, table, time, withView } from "page/parts.js";
import { view } from "page/source.js";

const MOST_IN_OVERVIEW = 9;
const MOST_BANDS = 3;
/** A floor's ordinary wander should look flat. */
const LEAST_NOISE_SPAN_DB = 10;

const faultyFirst = (rows) =>
  rows.toSorted((one, other) => Math.sign(other.faults.length) - Math.sign(one.faults.length));
const health = (row) =>
  row.faults.length ? badge("listener", "Fault", row.faults.join("\n")) : badge("approved", "Healthy");
const nobody = () => empty("listeners", "No listener yet", "A listener appears with its first report.");

function noiseLine({ noise_db }) {
  const [low, high] = extent(noise_db.filter((db) => db !== null));
  const top = (db) =>
    Math.round(SIZE * (0.5 - (db - (low + high) / 2) / Math.max(high - low, LEAST_NOISE_SPAN_DB)));
  const stroke = (db, index) => {
    const left = Math.round((SIZE * index) / Math.max(1, noise_db.length - 1));
    return db === null ? "" : `${noise_db[index - 1] == null ? "M" : "L"}${left} ${top(db)}h0`;
  };
  return (
    low <= high &&
    canvas(`From ${format.dbfs(low)} to ${format.dbfs(high)}`, path("line", noise_db.map(stroke)))
  );
}

export function healthList() {
  const item = (row) =>
    h(
      "li",
      { key: row.listener },
      h("bdi", row.listener),
      h("span.note", row.status ? format.dbfs(row.status.noise_db) : time(row.last_heard)),
      health(row),
    );
  return withView("listeners", ({ rows }) => [
    rows.length ? h("ul.rows", faultyFirst(rows).slice(0, MOST_IN_OVERVIEW).map(item)) : nobody(),
    rows.length > MOST_IN_OVERVIEW &&
      h("footer", h("span.note", `and ${rows.length - MOST_IN_OVERVIEW} more`)),
  ]);
}

/** The plan with the flagged emitters on it, or nothing if no listener has a position. */
export function planCard() {
  const placed = view("listeners")?.rows.filter(hasPosition) ?? [];
  if (!placed.length) return null;
  const suspects = view("suspects")?.rows ?? [];
  const listeners = placed.map((row) => ({ ...row, tone: row.faults.length ? "faulty" : null }));
  const has = (kind) => suspects.some((row) => row.kind === kind);
  const key = legend(
    ["square", "Listener"],
    has("rogue") && ["rogue", "Rogue"],
    has("review") && ["review", "For review"],
  );
  return card(
    { title: "Plan", note: suspects.length > 0 && "Point at a suspect for its 90% circle" },
    h("div.chart", plan(listeners, suspects), key),
  );
}

function bands({ bands: centres }) {
  if (centres.length > MOST_BANDS)
    return `${centres.length} from ${format.hertz(centres[0], 6)} to ${format.hertz(centres.at(-1), 6)}`;
  return centres.map((hz) => h("div", format.hertz(hz, 6)));
}

function listenerTable(rows) {
  const noise = new Map(view("noise")?.rows.map((row) => [row.listener, row]));
  const fault = (reason) => h("p.fault", reason);
  const columns = [
    {
      title: "Listener",
      class: "prose",
      cell: (row) => [h("strong", h("bdi", row.listener)), row.faults.map(fault)],
    },
    { title: "Health", cell: health },
    { title: "Last report", cell: (row) => time(row.last_heard) },
    { title: "Bands", class: "roomy", cell: (row) => (row.bands.length ? bands(row) : format.UNKNOWN) },
    {
      title: "Noise, last day",
      class: "strip wide",
      cell: (row) => noise.has(row.listener) && noiseLine(noise.get(row.listener)),
    },
    { title: "Noise", class: "number roomy", cell: (row) => format.dbfs(row.status?.noise_db) },
    { title: "Clipped", class: "number wide", cell: (row) => format.percent(row.status?.clipped_share) },
    { title: "Clock", class: "number roomy", cell: (row) => format.span(row.clock_error_s, 2) },
    {
      title: "Tuning",
      class: "number roomy",
      cell: (row) => `${format.fixed(row.frequency_error_ppm, 1)} ppm`,
    },
    { title: "Spool", class: "number wide", cell: (row) => format.bytes(row.status?.spool_bytes) },
    { title: "Observations", class: "number widest", cell: (row) => format.count(row.observations) },
  ];
  return table(columns, faultyFirst(rows), (row) => ({ key: row.listener }));
}

export function draw(site) {
  const unused =
    site.unused > 0 &&
    `${format.plural(site.unused, "observation")} not judged yet: late, or from a bad clock.`;
  const body = withView("listeners", ({ rows }) => (rows.length ? listenerTable(rows) : nobody()));
  const hint = empty(
    "place",
    "No listener has a position",
    "Start each with ",
    h("code", "--position LAT,LON"),
    ". Three are enough to locate an emitter.",
  );
  return [
    card(
      {
        title: "Health",
        note: "Errors of clock and tuning are relative to the other listeners, and the hub corrects for them.",
      },
      body,
      unused && h("footer", h("span.note", unused)),
    ),
    planCard() ?? (view("listeners") && card({ title: "Plan" }, hint)),
  ];
}
