// One file of a diff: its heading, and its lines once they have been fetched.

import { drawLine } from "./diff-line.js";
import { button, element, set } from "./dom.js";
import { icon } from "./icons.js";
import { parsePatch } from "./patch.js";
import { lineCounts, problem, statusLetter } from "./pieces.js";
import { capitalized, shortId } from "./words.js";

/** @import { FileChange, Patch } from "./api.js" */
/** @import { Row } from "./virtual-list.js" */
/** @typedef {Row & {file: DiffFile}} FileRow */

/**
 * @typedef {object} Listeners
 * @property {() => void} onResize
 * @property {(change: FileChange) => boolean} canRestore
 * @property {(change: FileChange) => void} onRestore
 * @property {(change: FileChange) => void} onHistory
 */

const LINE_HEIGHT = 20;

export class DiffFile {
  /** @type {FileRow[] | undefined} */
  #body;
  hasFailed = false;
  #listeners;

  /** @param {FileChange} change @param {boolean} isOpen @param {Listeners} listeners */
  constructor(change, isOpen, listeners) {
    this.change = change;
    this.isOpen = isOpen;
    this.#listeners = listeners;
    this.needsPatch = !change.binary && change.old_blob !== change.new_blob;
    /** @type {FileRow} */
    this.heading = { key: change.path, height: 36, draw: () => this.#drawHeading(), file: this };
  }

  /** The rows under the heading. */
  get body() {
    return (this.#body ??= this.needsPatch
      ? [this.#placeholder()]
      : this.#remarks([...factsOf(this.change), ...whyNoLines(this.change)]));
  }

  /** Shows an earlier version's lines until its own arrive, so that the list does not jump. @param {DiffFile} earlier */
  standIn(earlier) {
    if (this.needsPatch) this.#body = earlier.#body?.map((row) => ({ ...row, file: this }));
  }

  /** @param {Patch} answer */
  receive({ patch, marked_patch, truncated, binary }) {
    const facts = this.#remarks(factsOf(this.change));
    const options = { hasMarkedBytes: Boolean(marked_patch), onGrow: this.#listeners.onResize };
    const lines = parsePatch(marked_patch ?? patch);
    const rows = [
      ...facts,
      ...lines.map((line, index) => this.#row(facts.length + index, () => drawLine(line, options))),
    ];
    if (truncated) rows.push(this.#remark(rows.length, "Cut off at 1 MiB. git milestone diff shows all of it."));
    else if (lines.length === 0) rows.push(this.#remark(rows.length, binary ? "A binary file." : "An empty file."));
    [this.#body, this.needsPatch] = [rows, false];
  }

  /** @param {unknown} error */
  fail(error) {
    [this.#body, this.needsPatch, this.hasFailed] = [[this.#row(0, () => problem(error))], false, true];
  }

  retry() {
    [this.#body, this.needsPatch, this.hasFailed] = [undefined, true, false];
  }

  /** @param {number} index @param {() => HTMLElement} draw @returns {FileRow} */
  #row(index, draw) {
    return { key: `${this.change.path}\0${index}`, height: LINE_HEIGHT, draw, file: this };
  }

  /** @param {number} index @param {string} text */
  #remark(index, text) {
    return this.#row(index, () => element("div", "remark", text));
  }

  /** @param {string[]} texts */
  #remarks(texts) {
    return texts.map((text, index) => this.#remark(index, text));
  }

  /** About as tall as the lines will be, so that only the files in view are fetched. */
  #placeholder() {
    const height = Math.min(this.change.insertions + this.change.deletions + 7, 60) * LINE_HEIGHT;
    const draw = () => {
      const waiting = element("div", "remark waiting", "Loading…");
      waiting.style.height = `${height}px`;
      return waiting;
    };
    return { ...this.#row(0, draw), height };
  }

  #drawHeading() {
    const { change } = this;
    const onToggle = () => {
      this.isOpen = !this.isOpen;
      set(toggle, { "aria-expanded": this.isOpen });
      this.#listeners.onResize();
    };
    const toggle = button("toggle", onToggle, icon("chevron"), ...fileLabel(change));
    const restore = button("quiet", () => this.#listeners.onRestore(change), "Restore…");
    set(toggle, { "aria-expanded": this.isOpen });
    const history = button("quiet", () => this.#listeners.onHistory(change), "History");
    set(history, { "aria-label": `History of ${change.path}` });
    set(restore, { "aria-label": `Restore ${change.path}` });
    return element("div", "file", toggle, history, this.#listeners.canRestore(change) && restore);
  }
}

/** @type {Record<string, string>} */
const MODES = { 100644: "a plain file", 100755: "an executable file", 120000: "a symlink", 160000: "a submodule" };

/** What changed that no line shows. @param {FileChange} change */
function factsOf({ old_mode, new_mode, old_commit, new_commit, not_compared }) {
  if (not_compared) return [`Not compared: ${not_compared.replaceAll(/[-_]/g, " ")}.`];
  const facts = [];
  const mode = new_mode ?? old_mode;
  if (old_mode && new_mode && old_mode !== new_mode)
    facts.push(`Was ${MODES[old_mode]}, and is now ${MODES[new_mode]}.`);
  else if (mode === "120000" || (mode === "100755" && !old_mode)) facts.push(`${capitalized(MODES[mode])}.`);
  const commits = [old_commit, new_commit].map((commit) => (commit ? shortId(commit) : "none"));
  if (old_commit || new_commit) facts.push(`The submodule’s commit: ${commits.join(" → ")}`);
  return facts;
}

/** @param {FileChange} change */
function whyNoLines({ old_blob, new_blob }) {
  if (!old_blob && !new_blob) return [];
  return [old_blob === new_blob ? "The content is the same." : "A binary file."];
}

/** @param {FileChange} change */
export function fileLabel(change) {
  const { path, old_path, status } = change;
  const slash = path.lastIndexOf("/") + 1;
  const label = element(
    "span",
    "path",
    old_path && element("span", "source", old_path),
    old_path && element("span", "arrow", " → "),
    element(
      "span",
      "destination",
      element("span", "folder", path.slice(0, slash)),
      element("bdi", "", path.slice(slash)),
    ),
  );
  return [statusLetter(status), set(label, { title: old_path ? `${old_path} → ${path}` : path }), lineCounts(change)];
}
