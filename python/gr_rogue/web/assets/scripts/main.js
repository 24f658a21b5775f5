// The frame around every view: navigation, the site's state, and the keyboard.

import { notices } from "page/actions.js";
import { hideTip } from "page/charts/tip.js";
import { h, render } from "page/dom.js";
import * as format from "page/format.js";
import { icon } from "page/icons.js";
import { badge, button, withView } from "page/parts.js";
import { link, route } from "page/route.js";
import { connection, follow, isLive, isLoading, redraw, view } from "page/source.js";
import * as alerts from "page/views/alerts.js";
import * as emitter from "page/views/emitter.js";
import * as emitters from "page/views/emitters.js";
import * as families from "page/views/families.js";
import * as listeners from "page/views/listeners.js";
import * as models from "page/views/models.js";
import * as overview from "page/views/overview.js";
import { signInForm } from "page/views/sign-in.js";

const SECTIONS = { overview, alerts, families, emitters, listeners, models };
const VIEWS = { ...SECTIONS, emitter };
const EXPORTS = [
  "alerts.csv",
  "emitters.csv",
  "families.csv",
  "locations.geojson",
  "features.csv",
  "observations.csv",
  "statuses.csv",
];

const app = document.getElementById("app");
const currentName = () => (Object.hasOwn(VIEWS, route().name) ? route().name : "overview");

function navigation(site, section) {
  const unresolved = site ? site.alerts.rogue + site.alerts.review + site.alerts.listener : 0;
  const item = (name) =>
    h(
      "a",
      { href: link(name), "aria-current": name === section ? "page" : null },
      icon(name),
      h("span", format.sentence(name)),
      name === "alerts" &&
        unresolved > 0 &&
        h("span.amount", { class: site.alerts.rogue ? "rogue" : "review" }, format.count(unresolved)),
    );
  return h(
    "aside",
    h("div.brand", "gr-rogue"),
    h("nav", { "aria-label": "Views" }, Object.keys(SECTIONS).map(item)),
    h("p.small-print", "It only listens, and decodes no content. Times are in UTC."),
  );
}

function freshness(site) {
  if (connection.state === "offline")
    return badge("rogue", "Offline", "The server does not answer. The page keeps trying.");
  if (!site || (isLive && !connection.server.now)) return null;
  if (!site.clock) return badge("known", "No data yet");
  const title = `The latest data is from ${format.fullTime(site.clock)}`;
  const isRecent = isLive && Math.abs(connection.server.now - site.clock) < 2 * site.window_s + 60;
  return isRecent
    ? badge("approved", "Live", title)
    : badge(
        "known",
        h("span", h("span.roomy", isLive ? "Data to " : "Report to "), `${format.moment(site.clock)} UTC`),
        title,
      );
}

function exportMenu() {
  const item = (file) => h("a", { href: `export/${file}`, download: file }, file);
  return [
    button(h("span.roomy", "Export"), null, {
      symbol: "download",
      popovertarget: "exports",
      "aria-label": "Export",
    }),
    h(
      "div.menu",
      { id: "exports", popover: "auto", onclick: (event) => event.currentTarget.hidePopover() },
      EXPORTS.map(item),
    ),
  ];
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  if (isLive) localStorage.theme = root.dataset.theme;
}

function draw() {
  if (connection.state === "locked") return render(app, signInForm());
  const name = currentName();
  const section = name === "emitter" ? "emitters" : name;
  const site = view("site");
  const content = withView("site", () => VIEWS[name].draw(site, route().query));
  const theme = button(null, switchTheme, { symbol: "theme", "aria-label": "Switch between light and dark" });
  const top = h(
    "header.top",
    h("div.where", site && h("span.site", site.name), h("h1", { tabindex: -1 }, format.sentence(section))),
    h("div.buttons", freshness(site), isLive && exportMenu(), theme),
  );
  const main = h(
    "main",
    { "aria-busy": isLoading() },
    top,
    h("div.view", { key: name + route().query.get("id") }, content),
  );
  render(app, navigation(site, section), main, notices());
  const rogues = site?.alerts.rogue ? `(${site.alerts.rogue}) ` : "";
  if (isLive && site) document.title = `${rogues}${format.sentence(section)} · ${site.name} · gr-rogue`;
}

addEventListener("hashchange", () => {
  hideTip();
  redraw();
  queueMicrotask(() => {
    scrollTo(0, 0);
    app.querySelector("h1")?.focus({ preventScroll: true });
    VIEWS[currentName()].enter?.(route().query);
  });
});

addEventListener("keydown", (event) => {
  const isElsewhere = event.target.closest("input:not([type=checkbox]), dialog");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down may move through the emitters, but must not decide on one after another.
  if (event.repeat && "ar".includes(event.key)) return;
  const handle = VIEWS[currentName()].keys?.[event.key];
  if (handle && handle(event) !== false) event.preventDefault();
});

if (isLive && localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
follow(draw);
