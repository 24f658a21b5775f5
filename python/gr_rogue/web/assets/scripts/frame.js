// What surrounds every view: navigation, the state of the connection, exports and the theme.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { keep, recall } from "page/memory.js";
import { tell, undoButton } from "page/notices.js";
import { badge, button, isCurrent } from "page/parts.js";
import { link } from "page/route.js";
import { connection, isLive, signOut } from "page/source.js";

const SITE_EXPORTS = [
  "alerts.csv",
  "emitters.csv",
  "families.csv",
  "locations.geojson",
  "features.csv",
  "observations.csv",
  "statuses.csv",
];
const EMITTER_EXPORTS = ["observations.csv", "features.csv", "alerts.csv", "emitters.csv"];

export function navigation(site, sections, section) {
  const waiting = site ? site.open.rogue + site.open.review + site.open.listener : 0;
  const item = (name) =>
    h(
      "a",
      { href: link(name), "aria-current": name === section ? "page" : null },
      icon(name),
      h("span", format.sentence(name)),
      name === "alerts" &&
        waiting > 0 &&
        h("span.amount", { class: site.open.rogue ? "rogue" : "review" }, format.count(waiting)),
    );
  return h(
    "aside",
    h("div.brand", "gr-rogue"),
    h("nav", { "aria-label": "Views" }, sections.map(item)),
    h("p.small-print", "It only listens, and decodes no content."),
  );
}

function freshness(site) {
  if (connection.state === "offline")
    return badge(
      "rogue",
      "Offline",
      "The server does not answer, so this may be out of date. The page keeps trying.",
    );
  if (!site || !connection.server.now) return null;
  if (!site.clock) return badge("known", "No data yet");
  const title = `The latest data is from ${format.fullTime(site.clock)}`;
  if (isLive && isCurrent(site)) return badge("approved", "Live", title);
  return badge("known", `${isLive ? "Data" : "Report"} to ${format.moment(site.clock)}`, title);
}

/** The site's tables, or only those of the `emitter` that is on show. */
function exportMenu(emitter) {
  const query = emitter ? `?${new URLSearchParams({ emitter })}` : "";
  const item = (file) => h("a", { href: `export/${file}${query}`, download: "" }, file);
  return [
    button(h("span.roomy", "Export"), null, {
      symbol: "download",
      popovertarget: "exports",
      "aria-label": "Export",
    }),
    h(
      "div.menu",
      { id: "exports", popover: "auto", onclick: (event) => event.currentTarget.hidePopover() },
      h("p.note", emitter ? ["Only ", h("bdi", emitter)] : "The whole site"),
      (emitter ? EMITTER_EXPORTS : SITE_EXPORTS).map(item),
    ),
  ];
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  keep("theme", root.dataset.theme);
}

export function topBar(site, section, emitter) {
  const leave = () =>
    signOut().catch((error) => tell(`Still signed in: ${error.message}`, { isFailure: true }));
  return h(
    "header.top",
    h("span.site", site && [h("bdi", site.name), " · "], `times in ${format.zone()}`),
    h("h1", { tabindex: -1 }, format.sentence(section)),
    h("div.freshness", freshness(site)),
    h(
      "div.buttons",
      undoButton(),
      isLive && exportMenu(emitter),
      button(null, switchTheme, { symbol: "theme", "aria-label": "Switch between light and dark" }),
      connection.server.has_token &&
        button(null, leave, { symbol: "leave", "aria-label": "Sign out", title: "Sign out" }),
    ),
  );
}

if (recall("theme")) document.documentElement.dataset.theme = recall("theme");
