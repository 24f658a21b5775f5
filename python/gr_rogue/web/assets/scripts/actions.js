// The operator's decisions on emitters, families and alerts.

import { h, isRendering } from "page/dom.js";
import * as format from "page/format.js";
import { confirm, perform, withdraw } from "page/notices.js";
import { redraw } from "page/source.js";

// An emitter may have a family's id for its own, so the word is always said.
const spelled = (row) => row.emitter ?? `family ${row.family}`;
// Decoders' ids are numbers, and "Approved 3" would read as a count.
const subject = (rows) =>
  rows.length === 1
    ? format.label(rows[0]).replace(/^\d+$/, "emitter $&")
    : format.plural(rows.length, "emitter");

const TYPING_MS = 1500;
let [lastLetter, typingUntil] = [null, 0];

// A letter that nothing has taken is part of a name typed with no field to take it, and so are those that
// follow. As keys, "gateway" would approve and "driveway" reject. Those that only move stay in use.
function holdBackText(event) {
  const { key, target, timeStamp } = event;
  if (lastLetter && !lastLetter.defaultPrevented) typingUntil = lastLetter.timeStamp + TYPING_MS;
  lastLetter = null;
  if (!key || ["Enter", "Escape"].includes(key) || target.closest("input:not([type=checkbox])"))
    typingUntil = 0;
  else if (key.length === 1 && !event.ctrlKey && !event.metaKey) {
    const isText = timeStamp < typingUntil;
    if (isText || key !== " ") lastLetter = event;
    if (isText && !"jk".includes(key)) event.stopPropagation();
  }
}
addEventListener("keydown", holdBackText, { capture: true });
addEventListener("pointerdown", () => ([lastLetter, typingUntil] = [null, 0]));

const VERBS = {
  approve: ["Approve", "Approved", "What is approved is accepted as it behaves now, and stays watched."],
  reject: ["Reject", "Rejected", "What is rejected gets a rogue alert, and no later model learns it."],
};

const isFlagged = (row) => row.kind || ["rogue", "review", "held", "rejected"].includes(row.standing);

/** What must be said before a decision that reaches further than it may seem to. */
function warningOf(action, rows) {
  const [{ emitter, size, fitting }] = rows;
  const flagged = rows.filter(isFlagged).length;
  const isMany = rows.length > 1 || (!emitter && size !== 1);
  if (action === "reject") return isMany && "All of them are rogues, and no later model learns them.";
  if (rows.length > 1)
    return (
      flagged > 0 &&
      `The selection has ${format.plural(flagged, "flagged emitter")}. Approval closes their alerts, and the next model learns them as ordinary.`
    );
  if (fitting) return `This also approves ${format.plural(fitting, "rogue")}, flagged later for fitting it.`;
  return (
    isMany &&
    flagged > 0 &&
    "All its members are trusted at once, and so is any rogue that fits it. They stay watched."
  );
}

/**
 * Approve or reject some emitters, or one family. Resolve to whether that was done. It asks first if there is
 * a warning, or if it comes `byKey`, since a letter may have been meant for a name.
 */
export async function decide(action, rows, { byKey = false } = {}) {
  const [[verb, done, effect], warning] = [VERBS[action], warningOf(action, rows)];
  if ((warning || byKey) && !(await confirm(`${verb} ${subject(rows)}?`, warning || effect, verb)))
    return false;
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
