// Going back to a snapshot. Nothing changes until the user has seen the plan.

import * as api from "./api.js";
import { element, fill, find, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { announce, complain } from "./notices.js";
import { problem } from "./pieces.js";
import { describePlan, isSamePlan } from "./plan.js";
import { handleOf, lookOf, titleOf } from "./snapshots.js";
import { count, dayAndClock } from "./words.js";

/** @import { Restored, Session, Snapshot } from "./api.js" */

/**
 * @typedef {object} Journey
 * @property {Session} session
 * @property {string} id The snapshot to go to.
 * @property {string} title
 * @property {keyof typeof WAYS} way
 * @property {boolean} [offersWays]
 * @property {string[]} [paths]
 * @property {() => void} onDone
 */

const WAYS = /** @type {const} */ ({
  restore: { route: "restore", options: {}, verb: "Restore", done: "Restored" },
  rewind: { route: "rewind", options: {}, verb: "Rewind", done: "Rewound to" },
  head: { route: "restore", options: { head: true }, verb: "Restore", done: "Restored" },
  merge: { route: "restore", options: { merge: true }, verb: "Merge", done: "Merged" },
  undo: { route: "rewind", options: {}, verb: "Take back", done: "Took that back, to" },
});

const dialog = find("plan-dialog", HTMLDialogElement);
const confirm = find("plan-confirm", HTMLButtonElement);
const ways = find("ways", HTMLFieldSetElement);
const latest = new Latest();
/** @type {Journey} */
let journey;
/** The plan on the screen. @type {Restored | undefined} */
let shown;

/** @param {Journey} wanted */
export function offer(wanted) {
  journey = wanted;
  fill(part("plan-title"), wanted.title);
  fill(part("plan-target"));
  ways.hidden = !wanted.offersWays;
  for (const input of ways.querySelectorAll("input")) input.checked = input.value === wanted.way;
  dialog.showModal();
  confirm.focus();
  void plan();
}

/** @param {Journey} journey @param {boolean} isDryRun @param {AbortSignal} [signal] */
function request({ session, id, way, paths }, isDryRun, signal) {
  const { route, options } = WAYS[way];
  const pathspecs = paths?.map((path) => `:(top,literal)${path}`);
  return api.goBack(session.id, route, { oid: id, dry_run: isDryRun, paths: pathspecs, ...options }, signal);
}

/** The button keeps the focus while it cannot be used. @param {Restored | undefined} outcome @param {Node} [remark] */
function draw(outcome, remark) {
  shown = outcome?.changed ? outcome : undefined;
  set(confirm, { "aria-disabled": !shown });
  fill(confirm, WAYS[journey.way].verb);
  fill(part("plan"), remark, ...(outcome ? describePlan(outcome) : []));
  if (outcome) fill(part("plan-target"), describeTarget(outcome.target));
}

/** @param {Snapshot} target */
const describeTarget = (target) =>
  [lookOf(target).word, !target.name && titleOf(target), dayAndClock(target.timestamp)].filter(Boolean).join(" · ");

function plan() {
  draw(undefined, element("p", "muted", "Working out what would change…"));
  return latest.run(
    async (signal) => draw(await request(journey, true, signal)),
    (error) => draw(undefined, problem(error)),
  );
}

/** @param {Journey} going @param {Restored} agreed @param {AbortSignal} signal Ends it only before anything changes. */
async function carryOut(going, agreed, signal) {
  const now = await request(going, true, signal);
  if (!isSamePlan(agreed, now)) {
    return draw(now, element("p", "warning", "Things changed after the plan was made. This is the new plan."));
  }
  try {
    report(going, await request(going, false));
  } catch (error) {
    if (!signal.aborted) throw error;
    complain(error);
  } finally {
    going.onDone();
  }
  if (!signal.aborted) dialog.close();
}

/** @param {Journey} gone @param {Restored} outcome */
function report({ session, way, onDone }, { target, files, refs, safety }) {
  const moved = refs.length ? `, ${count(refs.length, "ref")} moved` : "";
  const undo = safety
    ? () => offer({ session, id: safety, title: `Take that back in ${session.name}`, way: "undo", onDone })
    : undefined;
  announce(`${WAYS[way].done} ${handleOf(target)}: ${count(files.length, "file")} changed${moved}.`, undo);
}

ways.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  journey = { ...journey, way: /** @type {Journey["way"]} */ (target.value) };
  void plan();
});
dialog.addEventListener("close", () => dialog.open || latest.cancel());
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  const agreed = shown;
  if (!agreed) return;
  shown = undefined;
  set(confirm, { "aria-disabled": true });
  void latest.run(
    (signal) => carryOut(journey, agreed, signal),
    (error) => draw(undefined, problem(error)),
  );
});
