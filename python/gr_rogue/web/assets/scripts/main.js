// Draws the view that the address names, and gives it the keyboard.

import { hideTip } from "page/charts/tip.js";
import { h, render } from "page/dom.js";
import * as format from "page/format.js";
import { navigation, topBar } from "page/frame.js";
import { look } from "page/memory.js";
import { isPerforming, notices, tell, undoLast } from "page/notices.js";
import { withView } from "page/parts.js";
import { onArrival, route } from "page/route.js";
import { connection, follow, isLive, isLoading, redraw, view } from "page/source.js";
import * as alerts from "page/views/alerts.js";
import * as emitter from "page/views/emitter.js";
import * as emitters from "page/views/emitters.js";
import * as families from "page/views/families.js";
import * as hunt from "page/views/hunt.js";
import * as listeners from "page/views/listeners.js";
import * as models from "page/views/models.js";
import * as overview from "page/views/overview.js";
import { signInForm } from "page/views/sign-in.js";
import * as spectrum from "page/views/spectrum.js";

const SECTIONS = { overview, alerts, families, emitters, spectrum, hunt, listeners, models };
/** These are listed only at a site that has them. */
const OPTIONAL = { spectrum: "has_sweeps", hunt: "has_hunt" };
const VIEWS = { ...SECTIONS, emitter };

const app = document.getElementById("app");
const currentName = () => (Object.hasOwn(VIEWS, route().name) ? route().name : "overview");
/** When the latest retraining that has been told of ended; undefined until the server has answered. */
let toldRetrained;

function tellOfRetraining({ now, retrained }) {
  if (!now || isPerforming()) return;
  if (toldRetrained !== undefined && retrained && retrained.time !== toldRetrained) {
    if (retrained.error) tell(`Retraining failed: ${retrained.error}`, { isFailure: true });
    else tell(`Retraining is done: model ${retrained.model} is active`, { undo: retrained.undo });
  }
  toldRetrained = retrained?.time ?? null;
}

/** If drawing takes away what has the focus, that goes to the nearest thing around it. */
function keepingFocus(draw) {
  const around = [];
  for (let node = document.activeElement; app.contains(node); node = node.parentNode) around.push(node);
  draw();
  if (!around.length || document.activeElement !== document.body) return;
  around.find((node) => node.isConnected && node.matches("[tabindex]"))?.focus({ preventScroll: true });
}

function draw() {
  if (connection.state === "locked") return render(app, signInForm());
  tellOfRetraining(connection.server);
  const [name, { query }, site] = [currentName(), route(), view("site")];
  const section = name === "emitter" ? "emitters" : name;
  if (site && ["overview", "alerts"].includes(name) && view("alerts"))
    look(site, view("alerts").last_announcement);
  const content = withView("site", () => VIEWS[name].draw(site, query));
  const main = h(
    "main",
    { "aria-busy": isLoading(), tabindex: -1 },
    topBar(site, section, name === "emitter" && query.get("id")),
    h("div.view", { key: name + query.get("id") }, content),
  );
  const listed = Object.keys(SECTIONS).filter((it) => !OPTIONAL[it] || site?.[OPTIONAL[it]]);
  keepingFocus(() => render(app, navigation(site, listed, section), main, notices()));
  const rogues = site?.open.rogue ? `(${site.open.rogue}) ` : "";
  if (isLive && site) document.title = `${rogues}${format.sentence(section)} · ${site.name} · gr-rogue`;
}

/** How far down each address was when it was left. */
const depths = new Map();
history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL }) => depths.set(oldURL, scrollY));

onArrival((isReturning) => {
  hideTip();
  redraw();
  queueMicrotask(() => {
    scrollTo(0, (isReturning && depths.get(location.href)) || 0);
    app.querySelector("h1")?.focus({ preventScroll: true });
    if (isReturning) VIEWS[currentName()].enter?.();
  });
});

addEventListener("keydown", (event) => {
  const isElsewhere = event.target.closest("input:not([type=checkbox]), dialog");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey || connection.state === "locked") return;
  // A key that is held down may move through the emitters, but must not decide on one after another.
  if (event.repeat && "aru".includes(event.key)) return;
  const handle = event.key === "u" ? () => undoLast({ byKey: true }) : VIEWS[currentName()].keys?.[event.key];
  if (handle && handle(event) !== false) event.preventDefault();
});

follow(draw);
