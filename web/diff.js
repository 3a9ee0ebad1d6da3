// The changed files as one scrolling list. A file's lines are fetched when they come into view.

import * as api from "./api.js";
import { DiffFile, fileLabel } from "./diff-file.js";
import { fill, find, part, set } from "./dom.js";
import { emptyState, lineCounts } from "./pieces.js";
import { VirtualList } from "./virtual-list.js";
import { count, number } from "./words.js";

/** @import { FileChange } from "./api.js" */
/** @import { FileRow, Listeners } from "./diff-file.js" */

/** With more files than this, all start folded. */
export const FILES_UNFOLDED = 100;
/** A file with more changed lines starts folded, unless it is the only one. */
const LINES_UNFOLDED = 2000;
const PARALLEL_FETCHES = 4;

export class Diff {
  /** @type {DiffFile[]} */
  #files = [];
  /** @type {Map<DiffFile, AbortController>} */
  #fetching = new Map();
  /** @type {Node | undefined} */
  #whenEmpty;
  #box = part("diff");
  #pathFilter = find("path-filter", HTMLInputElement);
  #list = new VirtualList(this.#box, () => this.#onDrawn());
  /** @type {Listeners} */
  #listeners;

  /** @param {Omit<Listeners, "onResize">} listeners */
  constructor(listeners) {
    this.#listeners = { ...listeners, onResize: () => this.#list.update(this.#rows()) };
    this.#pathFilter.addEventListener("input", () => this.#list.reset(this.#rows()));
  }

  /** Says that what is shown is about to be replaced. */
  wait() {
    set(this.#box, { "aria-busy": true });
  }

  /**
   * @param {FileChange[]} changes
   * @param {Node | undefined} whenEmpty
   * @param {boolean} isUpdate Of the same comparison, whose scroll position and folds are then kept.
   */
  show(changes, whenEmpty, isUpdate) {
    const known = new Map(isUpdate ? this.#files.map((file) => [file.change.path, file]) : []);
    this.#files = changes.map((change) => {
      const before = known.get(change.path);
      if (before?.hasFailed) before.retry();
      if (before && isSame(before.change, change)) return before;
      const isSmall = changes.length <= FILES_UNFOLDED && change.insertions + change.deletions <= LINES_UNFOLDED;
      const file = new DiffFile(change, before?.isOpen ?? (isSmall || changes.length === 1), this.#listeners);
      if (before) file.standIn(before);
      return file;
    });
    this.#whenEmpty = whenEmpty;
    set(this.#box, { "aria-busy": false });
    if (isUpdate) return this.#list.update(this.#rows());
    for (const controller of this.#fetching.values()) controller.abort();
    this.#list.reset(this.#rows());
  }

  /** Says that what is shown still holds. Lines that could not be had are fetched again. */
  keep() {
    set(this.#box, { "aria-busy": false });
    const failed = this.#files.filter((file) => file.hasFailed);
    for (const file of failed) file.retry();
    if (failed.length) this.#list.update(this.#rows());
  }

  focus() {
    this.#box.focus();
  }

  /** Shows only the files whose path has this text. @param {string} text */
  narrowTo(text) {
    this.#pathFilter.value = text;
    this.#list.reset(this.#rows());
  }

  /** The file whose heading has the focus, or else the one at the top. */
  get currentFile() {
    const focused = [...this.#list.drawn].find(([, drawn]) => drawn.contains(document.activeElement))?.[0];
    return /** @type {FileRow | undefined} */ (focused ?? this.#topRow)?.file.change;
  }

  /** Goes to the heading of the next or the previous file. @param {1 | -1} step */
  move(step) {
    const files = this.#matching();
    const focused = files.findIndex(({ heading }) => this.#list.drawn.get(heading)?.contains(document.activeElement));
    const top = this.#topRow;
    if (!top) return;
    const atTop = files.indexOf(top.file) + (step > 0 && top !== top.file.heading ? 1 : 0);
    const file = files[focused >= 0 ? focused + step : atTop];
    if (!file) return;
    this.#list.reveal(file.heading, "top");
    this.#list.drawn.get(file.heading)?.querySelector("button")?.focus({ preventScroll: true });
  }

  get #topRow() {
    return /** @type {FileRow | undefined} */ (this.#list.rows[this.#list.first]);
  }

  #matching() {
    const wanted = this.#pathFilter.value.trim().toLowerCase();
    const isWanted = (/** @type {string | null | undefined} */ path) => path?.toLowerCase().includes(wanted);
    return wanted
      ? this.#files.filter(({ change }) => isWanted(change.path) || isWanted(change.old_path))
      : this.#files;
  }

  #rows() {
    const files = this.#matching();
    /** @type {FileRow[]} */
    const rows = [];
    const total = { insertions: 0, deletions: 0 };
    for (const file of files) {
      rows.push(file.heading);
      if (file.isOpen) for (const row of file.body) rows.push(row);
      total.insertions += file.change.insertions;
      total.deletions += file.change.deletions;
    }
    const all = this.#files.length;
    const amount = (files.length < all ? `${number(files.length)} of ` : "") + count(all, "file");
    fill(part("totals"), all > 0 && amount, lineCounts(total));
    const noMatch = all > 0 && emptyState("No file matches", "Clear the filter to see them all.");
    fill(part("diff-note"), files.length === 0 && (noMatch || this.#whenEmpty));
    return rows;
  }

  #onDrawn() {
    const top = this.#topRow;
    fill(part("current-file"), ...(top && top !== top.file.heading ? fileLabel(top.file.change) : []));
    for (const row of this.#list.drawn.keys()) {
      const { file } = /** @type {FileRow} */ (row);
      const isDue = file.needsPatch && row !== file.heading && !this.#fetching.has(file);
      if (isDue && this.#fetching.size < PARALLEL_FETCHES) void this.#fetch(file);
    }
  }

  /** @param {DiffFile} file */
  async #fetch(file) {
    const controller = new AbortController();
    this.#fetching.set(file, controller);
    try {
      file.receive(await api.patch(file.change, controller.signal));
    } catch (error) {
      file.fail(error);
    }
    this.#fetching.delete(file);
    this.#list.update(this.#rows());
  }
}

/** @param {FileChange} a @param {FileChange} b */
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
