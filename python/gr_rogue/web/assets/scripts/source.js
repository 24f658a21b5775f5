// Where views come from: the server, or the report itself. Drawing asks for a view with `view(name)`,
// and the page is drawn again when it arrives or changes.

const embedded = JSON.parse(document.getElementById("views").textContent);

export const isLive = embedded === null;
/** `state` is "connected", "offline" or "locked". `server` is the latest answer of /api/server. */
export const connection = { state: "connected", server: {} };

const REFRESH_MS = 3000;
const entries = new Map();
let wanted = new Set();
let draw;

class Refusal extends Error {}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => null);
  // A proxy in front of a server that has stopped answers, but not in JSON.
  const text = await response?.text().catch(() => null);
  if (text == null || !response.headers.get("Content-Type")?.includes("json")) {
    connection.state = "offline";
    throw new Error("the server does not answer");
  }
  connection.state = response.status === 401 ? "locked" : "connected";
  if (response.ok) return text;
  const message = JSON.parse(text).error;
  throw response.status === 401 ? new Error(message) : new Refusal(message);
}

function post(path, body, headers) {
  return call(path, {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...headers },
  });
}

async function load(name) {
  const entry = entries.get(name) ?? entries.set(name, { asked: 0, answered: 0 }).get(name);
  const request = ++entry.asked;
  let text, error;
  try {
    text = await call(`api/view?${new URLSearchParams({ name })}`);
  } catch (cause) {
    if (!(cause instanceof Refusal)) return redraw();
    error = cause.message;
  }
  // An answer that was asked for before an action must not undo what the action showed.
  if (request < entry.answered) return;
  entry.answered = request;
  // A view that has not changed stays the same object, so what was drawn from it can be kept.
  if (text === entry.text && error === entry.error) return;
  Object.assign(entry, { text, error, data: text && JSON.parse(text) });
  redraw();
}

/** Return a view, or `undefined` until it has arrived. */
export function view(name) {
  if (!isLive) return embedded[name];
  wanted.add(name);
  return entries.get(name)?.data;
}

/** Return why a view cannot be had, if it cannot. */
export function failure(name) {
  return isLive ? entries.get(name)?.error : name in embedded ? undefined : "it is not in this report";
}

export const isLoading = () => [...wanted].some((name) => !entries.get(name)?.data && !failure(name));

let isDrawDue = false;

/** Draw the page once the present event has been handled. */
export function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    const before = wanted;
    wanted = new Set();
    draw();
    for (const name of wanted) if (!before.has(name)) load(name);
    for (const name of before) if (name.startsWith("emitter:") && !wanted.has(name)) entries.delete(name);
  });
}

async function refresh() {
  const server = call("api/server").then(
    (text) => (connection.server = JSON.parse(text)),
    () => {},
  );
  await Promise.all([server, ...[...wanted].map(load)]);
  redraw();
}

/** Carry out an action, and resolve once the page shows its effect. */
export async function act(action) {
  try {
    await post("api/action", action);
  } finally {
    await refresh();
  }
}

export async function signIn(token) {
  await post("api/session", {}, { Authorization: `Bearer ${token}` });
  await refresh();
}

/** Draw with `drawPage` now, and whenever a view changes. */
export async function follow(drawPage) {
  draw = drawPage;
  if (!isLive) return redraw();
  const isWatched = () => !document.hidden && connection.state !== "locked";
  document.addEventListener("visibilitychange", () => isWatched() && refresh());
  const first = refresh();
  redraw();
  await first;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (isWatched()) await refresh();
  }
}
