// The baseline in a few lines: each family, why it is trusted or held, and one decision for all of it.

import { decideFamily, nameField } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { badge, button, card, empty, withView } from "page/parts.js";
import { membersLink } from "page/route.js";
import { isLive } from "page/source.js";
import { learningBanner } from "page/views/overview.js";

// In the order of the list: what waits for a decision comes first.
const TONES = { held: "review", trusted: "approved", rejected: "rogue" };
const list = new WorkList("families", (row) => row.family, 50);
const rank = (row) => Object.keys(TONES).indexOf(row.standing);

function item(row) {
  const decide = (verb) =>
    button(verb, () => decideFamily(verb.toLowerCase(), row), { "aria-label": `${verb} ${row.family}` });
  return h(
    "li.alert",
    { key: row.family, class: TONES[row.standing] },
    h("span.symbol", icon("families")),
    h(
      "div.story",
      h(
        "div.headline",
        h("a.emitter", { href: membersLink(row.family) }, row.family),
        badge(TONES[row.standing], format.sentence(row.standing)),
        h("span.details", h("a", { href: membersLink(row.family) }, format.plural(row.size, "emitter"))),
        isLive ? nameField(row) : h("bdi", row.name),
      ),
      h("p", format.sentence(row.description)),
      h("p", h("span.context", format.sentence(row.reason))),
    ),
    isLive && h("div.buttons", decide("Reject"), decide("Approve")),
  );
}

export function draw(site) {
  return withView("families", ({ rows }) => {
    const families = list.steady(rows.toSorted((one, other) => rank(one) - rank(other)));
    const absence = site.model
      ? "The active model has none. Retrain the site to find them."
      : "They are found when learning ends.";
    return [
      learningBanner(site),
      card(
        { title: "Families", note: "Each has one radio and one way of behaving. One decision covers all of it." },
        families.length
          ? h("ul.alerts", { "data-list": list.name }, families.slice(0, list.shown).map(item))
          : empty("families", "No family yet", absence),
        list.footer(families.length),
      ),
    ];
  });
}
