// The baseline in a few lines: each family of residents with one decision for all of it, and the kinds of visitor.

import { decide, nameField, undo } from "page/actions.js";
import { weekChart } from "page/charts/week.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { badge, card, choices, decision, empty, shortcuts, withView } from "page/parts.js";
import { chosen, emitterLink, link, membersLink, setQuery } from "page/route.js";
import { isLive, view } from "page/source.js";
import { learningBanner } from "page/views/banners.js";

// Each with its tone, in the order of the list: what waits for a decision comes first.
const STATES = {
  Held: "review",
  "Not reviewed": "accent",
  Ordinary: "known",
  Rejected: "rogue",
  Approved: "approved",
};
const list = new WorkList("families", (row) => row.family, 30);

export const keys = {
  ...list.keys,
  ...(isLive && {
    a: list.deciding((row) => decide("approve", [row], { byKey: true })),
    r: list.deciding((row) => decide("reject", [row], { byKey: true })),
  }),
};

function stateOf(row) {
  if (row.standing !== "trusted") return format.sentence(row.standing);
  if (!row.undecided) return "Approved";
  return row.is_crowd ? "Ordinary" : "Not reviewed";
}

const rank = (row) => Object.keys(STATES).indexOf(stateOf(row));
const isWaiting = (row) => rank(row) < 2;

/** The button that was pressed stays where it was and says so. The other becomes the way back. */
function buttons(row) {
  const slot = (verb, done) => {
    const label = (word) => ({ "aria-label": `${word} ${row.family}` });
    if (!row.is_decided) return decision(verb, () => decide(verb.toLowerCase(), [row]), label(verb));
    const isTaken = (row.standing === "rejected") === (verb === "Reject");
    return isTaken ? decision(done, null) : decision("Undo", () => undo(row), label("Undo"));
  };
  return h("div.buttons.slots", slot("Reject", "Rejected"), slot("Approve", "Approved"));
}

function familyItem(row, week) {
  const [state, values] = [stateOf(row), week?.families[row.family]];
  const href = row.only_member ? emitterLink(row.only_member) : membersLink(row.family);
  const write = (percent) =>
    !percent ? "Not heard" : row.size === 1 ? "Heard" : `About ${percent}% of its members were heard`;
  return h(
    "li.alert.family",
    { ...list.rowProperties(row), class: STATES[state] },
    h("span.symbol", icon("families")),
    h(
      "div.story",
      h(
        "div.headline",
        h("a.emitter", { href }, row.family, h("small", format.plural(row.size, "emitter"))),
        badge(STATES[state], state),
        isLive ? nameField(row) : h("bdi.given", row.name),
      ),
      row.looks_like && h("p.likeness", "Looks like ", h("strong", h("bdi", row.looks_like))),
      h("p", format.sentence(row.description)),
      row.standing === "held" && h("p", h("span.context", format.sentence(row.reason))),
    ),
    h("div.weekly", values && weekChart(week, values, write)),
    isLive && buttons(row),
  );
}

function residents(site, rows) {
  const show = chosen("show", ["all", "waiting"]);
  const ranked = rows.toSorted((one, other) => rank(one) - rank(other));
  const waiting = ranked.filter(isWaiting);
  const families = list.steady(show === "all" ? ranked : waiting, show, rows);
  const tabs = [
    ["waiting", "To review", waiting.length],
    ["all", "All", rows.length],
  ];
  const absence = site.model
    ? "The active model has none. Retrain the site to find them."
    : "They are found when learning ends.";
  const week = view("activity");
  const later = rows.reduce((rest, row) => rest - row.size, site.residents);
  return card(
    {
      title: "Residents",
      note: "A family has one radio and one way of behaving. Name what you recognise; one decision covers all of it.",
      tools: rows.length > 0 && choices("Which families", tabs, show, (name) => setQuery({ show: name })),
    },
    families.length > 0 && shortcuts(["n", "name"], ["a", "approve"], ["r", "reject"]),
    h(
      "ul.alerts",
      { "data-list": list.name },
      families.slice(0, list.shown).map((row) => familyItem(row, week)),
    ),
    !families.length &&
      (rows.length
        ? empty("calm", "The baseline is reviewed", "No family waits for a decision.")
        : empty("families", "No family yet", absence)),
    list.footer(),
    site.model &&
      later > 0 &&
      h(
        "footer",
        h(
          "a.more",
          { href: link("emitters", { presence: "resident" }) },
          `And ${format.plural(later, "resident")} outside the baseline`,
          icon("next"),
        ),
      ),
  );
}

function visitors(week) {
  const item = (row) =>
    h(
      "li",
      { key: `=${row.looks_like}` },
      h(
        "div.headline",
        h(
          "a.emitter",
          { href: link("emitters", { presence: "visitor", search: row.looks_like }) },
          h("bdi", row.looks_like ?? "Other kinds"),
          h("small", format.plural(row.count, "visitor")),
        ),
        h("span.details", { title: format.fullTime(row.last_seen) }, `heard ${format.ago(row.last_seen)}`),
      ),
      weekChart(week, row.values, (count) => `${format.count(count)} came or went`, "passing"),
    );
  const span = week.is_cut ? "The latest 10,000" : "Those of the last week";
  return card(
    { title: "Visitors", note: `They pass, or come and go. ${span}, by what they look like.` },
    week.visitors.length ? h("ul.kinds", week.visitors.map(item)) : h("p.text", "No visitor has been heard."),
  );
}

export function draw(site) {
  const week = view("activity");
  return withView("families", ({ rows }) => [
    learningBanner(site),
    residents(site, rows),
    site.model && week && visitors(week),
  ]);
}
