// What needs attention, then how the site is doing.

import { spectrum } from "page/charts/spectrum.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { card, choices, empty, withView } from "page/parts.js";
import { chosen, link, setQuery } from "page/route.js";
import { view } from "page/source.js";
import { alertItem, allClear, byUrgency, needsAttention } from "page/views/alerts.js";
import { baselineBanner, learningBanner, newsBanner, troubleBanners } from "page/views/banners.js";
import { healthList, healthOf, planCard } from "page/views/listeners.js";

const SPANS = [
  ["5m", "5 min"],
  ["1h", "1 h"],
  ["24h", "24 h"],
  ["7d", "7 d"],
];
const list = new WorkList("urgent", (alert) => alert.id, 5);

export const keys = list.keys;

function tile(title, value, note, href, tone) {
  return h("a.tile", { href, class: tone }, h("span.note", title), h("strong", value), h("span.note", note));
}

function tiles(site) {
  const { rogue, review } = site.open;
  const acknowledged = site.alerts.rogue - rogue;
  const unwell = view("listeners")?.rows.filter((row) => healthOf(site, row) !== "Healthy").length ?? 0;
  const judged = site.model ? `judged by model ${site.model.number}` : "none judged yet";
  const rogues = link("alerts", { kind: "rogue", show: !rogue && acknowledged ? "acknowledged" : null });
  return h(
    "div.tiles",
    tile(
      "Rogues",
      format.count(rogue),
      acknowledged ? `and ${format.count(acknowledged)} acknowledged` : judged,
      rogues,
      rogue && "rogue",
    ),
    tile(
      "For review",
      format.count(review),
      review ? "awaiting your decision" : "nothing to decide",
      link("alerts", { kind: "review" }),
      review && "review",
    ),
    site.model
      ? tile(
          "Residents",
          format.count(site.residents),
          `and ${format.plural(site.emitters - site.residents, "visitor")} so far`,
          link("families"),
        )
      : tile(
          "Emitters",
          format.count(site.emitters),
          `from ${format.plural(site.observations, "observation")}`,
          link("emitters"),
        ),
    tile(
      "Listeners",
      unwell ? `${site.listeners - unwell} of ${site.listeners}` : format.count(site.listeners),
      unwell ? "known to be healthy" : site.listeners ? "no faults" : "none has reported",
      link("listeners"),
      unwell && "listener",
    ),
  );
}

function urgentAlerts(site) {
  const waiting = view("alerts")?.unresolved.filter(needsAttention).length;
  const tools = h(
    "a.more",
    { href: link("alerts") },
    waiting > list.shown ? `All ${format.count(waiting)}` : "All alerts",
    icon("next"),
  );
  const body = withView("alerts", ({ unresolved, closed }) => {
    const alerts = list.steady(byUrgency(unresolved), null, [...unresolved, ...closed]).slice(0, list.shown);
    return alerts.length
      ? h(
          "ul.alerts",
          { "data-list": list.name },
          alerts.map((alert) => alertItem(list, alert, 1)),
        )
      : allClear(site);
  });
  return card({ title: "Alerts", tools }, body);
}

function bursts() {
  const span = chosen("span", ["1h", ...SPANS.map(([name]) => name)]);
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
      tools: choices("Span of time", SPANS, span, (name) => setQuery({ span: name })),
    },
    body,
  );
}

export function draw(site) {
  const plan = planCard(site);
  const health = card(
    { title: "Listener health", tools: h("a.more", { href: link("listeners") }, "Details", icon("next")) },
    healthList(site),
  );
  // With no plan to stand beside, the bursts take the whole width. They are slow to draw, so they wait
  // until that is known.
  const columns = h(
    "div.columns",
    h("div.stack", urgentAlerts(site), baselineBanner(site), plan && bursts()),
    h("div.stack", plan, health),
  );
  const news = view("alerts") && newsBanner(site, view("alerts"));
  return [
    troubleBanners(site),
    learningBanner(site),
    news,
    tiles(site),
    columns,
    !plan && view("listeners") && bursts(),
  ];
}
