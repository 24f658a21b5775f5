// One emitter, and the evidence for deciding on it.

import { acknowledge, approve, nameField, reject } from "page/actions.js";
import { comparison } from "page/charts/comparison.js";
import { activityChart, burstLanes, scoreChart } from "page/charts/history.js";
import { hasPosition, plan } from "page/charts/plan.js";
import { legend } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { badge, button, card, empty, facts, meter, standing, time, withView } from "page/parts.js";
import { emitterLink, link, membersLink } from "page/route.js";
import { isLive, view } from "page/source.js";
import { findings } from "page/views/alerts.js";
import { list, remember, tableLink } from "page/views/emitters.js";

const WINDOWS = 12;
const LEAST_IGNORED_HZ = 10e3;
let shown = null;

/** The emitter `step` places further on in the table, if this one was reached from there. */
function neighbour(step) {
  const place = list.order.indexOf(shown?.emitter);
  return place < 0 ? undefined : list.order[place + step];
}

const go = (step) => neighbour(step) !== undefined && location.replace(emitterLink(neighbour(step)));

export const keys = {
  j: () => go(1),
  k: () => go(-1),
  Escape: () => (location.hash = tableLink()),
  ...(isLive && {
    a: () => shown && approve([shown]),
    r: () => shown && reject([shown]),
    n: () => document.querySelector("input.name")?.select(),
  }),
};

function ignoreLink({ carrier_hz, bandwidth_hz }) {
  const half = Math.max(bandwidth_hz, LEAST_IGNORED_HZ) / 2;
  const [low, high] = [carrier_hz - half, carrier_hz + half].map((hz) => `${(hz / 1e6).toFixed(3)}M`);
  return h("a.button.roomy", { href: link("models", { low, high }) }, "Ignore range…");
}

function heading(row, detail) {
  const open = detail.alerts.filter((alert) => alert.state === "open" && alert.kind === "rogue");
  const step = (direction, symbol, label) =>
    button(null, () => go(direction), {
      symbol,
      "aria-label": label,
      title: label,
      disabled: neighbour(direction) === undefined,
    });
  return h(
    "section.card",
    h(
      "header",
      h(
        "div.who",
        h("a.button.quiet", { href: tableLink(), "aria-label": "All emitters" }, icon("back")),
        h("h2", h("bdi", row.emitter)),
        standing(row.standing),
        isLive ? nameField(row) : h("bdi.given", row.name),
      ),
      h(
        "div.buttons",
        isLive && open.length > 0 && button("Acknowledge", () => acknowledge(open)),
        isLive &&
          row.standing !== "approved" &&
          button("Approve", () => approve([row]), { symbol: "approve" }),
        isLive && button("Reject", () => reject([row]), { symbol: "reject" }),
        isLive && ignoreLink(row),
        list.order.includes(row.emitter) &&
          h(
            "div.buttons.roomy",
            step(-1, "back", "Previous emitter (k)"),
            step(1, "next", "Next emitter (j)"),
          ),
      ),
    ),
    detail.alerts.toReversed().map(reason),
    facts(
      row.family && ["Family", h("a", { href: membersLink(row.family) }, row.family)],
      ["Carrier", format.carrier(row.carrier_hz)],
      ["Keying", format.modulation(row)],
      ["Score", format.score(row.score)],
      ["Transmissions", format.count(detail.transmissions)],
      ["First heard", time(detail.first_seen)],
      ["Last heard", time(row.last_seen)],
    ),
  );
}

function reason(alert) {
  const raised = h(
    "span.note",
    `${alert.kind === "rogue" ? "Flagged" : "Sent to review"} `,
    time(alert.time),
  );
  const state = alert.state !== "open" && badge("known", format.sentence(alert.state));
  return h(
    "div.reason",
    { key: alert.id, class: `${alert.kind} ${alert.state}` },
    icon(alert.kind),
    h("div", findings(alert), raised, state),
  );
}

function whereabouts(row, { location: place, power_db, is_brief }) {
  if (!place) return null;
  const strongest = ["Strongest at ", h("strong", h("bdi", place.strongest)), "."];
  if (place.radius_m === null) {
    return card(
      { title: "Location" },
      h("p.text", strongest, " A place needs three listeners that hear it and have positions."),
    );
  }
  const powers = new Map(power_db);
  const hearing = (listener) => ({
    ...listener,
    tone: powers.has(listener.listener) ? null : "deaf",
    note: powers.has(listener.listener) && format.fixed(powers.get(listener.listener), 0),
  });
  const listeners = (view("listeners")?.rows ?? []).filter(hasPosition).map(hearing);
  const kind = ["rogue", "review"].includes(row.standing) ? row.standing : "accent";
  const key = legend(
    [kind, "Estimate"],
    [`wash ${kind}`, is_brief ? "90% circle" : "90% region"],
    ["square deaf", "Does not hear it"],
  );
  const note = `Within ${format.metres(place.radius_m)}, with 90% probability`;
  const where = h(
    "footer",
    h("span.note", "Latitude, longitude"),
    h("code", `${place.latitude.toFixed(4)}, ${place.longitude.toFixed(4)}`),
  );
  return card(
    { title: "Location", note },
    h("div.chart", plan(listeners, [{ ...row, ...place, kind }]), key),
    where,
  );
}

function hearers({ power_db }) {
  const [weakest, loudest] = extent(power_db.map(([, db]) => db));
  const floor = Math.min(weakest - 5, loudest - 30);
  const item = ([listener, db]) =>
    h(
      "li",
      { key: listener },
      h("bdi", listener),
      meter((db - floor) / (loudest - floor), "accent"),
      h("span", format.dbfs(db)),
    );
  return (
    power_db.length > 0 &&
    card(
      { title: "Who hears it" },
      h("ul.rows.powers", power_db.toSorted((one, other) => other[1] - one[1]).map(item)),
    )
  );
}

function clips({ clips: kept }) {
  const item = (clip) =>
    h(
      "li",
      { key: clip.path },
      h(
        "span",
        `${format.timeOfDay(clip.time)} at `,
        h("bdi", clip.listener),
        !isLive && h("code.file", clip.path),
      ),
      h("span.note", format.dbfs(clip.power_db)),
      isLive &&
        h(
          "a.button",
          { href: `clip?${new URLSearchParams({ path: clip.path })}`, download: "" },
          icon("download"),
          "SigMF",
        ),
    );
  return (
    kept.length > 0 &&
    card({ title: "Clips", note: "The samples of its latest bursts" }, h("ul.rows", kept.map(item)))
  );
}

function evidence(site, row, detail, rows) {
  const nearest = detail.nearest.flatMap((id) => rows.find((other) => other.emitter === id) ?? []);
  const scores =
    scoreChart(detail.history, site.model?.threshold) ??
    empty("waiting", "Not scored yet", "It is scored whenever it is heard after learning has ended.");
  const timeline = [
    activityChart(detail.history),
    detail.bursts && [h("h3", "Its latest bursts at each listener"), burstLanes(detail.bursts)],
    detail.is_brief &&
      h(
        "footer",
        h("span.note", "A report this large has the bursts of flagged emitters only. The live page has all."),
      ),
  ];
  return h(
    "div.columns",
    h(
      "div.stack",
      card(
        { title: nearest.length ? "Against the nearest known devices" : "Features" },
        comparison(site.quantities, row, nearest, rows),
      ),
      card({ title: "Score", note: "Higher is stranger" }, scores),
      card(
        {
          title: "Timeline",
          note: `Transmissions in the ${format.span(WINDOWS * site.window_s)} before each moment`,
        },
        timeline,
      ),
    ),
    h("div.stack", whereabouts(row, detail), hearers(detail), clips(detail)),
  );
}

export function draw(site, query) {
  shown = null;
  const rows = view("emitters")?.rows;
  view("listeners");
  return withView(`emitter:${query.get("id")}`, (detail) => {
    const row = rows?.find((other) => other.emitter === detail.emitter);
    if (!row) return h("div.loading");
    shown = row;
    remember(row.emitter);
    return [heading(row, detail), evidence(site, row, detail, rows)];
  });
}
