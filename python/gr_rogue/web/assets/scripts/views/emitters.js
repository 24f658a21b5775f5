// The table of emitters, made for going through many quickly by mouse or keyboard.

import { decide, nameField } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import {
  STANDINGS,
  ago,
  button,
  choices,
  decision,
  empty,
  hidden,
  meter,
  shortcuts,
  standing,
  table,
  withView,
} from "page/parts.js";
import { chosen, emitterLink, membersLink, route, setQuery } from "page/route.js";
import { matches, readSearch } from "page/search.js";
import { isLive, redraw, view } from "page/source.js";

const RANKS = Object.keys(STANDINGS);
const SORTS = [
  "standing",
  "emitter",
  "name",
  "family",
  "score",
  "carrier_hz",
  "modulation",
  "duration_s",
  "period_s",
  "strongest",
  "last_seen",
];
/** Visitors are asked for in steps of this many, up to the most that the server gives. */
const [VISITORS_STEP, MOST_VISITORS] = [200, 5000];
const words = new Intl.Collator("en", { numeric: true });

export const list = new WorkList("emitters", (row) => row.emitter, 60);
/** It belongs to one set of filters, and ends with them, so it never holds what cannot be seen. */
let selected = { filters: null, ids: new Set() };
let visited = null;

export const remember = (id) => (visited = id);
const selection = () => list.items.filter((row) => selected.ids.has(row.emitter));

function select(rows, isSelected) {
  for (const row of rows) selected.ids[isSelected ? "add" : "delete"](row.emitter);
  redraw();
}

async function decideSelection(action, manner) {
  const rows = selection();
  if (await decide(action, rows, manner)) select(rows, false);
}

/** A key decides on the selection, or else on the row that has the focus. */
const decisionKey = (action) => (event) =>
  selection().length
    ? decideSelection(action, { byKey: true })
    : list.deciding((row) => decide(action, [row], { byKey: true }))(event);

export const keys = {
  ...list.keys,
  "/": () => document.querySelector("input[type=search]")?.focus(),
  ...(isLive && {
    a: decisionKey("approve"),
    r: decisionKey("reject"),
    x: list.onRow((row) => select([row], !selected.ids.has(row.emitter))),
    Escape: () => select(list.items, false),
  }),
};

addEventListener("hashchange", () => selected.ids.clear());

export function enter() {
  const index = list.items.findIndex((row) => row.emitter === visited);
  if (index >= 0) list.focus(index);
  visited = null;
}

function readFilters() {
  const { query } = route();
  return {
    search: query.get("search") ?? "",
    family: query.get("family"),
    presence: chosen("presence", ["all", "resident", "visitor"]),
    standing: chosen("standing", ["all", ...RANKS]),
    sort: chosen("sort", SORTS),
    isFalling: query.has("falling"),
  };
}

// Visitors that raised nothing come last. Within one standing, residents of a kind come together, so that
// the odd one shows.
function comparing({ sort, isFalling }) {
  const isPassing = (row) => row.presence === "visitor" && row.standing === "new";
  const key = (row) =>
    sort !== "standing" ? row[sort] : isPassing(row) ? RANKS.length : RANKS.indexOf(row.standing);
  return (one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    const order = typeof a === "string" ? words.compare(a, b) : a - b;
    const tie =
      isPassing(one) && isPassing(other)
        ? other.last_seen - one.last_seen
        : one.carrier_hz - other.carrier_hz;
    return (isFalling ? -order : order) || tie;
  };
}

function checkbox(label, rows) {
  const amount = rows.filter((row) => selected.ids.has(row.emitter)).length;
  const isAll = amount > 0 && amount === rows.length;
  const onchange = (event) => select(rows, event.target.checked);
  const state = { checked: isAll, indeterminate: amount > 0 && !isAll };
  return h("label", h("input", { type: "checkbox", "aria-label": label, onchange, ...state }));
}

function rowButtons(row) {
  const one = (action) =>
    decision(null, () => decide(action, [row]), {
      symbol: action,
      class: `quiet ${action}`,
      title: format.sentence(action),
      "aria-label": `${format.sentence(action)} ${row.emitter}`,
      tabindex: -1,
    });
  return h("div.buttons", one("approve"), one("reject"));
}

function columns(filters, matching, threshold) {
  function sortable(title, field, cell, classes) {
    const isSorted = filters.sort === field;
    const isFalling = isSorted ? !filters.isFalling : ["score", "last_seen"].includes(field);
    const onclick = () => setQuery({ sort: field, falling: isFalling ? "yes" : null });
    const sorted = isSorted ? (filters.isFalling ? "descending" : "ascending") : null;
    return { title: h("button.sort", { type: "button", onclick }, title), sorted, cell, class: classes };
  }
  const who = (row) =>
    h(
      "a.emitter.whole",
      { href: emitterLink(row.emitter) },
      h("bdi", row.emitter),
      h("small", row.name && h("bdi.cramped", row.name), h("bdi", { title: row.looks_like }, row.looks_like)),
    );
  const score = (row) => [
    format.score(row.score),
    row.score !== null &&
      threshold > 0 &&
      meter(row.score / (2 * threshold), ["rogue", "review"].includes(row.standing) && row.standing),
  ];
  return [
    isLive && {
      title: checkbox("Select all that match", matching),
      class: "tick",
      cell: (row) => checkbox(`Select ${row.emitter}`, [row]),
    },
    sortable("Emitter", "emitter", who, "leading"),
    sortable("Name", "name", (row) => (isLive ? nameField(row) : h("bdi", row.name)), "naming roomy"),
    sortable("Standing", "standing", standing),
    sortable(
      "Family",
      "family",
      (row) => row.family && h("a", { href: membersLink(row.family) }, row.family),
      "wide",
    ),
    sortable("Score", "score", score, "number score roomy"),
    sortable("Carrier", "carrier_hz", (row) => format.carrier(row.carrier_hz), "number"),
    sortable("Keying", "modulation", format.modulation, "widest"),
    sortable("Burst", "duration_s", (row) => format.span(row.duration_s), "number wide"),
    sortable("Period", "period_s", (row) => format.span(row.period_s), "number roomy"),
    sortable(
      "Strongest",
      "strongest",
      (row) => h("bdi", { title: row.strongest }, row.strongest),
      "terse widest",
    ),
    sortable("Last heard", "last_seen", (row) => ago(row.last_seen), "roomy"),
    isLive && { title: hidden("Decide"), class: "decide roomy", cell: rowButtons },
  ].filter(Boolean);
}

function toolbar(site, filters, found) {
  const amount = (word) => found.filter((row) => row.standing === word).length;
  // The table holds only some of the visitors, so it cannot count those that they are among.
  const standings = RANKS.filter((word) => amount(word) || word === filters.standing).map((word) => [
    word,
    format.sentence(word),
    ["new", "learning", "ignored"].includes(word) ? undefined : amount(word),
  ]);
  const presences = [
    ["all", "All"],
    ["resident", "Residents", site.residents],
    ["visitor", "Visitors", site.emitters - site.residents],
  ];
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    list.focus(0);
  };
  const field = h("input", {
    type: "search",
    value: filters.search,
    oninput: (event) => setQuery({ search: event.target.value }),
    onkeydown,
    maxlength: 100,
    placeholder: "Name, kind, 433.92M…",
    "aria-label": "Search the emitters",
  });
  return h(
    "header",
    site.model && choices("Presence", presences, filters.presence, (word) => setQuery({ presence: word })),
    choices("Standing", [["all", "Any"], ...standings], filters.standing, (word) =>
      setQuery({ standing: word }),
    ),
    filters.family &&
      button([`Family ${filters.family}`, icon("reject")], () => setQuery({ family: null }), {
        title: "Show every family",
      }),
    h("label.search.last", icon("search"), field),
  );
}

function selectionBar(amount) {
  return h(
    "div.selection",
    h("strong", `${format.count(amount)} selected`),
    decision("Approve", () => decideSelection("approve"), { symbol: "approve", class: "primary" }),
    decision("Reject", () => decideSelection("reject"), { symbol: "reject" }),
    button("Clear", () => select(list.items, false), { class: "quiet" }),
  );
}

let older = { rows: [] };

/** The visitors that are too old for the table's own view, if these filters could show them. */
function olderVisitors(site, rows, filters, search) {
  const isWanted =
    filters.presence !== "resident" && ["all", "new", "learning", "ignored"].includes(filters.standing);
  if (!isWanted || filters.family || rows.length >= site.emitters) return { rows: [] };
  const most = Math.min(MOST_VISITORS, VISITORS_STEP * Math.ceil(list.shown / VISITORS_STEP));
  if (!isLive) return { rows: [], isCut: true };
  if (!filters.search && most === VISITORS_STEP) return { rows: [], has_more: true };
  const question = { most, words: search.words.slice(0, 20), carrier_hz: search.carrier_hz };
  // The last answer stands in until this one has come.
  older = view(`visitors:${JSON.stringify(question)}`) ?? older;
  return most < MOST_VISITORS ? older : { rows: older.rows, isCut: older.has_more };
}

export function draw(site) {
  const filters = readFilters();
  const arrangement = JSON.stringify(filters);
  const filtering = JSON.stringify({ ...filters, sort: null, isFalling: null });
  if (selected.filters !== filtering) selected = { filters: filtering, ids: new Set() };
  return withView("emitters", ({ rows }) => {
    if (!rows.length)
      return h(
        "section.card",
        empty(
          "emitters",
          "No emitter yet",
          "An emitter is listed once several of its transmissions have been heard.",
        ),
      );
    const search = readSearch(filters.search);
    const more = olderVisitors(site, rows, filters, search);
    const everyone = [...new Map([...more.rows, ...rows].map((row) => [row.emitter, row])).values()];
    const found = everyone.filter(
      (row) =>
        (!filters.family || row.family === filters.family) &&
        ["all", row.presence].includes(filters.presence) &&
        (!filters.search || matches(row, search)),
    );
    const matching = found.filter((row) => ["all", row.standing].includes(filters.standing));
    const items = list.steady(matching.sort(comparing(filters)), arrangement, everyone);
    const properties = (row) => ({
      ...list.rowProperties(row),
      class: selected.ids.has(row.emitter) && "selected",
    });
    const amount = selection().length;
    return h(
      "section.card",
      toolbar(site, filters, found),
      shortcuts(["n", "name"], ["a", "approve"], ["r", "reject"], ["x", "select"], ["/", "search"]),
      h(
        "div",
        { "data-list": list.name },
        table(columns(filters, matching, site.model?.threshold), items.slice(0, list.shown), properties),
        amount > 0 && selectionBar(amount),
      ),
      !items.length && empty("search", "No emitter matches", "Try other words, or another filter."),
      list.footer(more.has_more),
      more.isCut &&
        h("footer", h("span.note", "Older visitors are not listed. The export of emitters has all.")),
    );
  });
}
