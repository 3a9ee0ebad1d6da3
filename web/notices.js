// What the last action did, and the way to take it back.

import { element, fill, part } from "./dom.js";
import { problem } from "./pieces.js";
import { capitalized } from "./words.js";

/** A notice with no warning and nothing to take back leaves by itself. */
const LINGER_MS = 6000;

const notice = part("notice");
const undoButton = part("take-back");
let timer = 0;
/** @type {(() => void) | undefined} */
let onTakeBack;

export function dismiss() {
  clearTimeout(timer);
  if (notice.contains(document.activeElement)) part("timeline").focus();
  notice.hidden = undoButton.hidden = true;
  fill(part("notice-text"));
}

/** It stays until it is dismissed. @param {Node | string} content @param {() => void} [undo] */
export function showNotice(content, undo) {
  clearTimeout(timer);
  notice.hidden = false;
  undoButton.hidden = !undo;
  onTakeBack = undo;
  fill(part("notice-text"), content);
}

/** @param {string} text @param {{undo?: () => void, warnings?: string[]}} [more] */
export function announce(text, { undo, warnings = [] } = {}) {
  showNotice(element("div", "", text, ...warnings.map((warning) => element("p", "muted", capitalized(warning)))), undo);
  if (!undo && warnings.length === 0) timer = setTimeout(dismiss, LINGER_MS);
}

export const takeBack = () => onTakeBack?.();

/** @param {unknown} error */
export const complain = (error) => showNotice(problem(error));

part("dismiss").addEventListener("click", dismiss);
