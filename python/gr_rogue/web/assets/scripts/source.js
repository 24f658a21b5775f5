// Where views come from: the server, or the report itself. Drawing asks for a view with `view(name)`,
// and the page is drawn again when it arrives or changes.

const embedded = JSON.parse(document.getElementById("views").textContent);

export const isLive = embedded === null;
/**
 * `state` is "connected", "offline" or "locked". `server` is the latest answer of /api/server, or in a report
 * the time at which it was written.
 */
export const connection = { state: "connected", server: embedded?.server ?? {} };

const REFRESH_MS = 3000;
const PATIENCE_MS = 8000;
// An action may have to wait for a hub that is training.
const ACTION_PATIENCE_MS = 130000;
const entries = new Map();
/** The requests whose latest attempt had no answer. A server may answer one and hang on another. */
const unanswered = new Set();
let wanted = new Set();
let skewS = 0;
let draw;

/** The server has answered, and said no. */
class Refusal extends Error {}
export class Locked extends Error {}

/** The present time, by the server's clock if there is one. */
export const now = () => Date.now() / 1000 + skewS;

async function call(path, options, patienceMs = PATIENCE_MS) {
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), patienceMs);
  const response = await fetch(path, { ...options, signal: giveUp.signal }).catch(() => null);
  const text = await response?.text().catch(() => null);
  clearTimeout(timer);
  // A proxy in front of a server that has stopped answers, but not in JSON.
  if (text == null || !response.headers.get("Content-Type")?.includes("json")) {
    unanswered.add(path);
    if (connection.state !== "locked") connection.state = "offline";
    throw Object.assign(new Error("the server does not answer"), { isUncertain: true });
  }
  unanswered.delete(path);
  if (response.status === 401) connection.state = "locked";
  else if (connection.state === "offline" && !unanswered.size) connection.state = "connected";
  if (response.ok) return text;
  const message = JSON.parse(text).error;
  throw response.status === 401 ? new Locked(message) : new Refusal(message);
}

function post(path, body, headers, patienceMs) {
  const options = {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...headers },
  };
  return call(path, options, patienceMs);
}

const addressOf = (name) => `api/view?${new URLSearchParams({ name })}`;

async function load(name) {
  const entry = entries.get(name) ?? entries.set(name, { asked: 0, answered: 0 }).get(name);
  const request = ++entry.asked;
  let text, error;
  try {
    text = await call(addressOf(name));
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

/** Load a view again if it is on show, without waiting for the next refresh. */
export const reload = (name) => isLive && wanted.has(name) && load(name);

/** Resolve to a view as it is now. */
export const ask = async (name) => JSON.parse(await call(addressOf(name)));

/** Return why a view cannot be had, if it cannot. */
export function failure(name) {
  return isLive ? entries.get(name)?.error : name in embedded ? undefined : "it is not in this report";
}

export const isLoading = () =>
  !connection.server.now || [...wanted].some((name) => !entries.get(name)?.data && !failure(name));

/** There is no end to the views of emitters and searches, so these are not kept. Spans of bursts are few. */
const isOneOfMany = (name) => name.includes(":") && !name.startsWith("bursts:");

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
    for (const name of before) if (!wanted.has(name) && isOneOfMany(name)) entries.delete(name);
  });
}

async function refresh() {
  const asked = new Set(["api/server", ...[...wanted].map(addressOf)]);
  for (const path of unanswered) if (!asked.has(path)) unanswered.delete(path);
  const server = call("api/server").then(
    (text) => {
      connection.server = JSON.parse(text);
      skewS = connection.server.now - Date.now() / 1000;
    },
    () => {},
  );
  await Promise.all([server, ...[...wanted].map(load)]);
  redraw();
}

/** Carry out an action. Resolve to the server's answer once the page shows its effect. */
export async function act(action) {
  try {
    return JSON.parse(await post("api/action", action, {}, ACTION_PATIENCE_MS));
  } finally {
    if (connection.state === "connected") await refresh();
  }
}

/** Save a file that may be gone, which a plain link would not say. */
export async function download(path) {
  const response = await fetch(path).catch(() => null);
  if (!response?.ok)
    throw new Error((await response?.json().catch(() => null))?.error ?? "the server does not answer");
  const [, name] = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), ACTION_PATIENCE_MS);
}

export async function signIn(token) {
  // No token has other characters, and a header could not carry them.
  if (/[^ -~]/.test(token)) throw new Locked();
  await post("api/session", {}, { Authorization: `Bearer ${token}` });
  connection.state = "connected";
  await refresh();
}

/** Loading afresh leaves nothing of the site in this tab. */
export async function signOut() {
  await post("api/sign-out", {});
  location.reload();
}

/** Draw with `drawPage` now, and whenever a view changes. */
export async function follow(drawPage) {
  draw = drawPage;
  if (!isLive) {
    // "8 h ago" goes on changing.
    setInterval(redraw, 10 * REFRESH_MS);
    return redraw();
  }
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
