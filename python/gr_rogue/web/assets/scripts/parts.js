// The pieces that several views are made of.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { emitterLink, membersLink } from "page/route.js";
import { connection, failure, isLive, now, view } from "page/source.js";

export const STANDINGS = {
  rogue: "Flagged as not belonging here",
  review: "Left out of the baseline until you decide",
  new: "Came after the baseline, and is not flagged",
  known: "In the baseline, and not yet reviewed",
  learning: "Heard while the site is learning",
  approved: "Approved by the operator",
  ignored: "In an ignored range",
};

export const badge = (tone, text, title) => h("span.badge", { class: tone, title }, text);
export const standing = ({ standing: word, presence }) =>
  word === "new" && presence === "visitor"
    ? badge("known", "Visitor", "It passes, or comes and goes, and is not flagged")
    : badge(word, format.sentence(word), STANDINGS[word]);
export const time = (seconds) =>
  h("time", { title: format.fullTime(seconds) }, `${format.ago(seconds)} (${format.moment(seconds)})`);
export const ago = (seconds) => h("time", { title: format.fullTime(seconds) }, format.ago(seconds));
export const hint = ({ looks_like }) => looks_like && ["looks like ", h("bdi", looks_like)];

/** Whether something was heard of so lately that it tells of the present, or of when a report was written. */
export const isRecent = (site, time) =>
  Math.abs((isLive ? now() : site.clock) - time) < 2 * site.window_s + 60;
export const isCurrent = (site) => connection.state !== "offline" && isRecent(site, site.clock);

/** Whether an emitter is still transmitting, as far as anybody can know. */
export function activity({ is_active, last_seen }) {
  if (is_active && isLive && isCurrent(view("site")))
    return h("span.activity", h("span.on-air", "Still transmitting"), ", heard ", ago(last_seen));
  return h("span.activity", is_active ? "Still on at the last data, " : "Last heard ", time(last_seen));
}

export const empty = (symbol, title, ...text) =>
  h("div.empty", { class: symbol }, icon(symbol), h("strong", title), h("p", ...text));

export function card({ title, note, tools, class: classes }, ...body) {
  const heading = h("header", h("div", h("h2", title), note && h("p.note", note)), tools);
  return h(
    "section.card",
    { key: title, class: classes, "aria-label": title, tabindex: -1 },
    heading,
    ...body,
  );
}

/** Draw a view once it has arrived, and hold its place until then. */
export function withView(name, draw) {
  const data = view(name);
  if (failure(name)) return empty("rogue", "This cannot be shown", format.sentence(failure(name)));
  return data ? draw(data) : h("div.loading", { role: "status", "aria-label": "Loading" });
}

export function emitterName(row) {
  return h(
    "a.emitter",
    { href: emitterLink(row.emitter) },
    h("bdi", format.label(row)),
    row.name && h("small", row.emitter),
  );
}

export function familyName({ family, name }) {
  return h("a.emitter", { href: membersLink(family) }, h("bdi", name ?? family), name && h("small", family));
}

export function button(text, press, { symbol, ...properties } = {}) {
  const onclick = () => void press?.();
  return h("button.button", { type: "button", onclick, ...properties }, symbol && icon(symbol), text);
}

const SETTLING_MS = 600;
const FINGER_PX = 24;
let lastPress = { until: 0 };

/**
 * A button that decides something. With no `press` it only holds its place and the focus. The second of two
 * taps on one spot does nothing, whatever has come to lie there, until the first has had its effect.
 */
export function decision(text, press, properties) {
  async function onclick({ detail, clientX, clientY, currentTarget }) {
    // A press by key has no spot of its own.
    const { x, y } = detail ? { x: clientX, y: clientY } : currentTarget.getBoundingClientRect();
    const isEcho = Date.now() < lastPress.until && Math.hypot(x - lastPress.x, y - lastPress.y) < FINGER_PX;
    if (!press || isEcho) return;
    const own = (lastPress = { x, y, until: Infinity });
    try {
      await press();
    } finally {
      own.until = Date.now() + SETTLING_MS;
    }
  }
  return button(text, null, { ...properties, onclick, "aria-disabled": press ? null : true });
}

/** A line of the keys that a list has, each [key, purpose]. In a report only those that change nothing. */
export function shortcuts(...own) {
  const pairs = [["j k", "move"], ["Enter", "open"], ...(isLive ? [...own, ["u", "undo"]] : [])];
  const item = ([names, purpose]) =>
    h(
      "span",
      names.split(" ").map((name) => h("kbd", name)),
      purpose,
    );
  return h("p.shortcuts.roomy", pairs.map(item));
}

/** A row of choices, each [value, text, amount], of which one is `chosen`. */
export function choices(label, options, chosen, choose) {
  const option = ([value, text, amount]) => {
    const onclick = () => choose(value);
    const properties = { key: value, type: "button", "aria-pressed": value === chosen, onclick };
    return h("button", properties, text, amount !== undefined && h("span.amount", format.count(amount)));
  };
  return h("div.choices", { role: "group", "aria-label": label }, options.map(option));
}

/** A table whose columns are each {title, cell(row), class}. */
export function table(columns, rows, rowProperties) {
  const heading = (column) =>
    h("th", { scope: "col", class: column.class, "aria-sort": column.sorted }, column.title);
  const cells = (row) => columns.map((column) => h("td", { class: column.class }, column.cell(row)));
  const body = rows.map((row) => h("tr", rowProperties(row), cells(row)));
  return h("div.table", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", body)));
}

export const hidden = (text) => h("span.for-readers", text);

/** Terms and their values, leaving out any pair that is false. */
export function facts(...pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([term, value]) => h("div", { key: term }, h("dt", term), h("dd", value))),
  );
}

export const meter = (share, tone) =>
  h("span.meter", { class: tone, style: { "--share": Math.max(0, Math.min(1, share)) } });
