// Incidents, the most urgent first.

import { acknowledge, decide, reopen, undo } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { WorkList } from "page/lists.js";
import { isNew } from "page/memory.js";
import {
  activity,
  badge,
  choices,
  decision,
  emitterName,
  empty,
  familyName,
  hint,
  time,
  withView,
} from "page/parts.js";
import { chosen, link, setQuery } from "page/route.js";
import { isLive } from "page/source.js";

const KINDS = { rogue: "Rogue", listener: "Listener", review: "Review", notice: "Notice" };
const CAUSES = { strange: "unlike any family", new: "a newcomer", missing: "gone quiet" };
const EVENTS = {
  opened: "Opened",
  returned: "Returned",
  flapped: "Returned",
  worsened: "Became a rogue",
  closed: "Closed",
};
const DECISIONS = {
  undone: "Decision undone",
  ignored: "Its range ignored",
  watched: "Its range watched again",
};
const list = new WorkList("alerts", (alert) => alert.id, 50);

export const keys = list.keys;
export const needsAttention = (alert) => alert.state === "open" && alert.kind !== "notice";

/** What needs attention; then the graver kind, what is news, what is still on the air, and the latest. */
export function byUrgency(alerts) {
  const ranks = (alert) => [
    !needsAttention(alert),
    Object.keys(KINDS).indexOf(alert.kind),
    !isNew(alert),
    alert.is_active === false,
    -Math.max(alert.news?.time ?? alert.time, alert.is_active ? 0 : (alert.last_seen ?? 0)),
  ];
  return alerts
    .map((alert) => [ranks(alert), alert])
    .sort(([one], [other]) => one.map((rank, place) => rank - other[place]).find(Boolean) ?? 0)
    .map(([, alert]) => alert);
}

/** Each button keeps its place whatever is decided, so that a second tap cannot land on another. */
function buttons(alert) {
  const canApprove = (alert.emitter || alert.family) && alert.cause !== "missing";
  if (alert.state === "closed")
    return (
      alert.is_approved &&
      h(
        "div.buttons.slots",
        decision("Undo", () => undo(alert)),
        decision("Approved", null),
      )
    );
  const first =
    alert.state === "acknowledged"
      ? decision("Acknowledged", null)
      : alert.kind === "review"
        ? decision("Reject", () => decide("reject", [alert]), { title: "It does not belong here." })
        : decision("Acknowledge", () => acknowledge([alert]), {
            title: "Mark it as seen. It stays unresolved.",
          });
  const approve = () => decide("approve", [alert]);
  return h(
    "div.buttons.slots",
    first,
    canApprove && decision("Approve", approve, { title: "It belongs here. The alert closes." }),
  );
}

/** The sentences of an alert's reason, the weightiest first. What follows a semicolon is context. */
export function findings(alert) {
  if (!alert.emitter && !alert.family) return [h("p", alert.reason)];
  return format
    .sentence(alert.reason)
    .split(/\. (?=[A-Z])/)
    .map((text) => {
      const [finding, context] = text.split(/(?=; (?:the |while |F\d+:))/, 2);
      return h("p", finding, context && h("span.context", text.slice(finding.length)));
    });
}

function eventLine({ what, why, time: moment }, alert) {
  const words = what === "decided" ? (DECISIONS[why] ?? format.sentence(why)) : EVENTS[what];
  const cause = what === "closed" && (why ?? (alert.kind === "listener" && "the fault ended"));
  return [words, " ", time(moment), cause && `: ${cause}`];
}

/** The latest turn in an alert's life, which unfolds into all of them. */
export function story(alert, isUnfolded = false) {
  const line = (event) => eventLine(event, alert);
  const { history } = alert;
  const headline = alert.state === "closed" ? history.at(-1) : (alert.news ?? history[0]);
  if (history.length === 1) return h("div.history", line(headline));
  const canReopen = isLive && alert.state === "acknowledged";
  return h(
    "details.history",
    { open: isUnfolded ? "" : null },
    h("summary", isUnfolded ? "History" : line(headline)),
    h(
      "ol",
      history.map((event) => h("li", line(event))),
    ),
    canReopen && decision("Undo the acknowledgement", () => reopen(alert), { symbol: "undo" }),
  );
}

/** An alert in `list`, with at most `mostFindings` of its findings. */
export function alertItem(list, alert, mostFindings) {
  const subject = alert.emitter
    ? emitterName(alert)
    : alert.family
      ? familyName(alert)
      : h("a.emitter", { href: link("listeners") }, h("bdi", alert.listener ?? "This site"));
  const details = [alert.carrier_hz != null && format.carrier(alert.carrier_hz), hint(alert)];
  return h(
    "li.alert",
    {
      ...list.rowProperties(alert),
      class: [alert.kind, alert.state, isNew(alert) && alert.history.at(-1).what !== "decided" && "unseen"],
    },
    h("span.symbol", icon({ listener: "listeners", notice: "alerts" }[alert.kind] ?? alert.kind)),
    h(
      "div.story",
      h(
        "div.headline",
        subject,
        badge(alert.kind, [KINDS[alert.kind], alert.cause && `: ${CAUSES[alert.cause] ?? alert.cause}`]),
        !isLive && alert.state !== "open" && badge("known", format.sentence(alert.state)),
        isNew(alert) && h("span.fresh", alert.news.what === "returned" ? "Back" : "New"),
        h(
          "span.details",
          details.filter(Boolean).map((detail) => h("span", detail)),
        ),
      ),
      findings(alert).slice(0, mostFindings),
      h("div.when", alert.last_seen != null && activity(alert), story(alert)),
    ),
    isLive && buttons(alert),
  );
}

export function allClear(site) {
  return site.model
    ? empty("calm", "Nothing needs attention", "No emitter or listener has an open alert.")
    : empty(
        "waiting",
        "Nothing is judged yet",
        "Emitters are judged once learning ends. A listener's faults show here at once.",
      );
}

export function draw(site) {
  return withView("alerts", ({ unresolved, closed, closed_count }) => {
    const ranked = byUrgency(unresolved);
    const groups = {
      open: ranked.filter(needsAttention),
      notices: ranked.filter((alert) => alert.state === "open" && alert.kind === "notice"),
      acknowledged: ranked.filter((alert) => alert.state === "acknowledged"),
      closed,
    };
    const [show, kind] = [
      chosen("show", Object.keys(groups)),
      chosen("kind", ["all", ...Object.keys(KINDS)]),
    ];
    const ofKind = (name) => groups[show].filter((alert) => name === "all" || alert.kind === name);
    const tabs = Object.keys(groups).map((name) => [
      name,
      format.sentence(name),
      name === "closed" ? closed_count : groups[name].length,
    ]);
    const kinds = [
      ["all", "All"],
      ...Object.entries(KINDS).filter(([name]) => name === kind || ofKind(name).length),
    ];
    const alerts = list.steady(ofKind(kind), `${show} ${kind}`, [...unresolved, ...closed]);
    const open = alerts.filter((alert) => alert.state === "open" && alert.kind !== "review");
    const isCut = show === "closed" && closed_count > closed.length && list.shown >= alerts.length;
    const isClear = show === "open" && kind === "all";
    return h(
      "section.card",
      h(
        "header",
        choices("Which alerts", tabs, show, (name) => setQuery({ show: name, kind: null })),
        (kinds.length > 2 || kind !== "all") &&
          choices("Kind", kinds, kind, (name) => setQuery({ kind: name })),
        isLive &&
          alerts.length > 1 &&
          ["open", "notices"].includes(show) &&
          decision(
            `Acknowledge ${open.length ? format.count(open.length) : "all"}`,
            open.length ? () => acknowledge(open) : null,
            { class: "last" },
          ),
      ),
      h(
        "ul.alerts",
        { "data-list": list.name },
        alerts.slice(0, list.shown).map((alert) => alertItem(list, alert)),
      ),
      !alerts.length && (isClear ? allClear(site) : empty("calm", "None", "The site has no such alert.")),
      list.footer(),
      isCut && h("footer", h("span.note", "The export of alerts has the older ones.")),
    );
  });
}
