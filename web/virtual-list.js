// A scrolling list of any length that keeps only the rows near the window in the document.

import { element, set } from "./dom.js";

/**
 * @typedef {object} Row
 * @property {string} key Holds the scroll position when a row is replaced by another with the same key.
 * @property {number} height A guess, until the row has been drawn.
 * @property {() => HTMLElement} draw
 */

/** Pixels drawn above and below the window. */
const MARGIN = 600;

export class VirtualList {
  /** @type {Row[]} */
  rows = [];
  /** A row that stays in the document wherever the window is. @type {Row | undefined} */
  pinned;
  /** @type {Map<Row, HTMLElement>} */
  drawn = new Map();
  /** Where each row starts, and then where the last one ends. */
  #tops = new Float64Array(1);
  #content = set(element("div", "rows"), { role: "presentation" });
  #viewport;
  #onDrawn;

  /** @param {HTMLElement} viewport @param {() => void} onDrawn */
  constructor(viewport, onDrawn) {
    this.#viewport = viewport;
    this.#onDrawn = onDrawn;
    viewport.append(this.#content);
    viewport.addEventListener("scroll", () => this.#draw(), { passive: true });
    new ResizeObserver(() => this.#draw()).observe(viewport);
  }

  /** The index of the first row in the window. */
  get first() {
    return this.#indexAt(this.#viewport.scrollTop);
  }

  /** What is in the window stays there, except that a list at its very top stays at the top. @param {Row[]} rows */
  update(rows) {
    const { scrollTop } = this.#viewport;
    const anchors = new Map();
    const bottom = scrollTop > 0 ? this.#indexAt(scrollTop + this.#viewport.clientHeight) : -1;
    const last = Math.min(bottom, this.rows.length - 1);
    for (let index = this.first; index <= last; index++) {
      anchors.set(this.rows[index].key, scrollTop - this.#tops[index]);
    }
    this.rows = rows;
    this.#layOut();
    const anchor = anchors.size ? rows.findIndex((row) => anchors.has(row.key)) : -1;
    if (anchor >= 0) this.#scrollTo(this.#tops[anchor] + anchors.get(rows[anchor].key));
    this.#draw();
  }

  /** @param {Row[]} rows */
  reset(rows) {
    this.#viewport.scrollTop = 0;
    this.update(rows);
  }

  /** @param {Row} row @param {"top" | "nearest"} where */
  reveal(row, where) {
    const index = this.rows.indexOf(row);
    if (index < 0) return;
    // Drawing corrects the guessed heights, and so may move the row.
    for (let pass = 0; pass < 2; pass++) {
      const { scrollTop, clientHeight } = this.#viewport;
      const [top, bottom] = [this.#tops[index], this.#tops[index + 1]];
      const lead = this.#tops[Math.max(index - 1, 0)];
      if (where === "top") this.#scrollTo(Math.ceil(top));
      else if (lead < scrollTop) this.#scrollTo(lead);
      else if (bottom > scrollTop + clientHeight) this.#scrollTo(bottom - clientHeight);
      this.#draw();
    }
  }

  /** Setting the position stops a smooth scroll, so it is set only to change it. @param {number} position */
  #scrollTo(position) {
    if (Math.abs(position - this.#viewport.scrollTop) >= 0.5) this.#viewport.scrollTop = position;
  }

  #layOut() {
    const tops = new Float64Array(this.rows.length + 1);
    this.rows.forEach((row, index) => (tops[index + 1] = tops[index] + row.height));
    this.#tops = tops;
    this.#content.style.height = `${tops[this.rows.length]}px`;
  }

  /** @param {number} position */
  #indexAt(position) {
    let [low, high] = [0, this.rows.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#tops[middle] <= position) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #draw() {
    // Rows that prove shorter than guessed leave room for more.
    for (let pass = 0; pass < 4; pass++) {
      const { scrollTop } = this.#viewport;
      const anchor = this.first;
      const offset = scrollTop - this.#tops[anchor];
      const indexes = this.#wanted();
      this.#attach(indexes.map((index) => this.rows[index]));
      const hasMoved = this.#measure();
      if (hasMoved) this.#layOut();
      for (const index of indexes) this.drawn.get(this.rows[index])?.style.setProperty("top", `${this.#tops[index]}px`);
      if (!hasMoved) break;
      this.#scrollTo(this.#tops[anchor] + offset);
    }
    this.#onDrawn();
  }

  /** The rows near the window, the pinned one and the one with the focus, in order. */
  #wanted() {
    const { scrollTop, clientHeight } = this.#viewport;
    const indexes = new Set();
    const last = Math.min(this.#indexAt(scrollTop + clientHeight + MARGIN), this.rows.length - 1);
    for (let index = this.#indexAt(scrollTop - MARGIN); index <= last; index++) indexes.add(index);
    const focused = [...this.drawn].find(([, drawn]) => drawn.contains(document.activeElement))?.[0];
    for (const row of [this.pinned, focused]) if (row) indexes.add(this.rows.indexOf(row));
    indexes.delete(-1);
    return /** @type {number[]} */ ([...indexes]).toSorted((a, b) => a - b);
  }

  /** Rows that stay are not touched, which keeps their focus and selected text. @param {Row[]} rows */
  #attach(rows) {
    const staying = new Set(rows);
    for (const [row, drawn] of this.drawn) {
      if (staying.has(row)) continue;
      if (drawn.contains(document.activeElement)) this.#viewport.focus({ preventScroll: true });
      drawn.remove();
      this.drawn.delete(row);
    }
    let next = this.#content.firstElementChild;
    for (const row of rows) {
      const drawn = this.drawn.get(row) ?? row.draw();
      this.drawn.set(row, drawn);
      if (drawn === next) next = next.nextElementSibling;
      else this.#content.insertBefore(drawn, next);
    }
  }

  /** Returns whether any height was wrong. */
  #measure() {
    let hasMoved = false;
    for (const [row, { offsetHeight }] of this.drawn) {
      if (offsetHeight === 0 || offsetHeight === row.height) continue;
      row.height = offsetHeight;
      hasMoved = true;
    }
    return hasMoved;
  }
}
