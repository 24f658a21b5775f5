// Long lists that change while they are being worked through.

import { h } from "page/dom.js";
import * as format from "page/format.js";
import { button } from "page/parts.js";
import { redraw } from "page/source.js";

// A pointer that was left resting on a list must not keep a new alert from its top.
const IN_USE_MS = 30000;
let lastInput = 0;
for (const type of ["pointermove", "pointerdown", "keydown"])
  addEventListener(type, () => (lastInput = Date.now()));

export class WorkList {
  #places = new Map();
  #arrangement;

  /** `name` is the `data-list` of the element that holds the items. */
  constructor(name, idOf, pageSize) {
    Object.assign(this, { name, idOf, pageSize, shown: pageSize });
  }

  /**
   * Return `items` in the order to show. Under the pointer or the focus they keep their places, and
   * new ones go last, or a click meant for one emitter could approve another. A new `arrangement`,
   * such as another sorting, starts afresh.
   */
  steady(items, arrangement) {
    const isInUse =
      Date.now() - lastInput < IN_USE_MS &&
      document.querySelector(`[data-list=${this.name}]:is(:hover, :focus-within)`);
    if (arrangement !== this.#arrangement) {
      this.shown = this.pageSize;
    } else if (isInUse) {
      const place = (item) => this.#places.get(this.idOf(item)) ?? this.#places.size;
      items = items.toSorted((one, other) => place(one) - place(other));
    }
    this.#arrangement = arrangement;
    this.#places = new Map(items.map((item, place) => [this.idOf(item), place]));
    return items;
  }

  /** The ids in the order last shown. */
  get order() {
    return [...this.#places.keys()];
  }

  showMore() {
    this.shown += this.pageSize;
    redraw();
  }

  footer(total) {
    const summary = `Showing ${format.count(this.shown)} of ${format.count(total)}`;
    return (
      total > this.shown &&
      h(
        "footer",
        h("span.note", summary),
        button("Show more", () => this.showMore()),
      )
    );
  }
}
