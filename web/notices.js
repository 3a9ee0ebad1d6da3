// What the last action did, and the way to take it back.

import { fill, part } from "./dom.js";
import { problem } from "./pieces.js";

/** A notice with nothing to take back leaves by itself. */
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

/** @param {Node | string} content @param {() => void} [undo] */
function show(content, undo) {
  clearTimeout(timer);
  notice.hidden = false;
  undoButton.hidden = !undo;
  onTakeBack = undo;
  fill(part("notice-text"), content);
}

/** @param {string} text @param {() => void} [undo] */
export function announce(text, undo) {
  show(text, undo);
  if (!undo) timer = setTimeout(dismiss, LINGER_MS);
}

export const takeBack = () => onTakeBack?.();

/** @param {unknown} error */
export const complain = (error) => show(problem(error));

part("dismiss").addEventListener("click", dismiss);
