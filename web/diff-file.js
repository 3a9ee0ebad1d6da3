// One file of a diff: its heading, and its lines once they have been fetched.

import { button, element, set } from "./dom.js";
import { icon } from "./icons.js";
import { aroundChange, parsePatch } from "./patch.js";
import { lineCounts, problem, statusLetter } from "./pieces.js";
import { count } from "./words.js";

/** @import { FileChange, Patch } from "./api.js" */
/** @import { Line } from "./patch.js" */
/** @import { Row } from "./virtual-list.js" */
/** @typedef {Row & {file: DiffFile}} FileRow */
/** @typedef {{onToggle: () => void, onRestore: (change: FileChange) => void}} Listeners */

const LINE_HEIGHT = 20;
const CHARACTERS_SHOWN = 2000;
const SIGNS = { added: "+", deleted: "−", context: "", hunk: "", remark: "" };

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
    return (this.#body ??= [this.needsPatch ? this.#placeholder() : this.#remark(0, whyNoLines(this.change))]);
  }

  /** Shows an earlier version's lines until its own arrive, so that the list does not jump. @param {DiffFile} earlier */
  standIn(earlier) {
    if (this.needsPatch) this.#body = earlier.#body?.map((row) => ({ ...row, file: this }));
  }

  /** @param {Patch} answer */
  receive({ patch, truncated, binary }) {
    const rows = parsePatch(patch).map((line, index) => this.#row(index, () => drawLine(line)));
    if (truncated) rows.push(this.#remark(rows.length, "Cut off at 1 MiB. git milestone diff shows all of it."));
    if (rows.length === 0) rows.push(this.#remark(0, binary ? "A binary file." : "An empty file."));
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
      this.#listeners.onToggle();
    };
    const toggle = button("toggle", onToggle, icon("chevron"), ...fileLabel(change));
    const restore = button("quiet restore-file", () => this.#listeners.onRestore(change), "Restore…");
    set(toggle, { "aria-expanded": this.isOpen });
    return element("div", "file", toggle, set(restore, { "aria-label": `Restore ${change.path}` }));
  }
}

/** @param {FileChange} change */
function whyNoLines({ binary, old_blob, new_blob, status }) {
  if (!old_blob && !new_blob) return "A submodule.";
  if (binary && old_blob !== new_blob) return "A binary file.";
  return status === "renamed" ? "The content is the same." : "Only the mode changed.";
}

/** @param {FileChange} change */
export function fileLabel(change) {
  const { path, old_path, status } = change;
  const slash = path.lastIndexOf("/") + 1;
  const lead = (old_path ? `${old_path} → ` : "") + path.slice(0, slash);
  const label = element("span", "path", element("span", "folder", lead), element("bdi", "", path.slice(slash)));
  return [statusLetter(status), set(label, { title: lead + path.slice(slash) }), lineCounts(change)];
}

/** @param {Line} line */
function drawLine({ kind, text, before, after, partner }) {
  const shown = text.slice(0, CHARACTERS_SHOWN);
  const [head, changed, tail] = partner ? aroundChange(shown, partner.text.slice(0, CHARACTERS_SHOWN)) : [shown];
  const rest = text.length - shown.length;
  return element(
    "div",
    `line ${kind === "remark" ? "hunk" : kind}`,
    element("span", "number", before?.toString()),
    element("span", "number", after?.toString()),
    element("span", "sign", SIGNS[kind]),
    element(
      "code",
      "",
      head,
      changed && element("mark", "", changed),
      tail,
      rest > 0 && element("span", "cut", `… and ${count(rest, "more character")}`),
    ),
  );
}
