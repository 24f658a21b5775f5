// The word after an action, the question before one, and the way back from it.

import { h, render } from "page/dom.js";
import { button, decision } from "page/parts.js";
import { act, connection, redraw } from "page/source.js";

const NOTICE_MS = 10000;
const SLOW_MS = 2000;
let notice = null;
let expiry;
/** This page's decisions that can be undone, the latest last. Each is {action, text}. */
const undoable = [];

// A word must not come up under the finger, or over the buttons beside it.
let isPressedLow = false;
addEventListener("pointerdown", ({ clientY, target }) => {
  if (!target.closest(".notices, dialog")) isPressedLow = clientY > innerHeight / 2;
});

/** Show a word for a while. One of failure stays until it is dismissed. */
export function tell(text, { isFailure = false, undo = null } = {}) {
  if (undo) undoable.push({ action: undo, text });
  notice = { text, isFailure, canUndo: Boolean(undo), isHigh: isPressedLow };
  clearTimeout(expiry);
  if (!isFailure) expiry = setTimeout(dismiss, NOTICE_MS);
  redraw();
}

function dismiss() {
  notice = null;
  redraw();
}

let underWay = 0;

/** Whether an action has yet to say how it went, which will replace any word that is shown. */
export const isPerforming = () => underWay > 0;

/** Carry out an action and say how it went. Resolve to whether it was done. */
export async function perform(action, done, { canUndo = true } = {}) {
  const slow = setTimeout(() => tell("Waiting for the site, whose hub may be training…"), SLOW_MS);
  underWay++;
  try {
    const { undo } = await act(action);
    tell(done, { undo: canUndo ? undo : null });
    return true;
  } catch (error) {
    tell(`${error.isUncertain ? "Perhaps not done" : "Not done"}: ${error.message}`, { isFailure: true });
    return false;
  } finally {
    underWay--;
    clearTimeout(slow);
  }
}

/** Withdraw a decision that was not necessarily this page's last. The way back to before it goes with it. */
export async function withdraw(action, done) {
  const subjects = (it) => it.emitters ?? it.alerts;
  if (!(await perform(action, done))) return;
  const isSame = (entry) =>
    entry.action.action === action.action && subjects(entry.action).includes(subjects(action)[0]);
  const place = undoable.findLastIndex(isSame);
  if (place < 0) return;
  const others = subjects(undoable[place].action);
  others.splice(others.indexOf(subjects(action)[0]), 1);
  if (!others.length) undoable.splice(place, 1);
}

export async function undoLast({ byKey = false } = {}) {
  if (!undoable.length || (byKey && !(await confirm("Undo this?", undoable.at(-1).text, "Undo")))) return;
  const last = undoable.pop();
  const isDone = await perform(last.action, `Undone: ${last.text}`, { canUndo: false });
  if (!isDone && connection.state !== "connected") undoable.push(last);
}

export const undoButton = () =>
  undoable.length > 0 &&
  decision(h("span.roomy", "Undo"), undoLast, {
    symbol: "undo",
    title: `Undo: ${undoable.at(-1).text} (u)`,
    "aria-label": `Undo: ${undoable.at(-1).text}`,
  });

export const notices = () =>
  h(
    "div.notices",
    { class: notice?.isHigh && "high" },
    h(
      "div",
      { class: notice && (notice.isFailure ? "word failed" : "word") },
      h("p", { role: "status" }, notice?.text),
      notice?.canUndo && decision("Undo", undoLast),
      notice && button(null, dismiss, { symbol: "reject", "aria-label": "Dismiss" }),
    ),
  );

/** Ask a question in a dialog. Resolve to whether the operator agreed, by its button or with "y". */
export function confirm(title, text, verb) {
  const dialog = document.getElementById("question");
  const agree = () => dialog.close("yes");
  // Cancel comes first and so has the focus: text that is typed by mistake ends in a space or in Enter.
  const answers = [
    button("Cancel", () => dialog.close()),
    button([verb, h("kbd.roomy", { "aria-hidden": true }, "y")], agree, { class: "primary" }),
  ];
  render(dialog, h("h2", { id: "question-title" }, title), h("p", text), h("div.buttons", answers));
  dialog.returnValue = "";
  dialog.onkeydown = (event) => {
    if (event.key !== "y") return;
    event.preventDefault();
    agree();
  };
  dialog.showModal();
  dialog.querySelector("button").focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
