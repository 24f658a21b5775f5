// The pieces that several views are made of.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { emitterLink, membersLink } from "page/route.js";
import { failure, redraw, view } from "page/source.js";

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
export const standing = (word) => badge(word, format.sentence(word), STANDINGS[word]);
export const time = (seconds) => h("time", { title: format.fullTime(seconds) }, format.moment(seconds));
export const empty = (symbol, title, ...text) =>
  h("div.empty", { class: symbol }, icon(symbol), h("strong", title), h("p", ...text));

export function card({ title, note, tools, class: classes }, ...body) {
  const heading = h("header", h("div", h("h2", title), note && h("p.note", note)), tools);
  return h("section.card", { key: title, class: classes, "aria-label": title }, heading, ...body);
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
  // The second click of a double one may land on the next alert, which has just moved up.
  const onclick = (event) => {
    if (event.detail <= 1) press?.();
  };
  return h("button.button", { type: "button", onclick, ...properties }, symbol && icon(symbol), text);
}

/** A row of choices, each [value, text, amount], of which one is `chosen`. */
export function choices(label, options, chosen, choose) {
  const option = ([value, text, amount]) => {
    const onclick = () => {
      choose(value);
      redraw();
    };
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
