// What a restore would do, in words.

import { element } from "./dom.js";
import { statusLetter } from "./pieces.js";
import { count, number, shortId } from "./words.js";

/** @import { Restored } from "./api.js" */
/** @import { Child } from "./dom.js" */

const ITEMS_SHOWN = 200;

/** @template T @param {string} heading @param {T[]} items @param {(item: T) => Child[]} draw */
function section(heading, items, draw) {
  if (items.length === 0) return undefined;
  const shown = items.slice(0, ITEMS_SHOWN).map((item) => element("li", "", ...draw(item)));
  const rest = items.length > shown.length && element("li", "muted", `and ${number(items.length - shown.length)} more`);
  return element("section", "", element("h3", "", heading), element("ul", "", ...shown, rest));
}

/** @param {string} text */
const code = (text) => element("code", "", text);
/** @param {string} text */
const aside = (text) => element("span", "muted", text);
/** @param {string | null} commit */
const place = (commit) => (commit ? shortId(commit) : "none");

/** @param {Restored} plan @returns {Child[]} */
export function describePlan({ changed, files, index, files_only, refs, commits_leaving, conflicts, left_alone }) {
  const filesOnly = "HEAD was on another commit then and stays where it is, so the index is not restored.";
  return [
    !changed && element("p", "", "Nothing would change: it is like that already."),
    section("Refs that move", refs, ({ name, from, to }) => [
      code(name.replace(/^refs\/(heads\/)?/, "")),
      aside(`${place(from)} → ${place(to)}`),
    ]),
    section(`${count(commits_leaving.length, "commit")} leaving the branch`, commits_leaving, (id) => [
      code(shortId(id)),
    ]),
    section("Overlapping changes", conflicts, (path) => [code(path)]),
    section("Left alone", left_alone, ({ path, reason }) => [code(path), aside(reason)]),
    section(`${count(files.length, "file")} on disk`, files, ({ path, status }) => [statusLetter(status), code(path)]),
    index.length > 0 && element("p", "muted", `The index changes for ${count(index.length, "path")}.`),
    changed && files_only && element("p", "muted", filesOnly),
  ];
}

/** @param {Restored} plan */
const effect = (plan) => JSON.stringify({ ...plan, target: undefined });

/** Whether two plans would do the same. @param {Restored} a @param {Restored} b */
export const isSamePlan = (a, b) => effect(a) === effect(b);
