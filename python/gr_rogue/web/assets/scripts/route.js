// The operator's place and filters live in the address after "#", so that they survive a reload, Back works,
// and a view can be linked to.

import { redraw } from "page/source.js";

export function route() {
  const [, name = "overview", query] = location.hash.match(/^#\/(\w+)\??(.*)/s) ?? [];
  return { name, query: new URLSearchParams(query) };
}

export function link(name, query) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== "");
  return `#/${name}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export const membersLink = (family) => link("emitters", { family });
export const emitterLink = (id) => link("emitter", { id });

/** Change some of the present view's filters. That is no step in the history. */
export function setQuery(changes) {
  const { name, query } = route();
  history.replaceState(history.state, "", link(name, { ...Object.fromEntries(query), ...changes }));
  redraw();
}

/** Return a filter's value if it is one of `allowed`, and otherwise the first of those. */
export function chosen(filter, allowed) {
  const value = route().query.get(filter);
  return allowed.includes(value) ? value : allowed[0];
}

/** Go to where the operator came from, or to `otherwise` if that was outside this page. */
export function goBack(otherwise) {
  if (history.state?.isInside) history.back();
  else location.hash = otherwise;
}

/** Call `arrive(isReturning)` at each change of view. */
export function onArrival(arrive) {
  if (!history.state) history.replaceState({ isInside: false }, "");
  addEventListener("hashchange", () => {
    const isReturning = history.state !== null;
    if (!isReturning) history.replaceState({ isInside: true }, "");
    arrive(isReturning);
  });
}
