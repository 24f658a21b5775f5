// The table of emitters, made for going through a baseline quickly by mouse or keyboard.

import { approve, nameField, reject } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import {
  STANDINGS,
  button,
  choices,
  empty,
  hidden,
  meter,
  standing,
  table,
  time,
  withView,
} from "page/parts.js";
import { emitterLink, link, membersLink, route } from "page/route.js";
import { isLive, redraw } from "page/source.js";

const RANKS = Object.keys(STANDINGS);
const words = new Intl.Collator("en", { numeric: true });
const SHORTCUTS = [
  ["j k", "move"],
  ["Enter", "open"],
  ["/", "search"],
];
const LIVE_SHORTCUTS = [
  ["n", "name"],
  ["a", "approve"],
  ["r", "reject"],
  ["x", "select"],
];

export const list = new WorkList("emitters", (row) => row.emitter, 60);
const selected = new Set();
const state = { search: "", sortBy: "standing", isRising: true, filter: "all", rows: [], visited: null };

/** The table as the operator left it. */
export const tableLink = (word = state.filter) =>
  link("emitters", { standing: word, ...(state.family && { family: state.family }) });
export const remember = (id) => (state.visited = id);

const rowElements = () => [...document.querySelectorAll("[data-list=emitters] tbody tr")];
const focusedIndex = () => rowElements().findIndex((element) => element.contains(document.activeElement));
const selection = () => state.rows.filter((row) => selected.has(row.emitter));

function focusRow(index) {
  if (index >= list.shown && index < state.rows.length) {
    list.shown = index;
    list.showMore();
  }
  queueMicrotask(() => {
    const elements = rowElements();
    const element = elements[Math.max(0, Math.min(index, elements.length - 1))];
    element?.focus({ preventScroll: true });
    element?.scrollIntoView({ block: "nearest" });
  });
}

function select(rows, isSelected) {
  for (const row of rows) selected[isSelected ? "add" : "delete"](row.emitter);
  redraw();
}

/** Decide on the selection, or else on the row with the focus and move to the next. */
async function decide(action) {
  const rows = selection();
  if (rows.length) return (await action(rows)) && select(rows, false);
  const index = focusedIndex();
  if (index < 0) return;
  action([state.rows[index]]);
  focusRow(index + 1);
}

const onRow = (handle) => (event) =>
  focusedIndex() >= 0 && handle(state.rows[focusedIndex()], focusedIndex(), event);

export const keys = {
  j: () => focusRow(focusedIndex() + 1),
  k: () => focusRow(focusedIndex() - 1),
  ArrowDown: onRow((_, index) => focusRow(index + 1)),
  ArrowUp: onRow((_, index) => focusRow(index - 1)),
  Enter: onRow(
    (row, _, event) => event.target.tagName === "TR" && (location.hash = emitterLink(row.emitter)),
  ),
  "/": () => document.querySelector("input[type=search]")?.focus(),
  ...(isLive && {
    a: () => decide(approve),
    r: () => decide(reject),
    n: onRow((_, index) => rowElements()[index].querySelector("input.name").select()),
    x: onRow((row) => select([row], !selected.has(row.emitter))),
    Escape: () => select(state.rows, false),
  }),
};

export function enter() {
  const index = state.rows.findIndex((row) => row.emitter === state.visited);
  if (index >= 0) focusRow(index);
  state.visited = null;
}

function matches(row) {
  const text = [
    row.emitter,
    row.name,
    row.standing,
    row.family,
    format.carrier(row.carrier_hz),
    format.modulation(row),
    row.strongest,
  ]
    .join(" ")
    .toLowerCase();
  return state.search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

// Within one standing, devices of a kind come together, so that the odd one shows.
function compare(one, other) {
  const [a, b] = [one, other].map((row) =>
    state.sortBy === "standing" ? RANKS.indexOf(row.standing) : row[state.sortBy],
  );
  if (a === null || b === null) return (a === null) - (b === null);
  const order = typeof a === "string" ? words.compare(a, b) : a - b;
  return (state.isRising ? order : -order) || one.carrier_hz - other.carrier_hz;
}

function sortable(title, field, cell, classes) {
  const onclick = () => {
    state.isRising = state.sortBy === field ? !state.isRising : !["score", "last_seen"].includes(field);
    state.sortBy = field;
    redraw();
  };
  const sorted = state.sortBy === field && (state.isRising ? "ascending" : "descending");
  return {
    title: h("button.sort", { type: "button", onclick }, title),
    sorted: sorted || null,
    cell,
    class: classes,
  };
}

function checkbox(label, rows) {
  const chosen = rows.filter((row) => selected.has(row.emitter)).length;
  const isAll = chosen > 0 && chosen === rows.length;
  const onchange = (event) => select(rows, event.target.checked);
  return h("input", {
    type: "checkbox",
    "aria-label": label,
    checked: isAll,
    indeterminate: chosen > 0 && !isAll,
    onchange,
  });
}

function rowButtons(row) {
  const one = (verb, action, symbol) =>
    button(null, () => action([row]), {
      symbol,
      class: `quiet ${symbol}`,
      title: verb,
      "aria-label": `${verb} ${row.emitter}`,
      tabindex: -1,
    });
  return h("div.buttons", one("Approve", approve, "approve"), one("Reject", reject, "reject"));
}

function columns(threshold) {
  const score = (row) => [
    format.score(row.score),
    row.score !== null &&
      threshold > 0 &&
      meter(row.score / (2 * threshold), row.score > threshold && "rogue"),
  ];
  const name = (row) =>
    isLive ? nameField(row, (input) => input.closest("tr").focus()) : h("bdi", row.name);
  return [
    isLive && {
      title: checkbox("Select all that match", state.rows),
      class: "tick",
      cell: (row) => checkbox(`Select ${row.emitter}`, [row]),
    },
    sortable("Emitter", "emitter", (row) =>
      h("a.emitter", { href: emitterLink(row.emitter) }, h("bdi", row.emitter)),
    ),
    sortable("Name", "name", name, "naming"),
    sortable("Standing", "standing", (row) => standing(row.standing)),
    sortable(
      "Family",
      "family",
      (row) => row.family && h("a", { href: membersLink(row.family) }, row.family),
      "roomy",
    ),
    sortable("Score", "score", score, "number score roomy"),
    sortable("Carrier", "carrier_hz", (row) => format.carrier(row.carrier_hz), "number"),
    sortable("Keying", "modulation", format.modulation, "wide"),
    sortable("Rate", "symbol_rate", (row) => format.baud(row.symbol_rate), "number widest"),
    sortable("Burst", "duration_s", (row) => format.span(row.duration_s), "number roomy"),
    sortable("Period", "period_s", (row) => format.span(row.period_s), "number roomy"),
    sortable(
      "Strongest",
      "strongest",
      (row) => h("bdi", { title: row.strongest }, row.strongest),
      "terse wide",
    ),
    sortable("Last heard", "last_seen", (row) => time(row.last_seen), "wide"),
    isLive && { title: hidden("Decide"), class: "decide roomy", cell: rowButtons },
  ].filter(Boolean);
}

function toolbar(found) {
  const amount = (word) => found.filter((row) => row.standing === word).length;
  const options = RANKS.filter((word) => amount(word) || word === state.filter).map((word) => [
    word,
    format.sentence(word),
    amount(word),
  ]);
  const choose = (word) => history.replaceState(null, "", tableLink(word));
  const oninput = (event) => {
    state.search = event.target.value;
    redraw();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    focusRow(0);
  };
  const looks = {
    type: "search",
    placeholder: "Name, carrier, listener…",
    "aria-label": "Search the emitters",
  };
  return h(
    "header",
    choices("Standing", [["all", "All", found.length], ...options], state.filter, choose),
    state.family &&
      h("a.button", { href: link("emitters"), title: "Show every family" }, `Family ${state.family}`, icon("reject")),
    h("label.search", icon("search"), h("input", { value: state.search, oninput, onkeydown, ...looks })),
  );
}

function selectionBar(amount) {
  return h(
    "div.selection",
    h("strong", `${format.count(amount)} selected`),
    button("Approve", () => decide(approve), { symbol: "approve", class: "primary" }),
    button("Reject", () => decide(reject), { symbol: "reject" }),
    button("Clear", () => select(state.rows, false), { class: "quiet" }),
  );
}

function shortcuts() {
  const item = ([names, purpose]) =>
    h(
      "span",
      names.split(" ").map((name) => h("kbd", name)),
      purpose,
    );
  return h("p.shortcuts.roomy", [...SHORTCUTS, ...(isLive ? LIVE_SHORTCUTS : [])].map(item));
}

export function draw(site) {
  const asked = route().query.get("standing");
  state.filter = RANKS.includes(asked) ? asked : "all";
  state.family = route().query.get("family");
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
    const kin = state.family ? rows.filter((row) => row.family === state.family) : rows;
    const found = state.search ? kin.filter(matches) : kin;
    const chosen = found.filter((row) => state.filter === "all" || row.standing === state.filter);
    state.rows = list.steady(
      chosen.toSorted(compare),
      [state.search, state.family, state.filter, state.sortBy, state.isRising].join(),
    );
    const properties = (row) => ({
      key: row.emitter,
      tabindex: -1,
      class: selected.has(row.emitter) && "selected",
    });
    const amount = selection().length;
    return [
      h(
        "section.card",
        toolbar(found),
        shortcuts(),
        h(
          "div",
          { "data-list": list.name },
          table(columns(site.model?.threshold), state.rows.slice(0, list.shown), properties),
        ),
        !chosen.length &&
          (state.search
            ? empty("search", "No emitter matches", "Try other words, or another standing.")
            : empty("calm", "None", "No emitter has this standing.")),
        list.footer(chosen.length),
      ),
      amount > 0 && selectionBar(amount),
    ];
  });
}
