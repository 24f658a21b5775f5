// What the operator must know before reading anything else.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { catchUp, isNew, lastLookTime } from "page/memory.js";
import { button, isCurrent, meter, time } from "page/parts.js";
import { link } from "page/route.js";
import { connection, isLive, redraw } from "page/source.js";

const banner = (tone, symbol, title, text, ...tools) =>
  h("section.banner", { class: tone, key: title }, icon(symbol), h("div", h("h2", title), text), ...tools);

export function learningBanner(site) {
  if (site.model) return null;
  if (!site.observations && !site.listeners)
    return banner("learning", "waiting", "Waiting for a listener", [
      h(
        "p",
        `Learning starts with the first report, and takes ${format.span(site.learn_s)}. With a dongle on this machine:`,
      ),
      h("code", `gr-rogue monitor rtl=0 --freq 433.92M --site ${site.name}`),
    ]);
  const share = site.learned_s / site.learn_s;
  const percent = Math.floor(100 * share);
  const text = `${format.span(site.learned_s, 2)} of ${format.span(site.learn_s)} heard, and ${format.span(site.learn_s - site.learned_s, 2)} to go. Downtime does not count.`;
  return banner("learning", "waiting", `Learning what is ordinary here: ${percent}%`, [
    h("p", text),
    h(
      "div",
      { role: "progressbar", "aria-label": "Learning", "aria-valuenow": percent },
      meter(share, "accent"),
    ),
  ]);
}

export function baselineBanner(site) {
  if (!site.unreviewed) return null;
  const text = `Among small families, a rogue that was here while learning cannot stand out. Still to be looked at: ${format.plural(site.unreviewed, "emitter")}.`;
  const start = h("a.button.primary", { href: link("families", { show: "waiting" }) }, "Review the baseline");
  return banner("review", "review", "The baseline needs a look", h("p", text), start);
}

/** The reasons for which a silence could not be trusted. */
export function troubleBanners(site) {
  const failing = (output) =>
    banner(
      "listener",
      "alerts",
      `Alerts are not reaching ${output.title}`,
      h("p", `${format.sentence(output.trouble)}. It first failed `, time(output.troubled_since), "."),
    );
  const stale = [
    "The latest data is from ",
    time(site.clock),
    connection.state === "offline"
      ? ", and the server does not answer."
      : ". The hub has stopped, hears nothing, or has read an old log.",
  ];
  return [
    isLive &&
      site.clock > 0 &&
      !isCurrent(site) &&
      banner(
        "listener",
        "waiting",
        connection.state === "offline" ? "This may be out of date" : "Nothing is being watched now",
        h("p", stale),
      ),
    site.outputs.filter((output) => output.trouble).map(failing),
    site.hints_fault && banner("review", "review", "Your own signals are not used", h("p", site.hints_fault)),
  ];
}

/** The answer to the morning's first question. */
export function newsBanner(site, { unresolved, closed }) {
  const [open, gone] = [unresolved, closed].map((alerts) => alerts.filter(isNew));
  const urgent = open.filter((alert) => alert.kind !== "notice");
  const returned = urgent.filter((alert) => alert.news.what === "returned").length;
  const passed = gone.filter((alert) => alert.kind !== "notice" && alert.history.at(-1).what === "closed");
  const parts = [
    [urgent.length - returned, (amount) => format.plural(amount, "new alert"), "open"],
    [returned, (amount) => `${format.count(amount)} returned`, "open"],
    [passed.length, (amount) => `${format.count(amount)} came and went`, "closed"],
    [open.length - urgent.length, (amount) => format.plural(amount, "notice"), "notices"],
  ].filter(([amount]) => amount > 0);
  if (!parts.length) return null;
  const links = parts.map(([amount, write, show], place) => [
    place > 0 && " · ",
    h("a", { href: link("alerts", { show }) }, write(amount)),
  ]);
  const seen = () => (catchUp(site), redraw());
  const title = lastLookTime()
    ? `Since you last looked, ${format.ago(lastLookTime())}`
    : "Since you first looked";
  return banner("accent", "alerts", title, h("p.news", links), button("Clear the marks", seen));
}
