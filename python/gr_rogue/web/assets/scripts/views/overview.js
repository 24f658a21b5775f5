// What needs attention, then how the site is doing.

import { spectrum } from "page/charts/spectrum.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { card, choices, empty, meter, withView } from "page/parts.js";
import { link } from "page/route.js";
import { view } from "page/source.js";
import { alertItem, allClear, byUrgency } from "page/views/alerts.js";
import { healthList, planCard } from "page/views/listeners.js";

const SPANS = [
  ["5m", "5 min"],
  ["1h", "1 h"],
  ["24h", "24 h"],
  ["7d", "7 d"],
];
const list = new WorkList("urgent", (alert) => alert.id, 4);
let span = "1h";

function tile(title, value, note, href, tone) {
  return h("a.tile", { href, class: tone }, h("span.note", title), h("strong", value), h("span.note", note));
}

function tiles(site) {
  const { rogue, review } = site.alerts;
  const faulty = view("listeners")?.rows.filter((row) => row.faults.length).length ?? 0;
  const judged = site.model ? `judged by model ${site.model.number}` : "none judged yet";
  return h(
    "div.tiles",
    tile("Rogues", format.count(rogue), judged, link("emitters", { standing: "rogue" }), rogue && "rogue"),
    tile(
      "For review",
      format.count(review),
      review ? "awaiting your decision" : "nothing to decide",
      link("emitters", { standing: "review" }),
      review && "review",
    ),
    tile(
      "Emitters",
      format.count(site.emitters),
      `from ${format.plural(site.observations, "observation")}`,
      link("emitters", { standing: "all" }),
    ),
    tile(
      "Listeners",
      faulty ? `${site.listeners - faulty} of ${site.listeners}` : format.count(site.listeners),
      faulty ? `healthy; ${faulty} at fault` : site.listeners ? "no faults" : "none has reported",
      link("listeners"),
      faulty && "listener",
    ),
  );
}

const banner = (tone, symbol, ...content) => h("section.banner", { class: tone }, icon(symbol), ...content);

export function learningBanner(site) {
  if (site.model) return null;
  if (!site.observations && !site.listeners) {
    const command = `gr-rogue monitor rtl=0 --freq 433.92M --site ${site.name}`;
    const text = `Learning starts with the first report, and takes ${format.span(site.learn_s)}. With a dongle on this machine:`;
    return banner(
      "learning",
      "waiting",
      h("div", h("h2", "Waiting for a listener"), h("p", text), h("code", command)),
    );
  }
  const share = site.learned_s / site.learn_s;
  const percent = Math.floor(100 * share);
  const text = `${format.span(site.learned_s, 2)} of ${format.span(site.learn_s)} heard, and ${format.span(site.learn_s - site.learned_s, 2)} to go. Downtime does not count.`;
  const bar = h(
    "div",
    { role: "progressbar", "aria-label": "Learning", "aria-valuenow": percent },
    meter(share, "accent"),
  );
  return banner(
    "learning",
    "waiting",
    h("div", h("h2", `Learning what is ordinary here: ${percent}%`), h("p", text), bar),
  );
}

function baselineBanner(site) {
  if (!site.unreviewed) return null;
  const text = `Among small families, a rogue that was here while learning cannot stand out. Emitters not yet approved or rejected: ${site.unreviewed}.`;
  const start = h("a.button.primary", { href: link("families") }, "Review the baseline");
  return banner("review", "review", h("div", h("h2", "The baseline needs a look"), h("p", text)), start);
}

function urgentAlerts(site) {
  const total = view("alerts")?.unresolved.length;
  const tools =
    total > 0 &&
    h(
      "a.more",
      { href: link("alerts") },
      total > list.shown ? `All ${format.count(total)}` : "All alerts",
      icon("next"),
    );
  const body = withView("alerts", ({ unresolved }) => {
    const alerts = list.steady(byUrgency(unresolved)).slice(0, list.shown);
    return alerts.length
      ? h(
          "ul.alerts",
          { "data-list": list.name },
          alerts.map((alert) => alertItem(alert, 1)),
        )
      : allClear(site);
  });
  return card({ title: "Open alerts", tools }, body);
}

function bursts() {
  const body = withView(`bursts:${span}`, (picture) =>
    picture.marks.length
      ? spectrum(picture)
      : empty(
          "emitters",
          "No burst yet",
          "Each burst that a listener hears will be a mark here, by its time and carrier.",
        ),
  );
  return card(
    {
      title: "Bursts",
      class: "bursts",
      tools: choices("Span of time", SPANS, span, (chosen) => (span = chosen)),
    },
    body,
  );
}

export function draw(site) {
  const plan = planCard();
  const health = card(
    { title: "Listener health", tools: h("a.more", { href: link("listeners") }, "Details", icon("next")) },
    healthList(),
  );
  // With no plan to stand beside, the bursts take the whole width.
  const columns = h(
    "div.columns",
    h("div.stack", urgentAlerts(site), plan && bursts()),
    h("div.stack", plan, health),
  );
  return [learningBanner(site), baselineBanner(site), tiles(site), columns, !plan && bursts()];
}
