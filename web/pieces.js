// Small pieces that several parts of the page show.

import { ApiError } from "./api.js";
import { button, element, fill, set } from "./dom.js";
import { capitalized, count, number } from "./words.js";

/** @import { Omission, Status } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {{insertions?: number, deletions?: number}} change */
export const lineCounts = ({ insertions = 0, deletions = 0 }) =>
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
  const warnings = error instanceof ApiError ? error.warnings : [];
  const paragraphs = [...(hint || "").split("\n"), ...warnings].filter(Boolean);
  return element(
    "div",
    "problem",
    element("strong", "", capitalized(cause)),
    ...paragraphs.map((line) => element("p", "", capitalized(line))),
  );
}

const OMISSIONS_NAMED = 5;

/** The first few paths, each with its reason. @param {Omission[]} omissions */
export function someOf(omissions) {
  const named = omissions
    .slice(0, OMISSIONS_NAMED)
    .map(({ path, reason }) => `${path || "."} (${reason.replaceAll(/[-_]/g, " ")})`);
  if (omissions.length > named.length) named.push(`and ${count(omissions.length - named.length, "more path")}`);
  return named.join(", ");
}

/** A command to run in a terminal. @param {string} command */
export function commandToCopy(command) {
  const copy = () =>
    navigator.clipboard.writeText(command).then(
      () => fill(copier, "Copied"),
      () => fill(copier, "Could not copy"),
    );
  const copier = button("", () => void copy(), "Copy");
  return element("div", "command", element("code", "", command), copier);
}

/** @param {string} name @param {string} value @param {string} label @param {string} explanation */
export const choice = (name, value, label, explanation) =>
  element(
    "label",
    "",
    set(element("input"), { type: "radio", name, value }),
    element("b", "", label),
    ` ${explanation}`,
  );
