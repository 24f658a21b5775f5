// Long lists that change while they are being worked through.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { button } from "page/parts.js";
import { redraw } from "page/source.js";

// A pointer that was left resting on a list must not keep a new alert from its top.
const IN_USE_MS = 30000;
let use = {};
for (const type of ["pointermove", "pointerdown", "keydown"])
  addEventListener(
    type,
    ({ target }) => {
      // A question about a row, and the word that follows it, are part of the work on its list.
      const name = target.closest?.("dialog, .notices")
        ? use.name
        : target.closest?.("[data-list]")?.dataset.list;
      use = { name, time: Date.now() };
    },
    { capture: true },
  );
addEventListener("hashchange", () => (use = {}));

export class WorkList {
  /** In the order last shown. */
  items = [];
  #arrangement;

  /** `name` is the `data-list` of the element that holds the rows, each of which has `rowProperties`. */
  constructor(name, idOf, pageSize) {
    Object.assign(this, { name, idOf, pageSize, shown: pageSize });
  }

  /**
   * Return the items to show. While the list is in use no row moves or goes, and new ones come last, or a
   * tap or a key meant for one emitter could decide on another. A row that is no longer among `matching`
   * is shown as `everything` now has it. A new `arrangement`, such as another sorting, starts afresh.
   */
  steady(matching, arrangement, everything = matching) {
    const isTyping = document.querySelector(`[data-list=${this.name}] input.name:focus`);
    const isInUse = isTyping || (use.name === this.name && Date.now() - use.time < IN_USE_MS);
    if (arrangement !== this.#arrangement) this.shown = this.pageSize;
    if (arrangement === this.#arrangement && isInUse) {
      const present = new Map(everything.map((item) => [this.idOf(item), item]));
      const kept = this.items.map((item) => present.get(this.idOf(item)) ?? item);
      const ids = new Set(kept.map(this.idOf));
      this.items = [...kept, ...matching.filter((item) => !ids.has(this.idOf(item)))];
    } else {
      this.items = matching;
    }
    this.#arrangement = arrangement;
    return this.items;
  }

  rowProperties = (item) => ({ key: this.idOf(item), tabindex: -1, "data-row": "" });

  get #rows() {
    return [...document.querySelectorAll(`[data-list=${this.name}] [data-row]`)];
  }

  /** The place of the row that has the focus, or -1. */
  get focused() {
    return this.#rows.findIndex((element) => element.contains(document.activeElement));
  }

  focus(index) {
    if (index >= this.shown && index < this.items.length) {
      this.shown = index;
      this.showMore();
    }
    queueMicrotask(() => {
      const rows = this.#rows;
      const row = rows[Math.max(0, Math.min(index, rows.length - 1))];
      row?.focus({ preventScroll: true });
      row?.scrollIntoView({ block: "nearest" });
    });
  }

  /** Make a key's handler of `handle(item, index, event)`, which is called only if a row has the focus. */
  onRow = (handle) => (event) => this.focused >= 0 && handle(this.items[this.focused], this.focused, event);

  /** The same for a decision, after which the next row has the focus. */
  deciding = (decide) => this.onRow(async (item, index) => (await decide(item)) && this.focus(index + 1));

  /** The keys that every list has. */
  keys = {
    j: () => this.focus(this.focused + 1),
    k: () => this.focus(this.focused - 1),
    ArrowDown: this.onRow((_, index) => this.focus(index + 1)),
    ArrowUp: this.onRow((_, index) => this.focus(index - 1)),
    Enter: this.onRow(
      (_, __, { target }) => target.matches("[data-row]") && target.querySelector("a.emitter").click(),
    ),
    n: this.onRow((_, index) => this.#rows[index].querySelector("input.name")?.select()),
  };

  showMore() {
    this.shown += this.pageSize;
    redraw();
  }

  /** Say how much is shown, and offer more. If there `isMore` than the items, their number is not known. */
  footer(isMore = false) {
    const total = this.items.length;
    const summary = `Showing ${format.count(Math.min(this.shown, total))} of ${isMore ? "over " : ""}${format.count(total)}`;
    return (
      (total > this.shown || isMore) &&
      h(
        "footer",
        h("span.note", summary),
        button("Show more", () => this.showMore()),
      )
    );
  }
}
