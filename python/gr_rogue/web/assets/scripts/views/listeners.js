// The listeners: their health, their errors and where they stand.

import { hasPosition, plan } from "page/charts/plan.js";
import { SIZE, canvas, legend, path } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { ago, badge, card, empty, isRecent, table, withView } from "page/parts.js";
import { view } from "page/source.js";

const MOST_IN_OVERVIEW = 9;
const MOST_BANDS = 3;
/** A floor's ordinary wander should look flat. */
const LEAST_NOISE_SPAN_DB = 10;

const TONES = { Fault: "listener", "No news": "known", Healthy: "approved" };

/** No fault is known of a listener whose hub has stopped, but that is not health. */
export const healthOf = (site, row) =>
  row.faults.length ? "Fault" : isRecent(site, row.last_heard) ? "Healthy" : "No news";

function faultyFirst(site, rows) {
  const rank = (row) => Object.keys(TONES).indexOf(healthOf(site, row));
  return rows.toSorted((one, other) => rank(one) - rank(other));
}

const health = (site, row) =>
  badge(TONES[healthOf(site, row)], healthOf(site, row), row.faults.join("\n") || null);
const nobody = () => empty("listeners", "No listener yet", "A listener appears with its first report.");

function noiseLine({ noise_db, step_s }) {
  const [low, high] = extent(noise_db.filter((db) => db !== null));
  const top = (db) =>
    Math.round(SIZE * (0.5 - (db - (low + high) / 2) / Math.max(high - low, LEAST_NOISE_SPAN_DB)));
  const stroke = (db, index) => {
    const left = Math.round((SIZE * (index + 0.5)) / noise_db.length);
    return db === null ? "" : `${noise_db[index - 1] == null ? "M" : "L"}${left} ${top(db)}h0`;
  };
  const step = SIZE / noise_db.length;
  const gaps = noise_db.flatMap((db, index) =>
    db === null ? `M${index * step} 0h${step}V${SIZE}h${-step}z` : [],
  );
  const range = low <= high ? `From ${format.dbfs(low)} to ${format.dbfs(high)}` : "Unknown";
  const label = `${range}, with no report for ${format.span(gaps.length * step_s, 2)}`;
  return canvas(gaps.length ? label : range, path("gap", gaps), path("line", noise_db.map(stroke)));
}

export function healthList(site) {
  const note = (row) =>
    row.status && isRecent(site, row.last_heard)
      ? format.dbfs(row.status.noise_db)
      : format.ago(row.last_heard);
  const item = (row) =>
    h("li", { key: row.listener }, h("bdi", row.listener), h("span.note", note(row)), health(site, row));
  return withView("listeners", ({ rows }) => [
    rows.length ? h("ul.rows", faultyFirst(site, rows).slice(0, MOST_IN_OVERVIEW).map(item)) : nobody(),
    rows.length > MOST_IN_OVERVIEW &&
      h("footer", h("span.note", `and ${rows.length - MOST_IN_OVERVIEW} more`)),
  ]);
}

/** The plan with the flagged emitters on it, or nothing if no listener has a position. */
export function planCard(site) {
  const placed = view("listeners")?.rows.filter(hasPosition) ?? [];
  if (!placed.length) return null;
  const { rows: suspects = [], unplaced, left_out } = view("suspects") ?? {};
  const tones = { Fault: "faulty", "No news": "absent" };
  const listeners = placed.map((row) => ({ ...row, tone: tones[healthOf(site, row)] }));
  const has = (kind) => suspects.some((row) => row.kind === kind);
  const key = legend(
    ["square", "Listener"],
    listeners.some((row) => row.tone === "absent") && ["square absent", "No news"],
    has("rogue") && ["rogue", "Rogue"],
    has("review") && ["review", "For review"],
  );
  const missing = [
    unplaced > 0 && `${format.plural(unplaced, "suspect")} that too few listeners hear`,
    left_out > 0 && `the ${format.count(left_out)} least urgent`,
  ].filter(Boolean);
  return card(
    { title: "Plan", note: suspects.length > 0 && "Choose a suspect for its 90% region" },
    h("div.chart", plan(listeners, suspects), key),
    missing.length > 0 && h("footer", h("span.note", `Not drawn: ${missing.join(", and ")}.`)),
  );
}

function outputCard({ outputs }) {
  const item = (output) =>
    h(
      "li",
      h("span", output.title, output.trouble && h("p.fault", format.sentence(output.trouble))),
      output.refused > 0 && h("span.fault", `${format.count(output.refused)} refused`),
      h(
        "span.note",
        output.delivered_at ? `Last sent ${format.ago(output.delivered_at)}` : "Nothing sent yet",
      ),
      output.trouble && badge("listener", "Failing"),
    );
  const none = ["Nobody is told of an alert. Start the hub with ", h("code", "--notify URL"), "."];
  return card(
    { title: "Where alerts go" },
    outputs.length ? h("ul.rows", outputs.map(item)) : h("p.text", none),
  );
}

function bands({ bands: centres }) {
  if (centres.length > MOST_BANDS)
    return `${centres.length} from ${format.hertz(centres[0], 6)} to ${format.hertz(centres.at(-1), 6)}`;
  return centres.map((hz) => h("div", format.hertz(hz, 6)));
}

function listenerTable(site, rows) {
  const noise = new Map(view("noise")?.rows.map((row) => [row.listener, row]));
  const fault = (reason) => h("p.fault", reason);
  const columns = [
    {
      title: "Listener",
      class: "prose",
      cell: (row) => [h("strong", h("bdi", row.listener)), row.faults.map(fault)],
    },
    { title: "Health", cell: (row) => health(site, row) },
    { title: "Last report", cell: (row) => ago(row.last_heard) },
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
  return table(columns, faultyFirst(site, rows), (row) => ({ key: row.listener }));
}

export function draw(site) {
  const unused =
    site.unused > 0 &&
    `${format.plural(site.unused, "observation")} not judged yet: late, or from a bad clock.`;
  const body = withView("listeners", ({ rows }) => (rows.length ? listenerTable(site, rows) : nobody()));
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
    outputCard(site),
    planCard(site) ?? (view("listeners") && card({ title: "Plan" }, hint)),
  ];
}
