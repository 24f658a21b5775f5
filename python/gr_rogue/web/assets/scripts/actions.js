// The operator's decisions on emitters, families and alerts.

import { h, isRendering } from "page/dom.js";
import * as format from "page/format.js";
import { confirm, perform, withdraw } from "page/notices.js";
import { redraw } from "page/source.js";

// An emitter may have a family's id for its own, so the word is always said.
const spelled = (row) => row.emitter ?? `family ${row.family}`;
const subject = (rows) => (rows.length === 1 ? format.label(rows[0]) : format.plural(rows.length, "emitter"));

const VERBS = {
  approve: ["Approve", "Approved", "It is accepted as it behaves now, and stays watched."],
  reject: ["Reject", "Rejected", "It gets a rogue alert, and no later model learns it."],
};

/**
 * Approve or reject some emitters, or one family. Resolve to whether that was done. It asks first if it
 * reaches many who are in doubt, or if it comes `byKey`, since a letter may have been meant for a name.
 */
export async function decide(action, rows, { byKey = false } = {}) {
  const [verb, done, effect] = VERBS[action];
  const isMany = rows.length > 1 || (!rows[0].emitter && rows[0].size !== 1);
  const flagged = rows.filter(
    (row) => row.kind || ["rogue", "review", "held", "rejected"].includes(row.standing),
  );
  const warning = !isMany
    ? effect
    : action === "reject"
      ? "All of them are rogues, and no later model learns them."
      : rows.length > 1 && flagged.length
        ? `The selection has ${format.plural(flagged.length, "flagged emitter")}. Approval closes their alerts, and the next model learns them as ordinary.`
        : "All of them are trusted at once, and stay watched.";
  const asks = byKey || (isMany && (action === "reject" || flagged.length > 0));
  if (asks && !(await confirm(`${verb} ${subject(rows)}?`, warning, verb))) return false;
  return perform({ action, emitters: rows.map(spelled) }, `${done} ${subject(rows)}`);
}

/** Withdraw the last decision on an emitter or a family, whenever it was made. */
export const undo = (row) =>
  withdraw({ action: "undo", emitters: [spelled(row)] }, `Undid the decision on ${format.label(row)}`);

export function acknowledge(alerts) {
  const action = { action: "acknowledge", alerts: alerts.map((alert) => alert.id) };
  return perform(action, `Acknowledged ${format.plural(alerts.length, "alert")}`);
}

export const reopen = (alert) =>
  withdraw({ action: "reopen", alerts: [alert.id] }, "The alert is open again");

/** The names that have been typed and are not yet the site's, each {text, state}, by whom they are for. */
const drafts = new Map();

async function saveName(row) {
  const [key, id] = [spelled(row), row.emitter ?? row.family];
  const draft = drafts.get(key);
  if (!draft || draft.state === "saving") return;
  draft.state = "saving";
  const done = draft.text.trim() ? `Named ${id}` : `Removed the name of ${id}`;
  const isSaved =
    draft.text === (row.name ?? "") ||
    (await perform({ action: "name", emitter: key, name: draft.text }, done));
  if (!isSaved) draft.state = "unsaved";
  else if (drafts.get(key) === draft) drafts.delete(key);
  redraw();
}

/** A field that names an emitter or a family when it is left or Enter is pressed. Escape abandons the change. */
export function nameField(row) {
  const key = spelled(row);
  const draft = drafts.get(key);
  const onblur = ({ target }) => {
    const typed = drafts.get(key);
    // Half a name is not saved because its field was taken away, or because another window came up.
    if (typed?.state !== "typing" || document.activeElement === target) return;
    if (isRendering()) typed.state = "unsaved";
    else saveName(row);
  };
  const onkeydown = ({ key: pressed, isComposing, target }) => {
    if (isComposing || !["Enter", "Escape"].includes(pressed)) return;
    if (pressed === "Enter") saveName(row);
    else {
      drafts.delete(key);
      target.value = row.name ?? "";
      redraw();
    }
    target.parentNode.closest("[tabindex]").focus({ preventScroll: true });
  };
  const field = h("input.name", {
    value: draft?.text ?? row.name ?? "",
    oninput: ({ target }) => drafts.set(key, { text: target.value, state: "typing" }),
    onblur,
    onkeydown,
    placeholder: "Add name",
    "aria-label": `Name of ${row.emitter ?? row.family}`,
    "aria-invalid": draft?.state === "unsaved",
    dir: "auto",
    maxlength: 100,
    autocomplete: "off",
  });
  const retry = h("button.unsaved", { type: "button", onclick: () => saveName(row) }, "Not saved. Try again");
  return h("span.named", field, draft?.state === "unsaved" && retry);
}
