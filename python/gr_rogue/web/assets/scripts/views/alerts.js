// Incidents, the most urgent first.

import { acknowledge, approve, decideFamily, reject } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { badge, button, choices, emitterName, empty, familyName, time, withView } from "page/parts.js";
import { link } from "page/route.js";
import { isLive } from "page/source.js";

const KINDS = { rogue: "Rogue", listener: "Listener", review: "Review", notice: "Notice" };
const list = new WorkList("alerts", (alert) => alert.id, 50);
let filter = "unresolved";

const urgency = (alert) => (alert.state === "open" ? 0 : 10) + Object.keys(KINDS).indexOf(alert.kind);
export const byUrgency = (alerts) => alerts.toSorted((one, other) => urgency(one) - urgency(other));

function buttons(alert) {
  const isOpen = alert.state === "open";
  const decide = (action, onEmitters) => () =>
    alert.emitter ? onEmitters([alert]) : decideFamily(action, alert);
  return h(
    "div.buttons",
    isOpen &&
      alert.kind !== "review" &&
      button("Acknowledge", () => acknowledge([alert]), { title: "Mark it as seen. It stays unresolved." }),
    alert.kind === "review" && button("Reject", decide("reject", reject), { title: "It does not belong here." }),
    (alert.emitter || alert.family) &&
      button("Approve", decide("approve", approve), { title: "It belongs here. The alert closes." }),
  );
}

/** The sentences of an alert's reason, the weightiest first. What follows a semicolon is context. */
export function findings(alert) {
  if (!alert.emitter && !alert.family) return [h("p", alert.reason)];
  return format
    .sentence(alert.reason)
    .split(/\. (?=[A-Z])/)
    .map((text) => {
      const [finding, context] = text.split(/(?=; (?:the |F\d+:))/, 2);
      return h("p", finding, context && h("span.context", text.slice(finding.length)));
    });
}

/** An alert in a list, with at most `mostFindings` of its findings. */
export function alertItem(alert, mostFindings) {
  const subject = alert.emitter
    ? emitterName(alert)
    : alert.family
      ? familyName(alert)
      : h("a.emitter", { href: link("listeners") }, h("bdi", alert.listener ?? "This site"));
  const details = [
    alert.carrier_hz != null && format.carrier(alert.carrier_hz),
    alert.score !== null && `score ${format.score(alert.score)}`,
    time(alert.time),
  ];
  return h(
    "li.alert",
    { key: alert.id, class: `${alert.kind} ${alert.state}` },
    h("span.symbol", icon({ listener: "listeners", notice: "alerts" }[alert.kind] ?? alert.kind)),
    h(
      "div.story",
      h(
        "div.headline",
        subject,
        badge(alert.kind, KINDS[alert.kind]),
        alert.cause && badge("known", format.sentence(alert.cause)),
        alert.state !== "open" && badge("known", format.sentence(alert.state)),
        h(
          "span.details",
          details.filter(Boolean).map((detail) => h("span", detail)),
        ),
      ),
      findings(alert).slice(0, mostFindings),
    ),
    isLive && alert.state !== "closed" && buttons(alert),
  );
}

export function allClear(site) {
  return site.model
    ? empty("calm", "Nothing needs attention", "No emitter or listener has an unresolved alert.")
    : empty(
        "waiting",
        "Nothing is judged yet",
        "Emitters are judged once learning ends. A listener's faults show here at once.",
      );
}

export function draw(site) {
  return withView("alerts", ({ unresolved, closed, closed_count }) => {
    const groups = { unresolved: byUrgency(unresolved) };
    for (const kind in KINDS) groups[kind] = groups.unresolved.filter((alert) => alert.kind === kind);
    const options = Object.entries(groups).map(([name, alerts]) => [
      name,
      format.sentence(name),
      alerts.length,
    ]);
    const alerts = list.steady(groups[filter] ?? closed, filter);
    const open = alerts.filter((alert) => alert.state === "open" && alert.kind !== "review");
    const isCut = filter === "closed" && closed_count > closed.length && list.shown >= closed.length;
    return h(
      "section.card",
      h(
        "header",
        choices(
          "Which alerts",
          [...options, ["closed", "Closed", closed_count]],
          filter,
          (name) => (filter = name),
        ),
        isLive &&
          open.length > 1 &&
          button(`Acknowledge ${format.count(open.length)}`, () => acknowledge(open)),
      ),
      h(
        "ul.alerts",
        { "data-list": list.name },
        alerts.slice(0, list.shown).map((alert) => alertItem(alert)),
      ),
      !alerts.length &&
        (filter === "unresolved"
          ? allClear(site)
          : empty("calm", "None", `The site has no ${filter} alert.`)),
      list.footer(alerts.length),
      isCut && h("footer", h("span.note", "The export of alerts has the older ones.")),
    );
  });
}
