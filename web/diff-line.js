// One line of a diff.

import { button, element, fill } from "./dom.js";
import { aroundChange, CHARACTERS_SHOWN, startOfInterest } from "./patch.js";
import { count } from "./words.js";

/** @import { Line } from "./patch.js" */
/** @typedef {{hasMarkedBytes: boolean, onGrow: () => void}} Options */

const SIGNS = { added: "+", deleted: "−", context: "", hunk: "", remark: "" };
/** The server sends a byte that is not UTF-8 as this code point plus the byte. */
const FIRST_MARK = 0xf700;
const MARKED_BYTE = /([\uf780-\uf7ff])/;

/** The cut lines that the user asked to see whole. @type {WeakSet<Line>} */
const whole = new WeakSet();

/** @param {Line} line @param {Options} options */
export function drawLine(line, options) {
  const { kind, before, after } = line;
  return element(
    "div",
    `line ${kind === "remark" ? "hunk" : kind}`,
    element("span", "number", before?.toString()),
    element("span", "number", after?.toString()),
    element("span", "sign", SIGNS[kind]),
    drawText(element("code"), line, options),
  );
}

/** @param {HTMLElement} code @param {Line} line @param {Options} options @returns {HTMLElement} */
function drawText(code, line, options) {
  const { text, partner } = line;
  const start = whole.has(line) ? 0 : startOfInterest(line);
  const end = whole.has(line) ? Infinity : start + CHARACTERS_SHOWN;
  const shown = text.slice(start, end);
  const [head, changed = "", tail = ""] = partner ? aroundChange(shown, partner.text.slice(start, end)) : [shown];
  const spelled = (/** @type {string} */ piece) => (options.hasMarkedBytes ? withBytes(piece) : [piece]);
  const grow = () => {
    whole.add(line);
    drawText(code, line, options);
    options.onGrow();
  };
  return fill(
    code,
    start > 0 && button("cut", grow, `${count(start, "character")} …`),
    ...spelled(head),
    changed && element("mark", "", ...spelled(changed)),
    ...spelled(tail),
    text.length > end && button("cut", grow, `… and ${count(text.length - end, "more character")}`),
  );
}

/** @param {string} text */
const withBytes = (text) =>
  text.split(MARKED_BYTE).map((piece, index) => {
    if (index % 2 === 0) return piece;
    return element("span", "hidden-character", `\\x${(piece.charCodeAt(0) - FIRST_MARK).toString(16).toUpperCase()}`);
  });
