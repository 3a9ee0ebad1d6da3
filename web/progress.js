// How far the server has come with a long request.

import { element, fill, set } from "./dom.js";
import { capitalized, number } from "./words.js";

/** @import { Progress } from "./api.js" */

/** It follows the server's reports for as long as it is in the document. @param {string} label */
export const progressMeter = (label) => drawInto(element("div", "progress"), label);

/** @param {Progress} progress */
export function showProgress({ label, done, total }) {
  const amount = total ? `${number(done)} of ${number(total)}` : done > 0 && number(done);
  for (const meter of document.querySelectorAll(".progress")) {
    drawInto(meter, [capitalized(label), amount].filter(Boolean).join(": "), total ? done / total : undefined);
  }
}

/** @template {Element} E @param {E} meter @param {string} text @param {number} [share] */
function drawInto(meter, text, share) {
  const bar = set(element("progress"), { "aria-label": "Progress", ...(share !== undefined && { value: share }) });
  return fill(meter, element("p", "", text), bar);
}
