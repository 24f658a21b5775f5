// What the operator can do, with the question before it and the word after it.

import { h, render } from "page/dom.js";
import * as format from "page/format.js";
import { button } from "page/parts.js";
import { act, redraw } from "page/source.js";

const NOTICE_MS = 4000;
const FAILURE_MS = 12000;
let notice = null;
let expiry;

export const notices = () =>
  h("div.notices", { role: "status" }, notice && h("p", { class: notice.tone }, notice.text));

function tell(text, tone, ms) {
  notice = { text, tone };
  clearTimeout(expiry);
  expiry = setTimeout(() => {
    notice = null;
    redraw();
  }, ms);
  redraw();
}

/** Carry out an action and say how it went. Resolve to whether it was done. */
export async function perform(action, done) {
  try {
    await act(action);
  } catch (error) {
    tell(`Not done: ${error.message}`, "failed", FAILURE_MS);
    return false;
  }
  tell(done, "done", NOTICE_MS);
  return true;
}

/** Ask a question in a dialog. Resolve to whether the operator agreed. */
export function confirm(title, text, verb) {
  const dialog = document.getElementById("question");
  const answers = [
    button("Cancel", () => dialog.close()),
    button(verb, () => dialog.close("yes"), { class: "primary" }),
  ];
  render(dialog, h("h2", { id: "question-title" }, title), h("p", text), h("div.buttons", answers));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

const subject = (rows) => (rows.length === 1 ? format.label(rows[0]) : format.plural(rows.length, "emitter"));
const ids = (rows) => rows.map((row) => row.emitter);

export async function approve(rows) {
  const flagged = rows.filter((row) => row.standing === "rogue" || row.standing === "review").length;
  if (rows.length > 1 && flagged) {
    const warning = `The selection has ${format.plural(flagged, "flagged emitter")}. Approval closes their alerts, and the next model learns them as ordinary.`;
    if (!(await confirm(`Approve ${subject(rows)}?`, warning, "Approve"))) return false;
  }
  return perform({ action: "approve", emitters: ids(rows) }, `Approved ${subject(rows)}`);
}

export async function reject(rows) {
  const warning = "Each gets a rogue alert, and no later model learns it.";
  if (rows.length > 1 && !(await confirm(`Reject ${subject(rows)}?`, warning, "Reject"))) return false;
  return perform({ action: "reject", emitters: ids(rows) }, `Rejected ${subject(rows)}`);
}

// An emitter may have a family's id for its own, so the word is always said.
const asFamily = (row) => `family ${row.family}`;

/** Approve or reject all of a family at once, after asking. */
export async function decideFamily(action, row) {
  const [verb, done, warning] = {
    approve: ["Approve", "Approved", "All its members are trusted at once, and stay watched."],
    reject: ["Reject", "Rejected", "All its members are rogues, and no later model learns them."],
  }[action];
  const label = row.name ?? row.family;
  if (!(await confirm(`${verb} the family ${label}?`, warning, verb))) return false;
  return perform({ action, emitters: [asFamily(row)] }, `${done} ${label}`);
}

export function acknowledge(alerts) {
  const action = { action: "acknowledge", alerts: alerts.map((alert) => alert.id) };
  return perform(action, `Acknowledged ${format.plural(alerts.length, "alert")}`);
}

/** A field that names an emitter or a family when it is left or Enter is pressed. Escape abandons the change. */
export function nameField(row, onleave = (input) => input.blur()) {
  const id = row.emitter ?? row.family;
  const onchange = ({ target }) => {
    const done = target.value.trim() ? `Named ${id}` : `Removed the name of ${id}`;
    if (target.value !== target.defaultValue)
      perform({ action: "name", emitter: row.emitter ?? asFamily(row), name: target.value }, done);
  };
  const onkeydown = (event) => {
    if (event.key === "Escape") event.target.value = event.target.defaultValue;
    if (event.key === "Escape" || (event.key === "Enter" && !event.isComposing)) onleave(event.target);
  };
  const looks = {
    placeholder: "Add name",
    "aria-label": `Name of ${id}`,
    maxlength: 100,
    autocomplete: "off",
  };
  return h("input.name", { value: row.name ?? "", onchange, onkeydown, ...looks });
}
