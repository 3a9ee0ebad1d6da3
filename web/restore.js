// The dialog for every way back. Nothing changes until the user has seen the plan.

import * as api from "./api.js";
import { disable, element, fill, find, part } from "./dom.js";
import { undoing } from "./journeys.js";
import { Latest } from "./latest.js";
import { announce, complain, showNotice } from "./notices.js";
import { choice, commandToCopy, problem } from "./pieces.js";
import { changesFiles, describePlan, isSamePlan, leftAloneIn, warningsOf } from "./plan.js";
import { progressMeter } from "./progress.js";
import { describe, sharingOf } from "./snapshots.js";
import { capitalized, count } from "./words.js";

/** @import { Restored, Session } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Journey, Way } from "./journeys.js" */
/** @typedef {{session: Session, way: Way, conflict?: string, outside: boolean, onDone: () => void}} Trip */
/** @typedef {"planning" | "planned" | "failed" | "running" | "ended"} Stage */

const dialog = find("plan-dialog", HTMLDialogElement);
const confirm = find("plan-confirm", HTMLButtonElement);
const ways = find("ways", HTMLFieldSetElement);
const overlaps = find("overlaps", HTMLFieldSetElement);
const outside = find("outside", HTMLInputElement);
const latest = new Latest();
/** @type {Journey} */
let journey;
/** @type {Trip} */
let trip;
/** @type {Stage} */
let stage = "planning";
/** The plan that the button would carry out. @type {Restored | undefined} */
let agreeable;

/** @param {Session} session @param {Journey} wanted @param {() => void} onDone */
export function offer(session, wanted, onDone) {
  const first = wanted.first ?? 0;
  journey = wanted;
  trip = { session, way: wanted.ways[first], outside: false, onDone };
  fill(part("plan-title"), wanted.title);
  fill(part("plan-target"));
  fill(part("plan-place"), sharingOf(session));
  fill(ways, ...wanted.ways.map((way, index) => choice("way", String(index), ...way.choice)));
  dialog.querySelector("form")?.reset();
  ways.querySelectorAll("input")[first].checked = true;
  ways.hidden = wanted.ways.length < 2;
  overlaps.hidden = part("outside-choice").hidden = true;
  void plan();
  dialog.showModal();
  confirm.focus();
}

/** @param {Trip} trip @param {boolean} isDryRun @param {AbortSignal} [signal] */
function request({ session, way, conflict, outside: alsoOutside }, isDryRun, signal) {
  // Without a choice, a dry run with markers finds the overlaps, and a real one stops at any.
  const settling = way.canOverlap && { conflict: conflict ?? (isDryRun ? "markers" : undefined) };
  const body = { ...way.request, ...settling, ...(way.route === "rewind-prompts" && { outside: alsoOutside }) };
  return api.goBack(session.id, way.route, { ...body, dry_run: isDryRun }, signal);
}

/** @param {Stage} next @param {Child[]} content */
function enter(next, ...content) {
  [stage, agreeable] = [next, undefined];
  const isPastChoosing = next === "running" || next === "ended";
  ways.disabled = overlaps.disabled = outside.disabled = isPastChoosing;
  disable(fill(confirm, next === "failed" ? "Try again" : trip.way.verb), next !== "failed");
  confirm.hidden = next === "ended";
  fill(part("plan-close"), next === "running" ? "Hide" : next === "ended" ? "Close" : "Cancel");
  const promise =
    next === "running" ? "This cannot be cancelled now." : "A checkpoint is taken first, so you can take this back.";
  fill(part("plan-promise"), next !== "ended" && promise);
  fill(part("plan"), ...content);
}

/** @param {Restored} planned @param {Child} [remark] */
function showPlan(planned, remark) {
  const { way, conflict } = trip;
  const isUnsettled =
    !conflict && [planned, ...(planned.elsewhere ?? [])].some(({ conflicts }) => conflicts.length > 0);
  const forking = "The conversation is forked from before these prompts, if its agent allows. The original stays.";
  enter(
    "planned",
    remark,
    ...describePlan(planned, way.whenUnchanged ?? "Nothing would change: it is like that already."),
    way.forksConversation && element("p", "muted", forking),
  );
  fill(part("plan-target"), planned.action ?? describe(planned.target));
  overlaps.hidden = !way.canOverlap || !(isUnsettled || conflict);
  part("outside-choice").hidden = way.route !== "rewind-prompts" || !(trip.outside || planned.left_alone.length > 0);
  if ((changesFiles(planned) || way.forksConversation) && !isUnsettled) agreeable = planned;
  disable(confirm, !agreeable);
}

/** @param {unknown} error */
const fail = (error) => enter("failed", problem(error));

function plan() {
  enter("planning", element("p", "muted", "Working out what would change…"));
  return latest.run(async (signal) => showPlan(await request(trip, true, signal)), fail);
}

/** @param {Trip} going @param {Restored} agreed @param {AbortSignal} signal Ends it only before anything changes. */
async function carryOut(going, agreed, signal) {
  enter("planning", progressMeter("Checking that the plan still holds…"));
  const now = await request(going, true, signal);
  if (!isSamePlan(agreed, now)) {
    return showPlan(now, element("p", "warning", "Things changed after the plan was made. This is the new plan."));
  }
  enter("running", progressMeter("Working…"));
  try {
    const outcome = await request(going, false);
    report(going, outcome, dialog.open && !signal.aborted);
  } catch (error) {
    if (!signal.aborted) throw error;
    complain(error);
  } finally {
    going.onDone();
  }
}

/** What the user has to do next, or know. @param {Restored} outcome @returns {Child[]} */
function afterword({ conversation, elsewhere = [] }) {
  const { error, resume_command } = conversation ?? {};
  return [
    ...elsewhere.flatMap(({ worktree, undo }) =>
      undo
        ? [element("p", "", `Files changed in ${worktree} too. To take that back, run there:`), commandToCopy(undo)]
        : [],
    ),
    error && element("p", "warning", `The conversation was not rewound. ${capitalized(error)}`),
    resume_command && element("p", "", "To go on from there, leave the agent and run:"),
    resume_command && commandToCopy(resume_command),
  ].filter(Boolean);
}

/** @param {Trip} gone @param {Restored} outcome @param {boolean} isInView */
function report({ session, way, conflict, onDone }, outcome, isInView) {
  const { files, refs, safety, conflicts, warnings } = outcome;
  const moved = refs.length ? `, ${count(refs.length, "ref")} moved` : "";
  const marked =
    conflict === "markers" && conflicts.length ? ` Settle the overlaps in ${count(conflicts.length, "file")}.` : "";
  const summary = `${way.done(outcome)}: ${count(files.length, "file")} changed${moved}.${marked}`;
  const undo = safety ? () => offer(session, undoing(safety, "Take back"), onDone) : undefined;
  const next = afterword(outcome);
  if (!isInView && stage === "running" && !dialog.open) stage = "ended";
  if (!isInView && next.length > 0) return showNotice(element("div", "", summary, ...next), undo);
  announce(summary, { undo, warnings });
  if (!isInView) return;
  enter("ended", element("p", "", summary), ...warningsOf(outcome), leftAloneIn(outcome), ...next);
  if (next.length === 0) return dialog.close();
  (part("plan").querySelector("button") ?? part("plan-close")).focus();
}

dialog.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.name === "way") trip = { ...trip, way: journey.ways[Number(target.value)] };
  else if (target.name === "conflict") trip = { ...trip, conflict: target.value };
  else trip = { ...trip, outside: outside.checked };
  void plan();
});
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  latest.cancel();
  if (stage === "running") showNotice(progressMeter("Still working…"));
});
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  const agreed = agreeable;
  if (stage === "failed") void plan();
  else if (agreed) void latest.run((signal) => carryOut(trip, agreed, signal), fail);
});
