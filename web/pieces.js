// Small pieces that several parts of the page show.

import { ApiError } from "./api.js";
import { element, set } from "./dom.js";
import { capitalized, number } from "./words.js";

/** @import { Status } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {{insertions: number, deletions: number}} change */
export const lineCounts = ({ insertions, deletions }) =>
  element(
    "span",
    "counts",
    insertions > 0 && element("span", "added", `+${number(insertions)}`),
    deletions > 0 && element("span", "deleted", `−${number(deletions)}`),
  );

/** @param {Status} status */
export const statusLetter = (status) =>
  set(element("span", `status ${status}`, status[0].toUpperCase()), {
    role: "img",
    "aria-label": status,
    title: status,
  });

/** @param {string} heading @param {Child[]} advice */
export const emptyState = (heading, ...advice) =>
  element("div", "empty", element("strong", "", heading), element("p", "", ...advice));

/** The cause, and the next step if the server knows one. @param {unknown} error */
export function problem(error) {
  const cause = error instanceof Error ? error.message : String(error);
  const hint = error instanceof ApiError && error.hint;
  const paragraphs = (hint || "").split("\n").filter(Boolean);
  return element(
    "div",
    "problem",
    element("strong", "", capitalized(cause)),
    ...paragraphs.map((line) => element("p", "", capitalized(line))),
  );
}
