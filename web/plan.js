// What a restore, a rewind or an undo would do, in words.

import { element } from "./dom.js";
import { lineCounts, statusLetter } from "./pieces.js";
import { capitalized, count, number, shortId } from "./words.js";

/** @import { RefChange, Restored } from "./api.js" */
/** @import { Child } from "./dom.js" */

const ITEMS_SHOWN = 200;
const PROMPT_LENGTH = 200;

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
/** @param {string} name */
const shortRef = (name) => name.replace(/^refs\/(heads\/)?/, "");

/** @param {RefChange} change @param {Restored["subjects"]} subjects */
function describeRef({ name, from, to, from_branch, to_branch, from_entries, to_entries }, subjects) {
  const place = (/** @type {string | null} */ commit, /** @type {string | undefined} */ branch) => {
    if (branch) return shortRef(branch);
    return commit ? [shortId(commit), subjects[commit] && `“${subjects[commit]}”`].filter(Boolean).join(" ") : "none";
  };
  const move =
    to_entries === undefined
      ? `${place(from, from_branch)} → ${place(to, to_branch)}`
      : `${number(from_entries ?? 0)} → ${number(to_entries)} entries`;
  return [code(shortRef(name)), aside(move)];
}

/** @param {NonNullable<Restored["operation"]>} operation */
function describeOperation({ from, to }) {
  if (from && from === to) return `The ${to} in progress goes back to where it stood then.`;
  return [from && `This ends the ${from} in progress.`, to && `The ${to} is in progress again.`]
    .filter(Boolean)
    .join(" ");
}

/** @param {string} text */
function excerpt(text) {
  const words = text.trim().replaceAll(/\s+/g, " ");
  return words.length > PROMPT_LENGTH ? `${words.slice(0, PROMPT_LENGTH)}…` : words;
}

/** @param {Restored} plan */
export const leftAloneIn = ({ left_alone }) =>
  section("Left alone", left_alone, ({ path, reason, hint }) => [
    code(path),
    aside(hint ? `${reason}; ${hint}` : reason),
  ]);

/** @param {Restored} plan */
export const warningsOf = ({ warnings = [] }) =>
  warnings.map((warning) => element("p", "warning", capitalized(warning)));

/** What changes in one worktree. @param {Restored} plan @returns {Child[]} */
function describeChanges(plan) {
  const { changed, files, index, files_only, refs, commits_leaving, conflicts, operation, subjects } = plan;
  const filesOnly = "HEAD was on another commit then and stays where it is, so the index is not restored.";
  const isUnexplained = changed && !operation && files.length + index.length + refs.length === 0;
  return [
    operation && element("p", "warning", describeOperation(operation)),
    section("Overlapping changes", conflicts, (path) => [code(path)]),
    section("Refs that move", refs, (change) => describeRef(change, subjects)),
    section(`${count(commits_leaving.length, "commit")} leaving the branch`, commits_leaving, (id) => [
      code(shortId(id)),
      subjects[id],
    ]),
    leftAloneIn(plan),
    section(`${count(files.length, "file")} on disk`, files, (file) => [
      statusLetter(file.status),
      code(file.path),
      lineCounts(file),
    ]),
    index.length > 0 && element("p", "muted", `The index changes for ${count(index.length, "path")}.`),
    isUnexplained && element("p", "", "No file or branch changes here, only git’s own state."),
    changed && files_only && element("p", "muted", filesOnly),
  ];
}

/** @param {Restored} plan */
export const changesFiles = (plan) => plan.changed || Boolean(plan.elsewhere?.some(({ changed }) => changed));

/** @param {Restored} plan @param {string} whenUnchanged @returns {Child[]} */
export function describePlan(plan, whenUnchanged) {
  const { prompts = [], elsewhere = [], left_alone, conflicts } = plan;
  const isAsWanted = left_alone.length + conflicts.length === 0;
  return [
    ...warningsOf(plan),
    section(`${count(prompts.length, "prompt")} taken back`, prompts, ({ text }) => [excerpt(text)]),
    !changesFiles(plan) && element("p", "", isAsWanted ? whenUnchanged : "No file would change."),
    ...describeChanges(plan),
    ...elsewhere.flatMap((other) => [element("p", "warning", `Also in ${other.worktree}:`), ...describeChanges(other)]),
  ];
}

/** @param {Restored} plan */
const effect = (plan) => JSON.stringify(plan, (key, value) => (key === "target" ? undefined : value));

/** Whether two plans would do the same. @param {Restored} a @param {Restored} b */
export const isSamePlan = (a, b) => effect(a) === effect(b);
