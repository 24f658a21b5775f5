// One emitter, and the evidence for deciding on it.

import { acknowledge, decide, nameField, undo } from "page/actions.js";
import { comparison } from "page/charts/comparison.js";
import { activityChart, burstLanes, scoreChart } from "page/charts/history.js";
import { hasPosition, plan } from "page/charts/plan.js";
import { legend } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { weekChart } from "page/charts/week.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { tell } from "page/notices.js";
import {
  activity,
  button,
  card,
  decision,
  empty,
  facts,
  meter,
  standing,
  time,
  withView,
} from "page/parts.js";
import { goBack, link, membersLink, setQuery } from "page/route.js";
import { download, isLive, view } from "page/source.js";
import { findings, story } from "page/views/alerts.js";
import { list, remember } from "page/views/emitters.js";

const WINDOWS = 12;
const LEAST_IGNORED_HZ = 10e3;
/** Each press of "Older clips" asks for this many times as many, up to the most that the server gives. */
const [CLIPS_FACTOR, FIRST_CLIPS, MOST_CLIPS] = [4, 12, 3072];
let shown = null;

/** The emitter `step` places further on in the table, if this one is in it. */
function neighbour(step) {
  const place = list.items.findIndex((row) => row.emitter === shown?.emitter);
  return place < 0 ? undefined : list.items[place + step]?.emitter;
}

const go = (step) => neighbour(step) !== undefined && setQuery({ id: neighbour(step), clips: null });
const back = () => goBack(link("emitters"));

export const keys = {
  j: () => go(1),
  k: () => go(-1),
  Escape: back,
  ...(isLive && {
    a: () => shown && decide("approve", [shown], { byKey: true }),
    r: () => shown && decide("reject", [shown], { byKey: true }),
    n: () => document.querySelector("input.name")?.select(),
  }),
};

function ignoreLink({ carrier_hz, bandwidth_hz }) {
  const half = Math.max(bandwidth_hz, LEAST_IGNORED_HZ) / 2;
  const [low, high] = [carrier_hz - half, carrier_hz + half].map((hz) => `${(hz / 1e6).toFixed(3)}M`);
  return h("a.button.roomy", { href: link("models", { low, high }) }, "Ignore range…");
}

/** Each button keeps its place whatever is decided, so that a second tap cannot land on another. */
function decisions(row, { alerts }) {
  const open = alerts.filter((alert) => alert.state === "open" && alert.kind !== "review");
  const isApproved = row.is_decided && row.standing === "approved";
  return [
    decision("Acknowledge", open.length > 0 && (() => acknowledge(open))),
    decision(isApproved ? "Approved" : "Approve", !isApproved && (() => decide("approve", [row])), {
      class: "even",
    }),
    decision("Reject", () => decide("reject", [row]), { class: "even" }),
    decision("Undo", row.is_decided && (() => undo(row)), { title: "Withdraw the last decision on it" }),
    ignoreLink(row),
  ];
}

function heading(row, detail) {
  const step = (direction, symbol, label) =>
    button(null, () => go(direction), {
      symbol,
      "aria-label": label,
      title: label,
      disabled: neighbour(direction) === undefined,
    });
  return h(
    "section.card",
    { tabindex: -1 },
    h(
      "header",
      h(
        "div.who",
        button(null, back, { symbol: "back", class: "quiet", "aria-label": "Back" }),
        h("h2", h("bdi", row.emitter)),
        standing(row),
        isLive ? nameField(row) : h("bdi.given", row.name),
      ),
      h(
        "div.buttons.deciding",
        isLive && decisions(row, detail),
        (neighbour(1) ?? neighbour(-1)) &&
          h(
            "div.buttons.roomy",
            step(-1, "back", "Previous emitter (k)"),
            step(1, "next", "Next emitter (j)"),
          ),
      ),
    ),
    detail.alerts.toReversed().map(reason),
    facts(
      row.looks_like && ["Looks like", h("bdi", { title: "A hint, and no verdict" }, row.looks_like)],
      [
        "Presence",
        [
          format.sentence(row.presence),
          row.family && [", ", h("a.inline", { href: membersLink(row.family) }, row.family)],
        ],
      ],
      ["Carrier", format.carrier(row.carrier_hz)],
      ["Keying", format.modulation(row)],
      ["Transmissions", format.count(detail.transmissions)],
      ["First heard", time(detail.first_seen)],
      ["Now", activity(row)],
    ),
  );
}

function reason(alert) {
  return h(
    "div.reason",
    { key: alert.id, class: `${alert.kind} ${alert.state}` },
    icon(alert.kind === "notice" ? "alerts" : alert.kind),
    h("div", findings(alert), story(alert, true)),
  );
}

function whereabouts(row, { location: place, power_db, is_brief }) {
  if (!place) return null;
  const strongest = ["Strongest at ", h("strong", h("bdi", place.strongest)), "."];
  if (place.radius_m === null) {
    return card(
      { title: "Location" },
      h("p.text", strongest, " A place needs three listeners that hear it, or one on the move."),
    );
  }
  const powers = new Map(power_db);
  const hearing = (listener) => ({
    ...listener,
    tone: powers.has(listener.listener) ? null : place.absent.includes(listener.listener) ? "absent" : "deaf",
    note: powers.has(listener.listener) && format.fixed(powers.get(listener.listener), 0),
  });
  // What a vehicle heard, it did not hear from where it now is.
  const listeners = (view("listeners")?.rows ?? [])
    .filter(hasPosition)
    .map((listener) => (listener.paths.length ? listener : hearing(listener)));
  const kind = ["rogue", "review"].includes(row.standing) ? row.standing : "accent";
  const key = legend(
    [kind, "Estimate"],
    [`wash ${kind}`, is_brief ? "90% circle" : "90% region"],
    listeners.some((it) => it.tone === "deaf") && ["square deaf", "Does not hear it"],
    listeners.some((it) => it.tone === "absent") && ["square absent", "Not known to be listening"],
  );
  const note = `Within ${format.metres(place.radius_m)}, with 90% probability`;
  const position = `${place.latitude.toFixed(5)},${place.longitude.toFixed(5)}`;
  const where = h(
    "footer",
    h("span.note", "Latitude, longitude"),
    h("code", `${place.latitude.toFixed(4)}, ${place.longitude.toFixed(4)}`),
    h("a", { href: `geo:${position}?q=${position}` }, "Open in a map"),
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

function clips(detail, query) {
  const most = Math.min(Number(query.get("clips")) || FIRST_CLIPS, MOST_CLIPS);
  const asked =
    isLive && most > FIRST_CLIPS && view(`clips:${JSON.stringify({ emitter: detail.emitter, most })}`);
  const { rows, has_more } = asked || detail.clips;
  const save = ({ path }) =>
    download(`clip?${new URLSearchParams({ path, emitter: detail.emitter })}`).catch((error) =>
      tell(`Not saved: ${error.message}`, { isFailure: true }),
    );
  const item = (clip) =>
    h(
      "li",
      { key: clip.path },
      h(
        "span",
        { title: format.fullTime(clip.time) },
        `${format.day(clip.time)} ${format.timeOfDay(clip.time)} at `,
        h("bdi", clip.listener),
        !isLive && h("code.file", clip.path),
      ),
      h("span.note", format.dbfs(clip.power_db)),
      isLive && button("SigMF", () => save(clip), { symbol: "download" }),
    );
  const canAsk = isLive && has_more && most < MOST_CLIPS;
  return (
    (rows.length > 0 || canAsk) &&
    card(
      {
        title: "Clips",
        note: rows.length ? "The samples of its latest bursts" : "None of its latest bursts has one",
      },
      h("ul.rows", rows.map(item)),
      canAsk &&
        h(
          "footer",
          button("Older clips", () => setQuery({ clips: most * CLIPS_FACTOR })),
        ),
    )
  );
}

function week({ week: steps }) {
  const chart = steps && weekChart(steps, steps.values, (percent) => (percent ? "Heard" : "Not heard"));
  return chart && card({ title: "When it is active" }, h("div.chart", chart));
}

function evidence(site, row, detail, rows, query) {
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
      !row.swept && card({ title: "Score", note: "Higher is stranger" }, scores),
      card(
        {
          title: "Timeline",
          note: `Transmissions in the ${format.span(WINDOWS * site.window_s)} before each moment`,
        },
        timeline,
      ),
    ),
    h("div.stack", whereabouts(row, detail), week(detail), hearers(detail), clips(detail, query)),
  );
}

export function draw(site, query) {
  shown = null;
  remember(query.get("id"));
  return withView(`emitter:${query.get("id")}`, (detail) => {
    // The rest of the site is only the background to its features, so it is asked for last.
    view("listeners");
    const rows = view("emitters")?.rows;
    const row = detail.row ?? rows.find((other) => other.emitter === detail.emitter);
    shown = row;
    return [heading(row, detail), evidence(site, row, detail, rows ?? [], query)];
  });
}
