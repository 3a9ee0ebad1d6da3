// The ways to look at a snapshot: which two states each compares.

import * as api from "./api.js";
import { DISK, handleOf, hasFiles, isFetched, isPrompt, keyOf, WORK } from "./snapshots.js";
import { shortId } from "./words.js";

/** @import { Changes, Prompt, Session, Snapshot, Span } from "./api.js" */

/**
 * @typedef {object} Comparison
 * @property {"answer" | "milestone" | "step" | "disk" | "pair" | "work"} id
 * @property {string} label
 * @property {(from: string | null) => string} caption Given the snapshot on the old side, or null for HEAD.
 * @property {(isQuick: boolean, signal: AbortSignal) => Promise<Changes>} changes
 * @property {unknown} [basis] While this stays the same, so do the changes.
 * @property {boolean} [isLive] The files on disk are one of its sides.
 * @property {string} [newer] The snapshot on the new side.
 * @property {[string, string]} whenEmpty A heading and some advice.
 */

/**
 * The most telling comes first.
 * @param {Session} session @param {Snapshot} snapshot @param {AbortSignal} signal
 * @returns {Promise<{comparisons: Comparison[], prompt?: Prompt}>}
 */
export async function comparisonsOf(session, snapshot, signal) {
  if (snapshot === DISK) return { comparisons: [sinceLatest(session)] };
  if (snapshot === WORK) return { comparisons: [work(session)] };
  const disk = hasFiles(session) ? [againstDisk(session, snapshot)] : [];
  if (isFetched(snapshot)) return { comparisons: [sinceMilestone(session, snapshot), ...disk] };
  const comparisons = [step(session, snapshot), ...disk];
  if (snapshot.kind === "milestone") {
    const [previous] = await api.timeline(session.id, { kind: "milestone", before: snapshot.id, limit: 1 }, signal);
    comparisons.unshift(sinceMilestone(session, snapshot, previous));
  }
  if (!isPrompt(snapshot)) return { comparisons };
  const prompt = await api.prompt(session.id, snapshot.id, signal);
  return { comparisons: [answer(snapshot, prompt), ...comparisons], prompt };
}

/** @param {Session} session @param {Span} span @returns {Pick<Comparison, "changes" | "basis" | "isLive" | "newer">} */
const over = (session, span) => ({
  changes: (quick, signal) => api.diff(session.id, { ...span, quick }, signal),
  basis: span,
  isLive: !span.to,
  newer: span.to,
});

/** @param {Session} session @param {Snapshot} older @param {Snapshot} newer @returns {Comparison} */
export const between = (session, older, newer) => ({
  ...over(session, { from: keyOf(older), to: newer === DISK ? undefined : keyOf(newer) }),
  id: "pair",
  label: "Two snapshots",
  caption: () => `From ${handleOf(older)} to ${handleOf(newer)}`,
  whenEmpty: ["No differences", "Both hold the same files."],
});

/** @param {Snapshot} marked @returns {Comparison} */
export const halfPicked = (marked) => ({
  id: "pair",
  label: "Two snapshots",
  caption: () => `Comparing with ${handleOf(marked)}`,
  changes: async () => ({ files: [], from: null }),
  whenEmpty: ["Pick the other snapshot", "Select it in the timeline. You can search for it first."],
});

/** @param {Session} session @returns {Comparison} */
const sinceLatest = (session) => ({
  ...over(session, {}),
  id: "step",
  label: "Since last snapshot",
  caption: (from) => `From ${from ? "the latest snapshot" : "HEAD"} to the files on disk`,
  whenEmpty: ["Nothing new on disk", "No file has changed since the latest snapshot."],
});

/** @param {Session} session @returns {Comparison} */
const work = (session) => ({
  id: "work",
  label: "Against its base",
  caption: () =>
    session.worktree === "shared"
      ? "What its agent’s tool calls changed"
      : `Its own changes against ${session.base_branch ?? "its base"}, committed or not`,
  changes: (quick, signal) => api.work(session.id, quick, signal),
  isLive: true,
  whenEmpty: ["No work to review", "The session has no changes that its base lacks."],
});

/** @param {Session} session @param {Snapshot} snapshot @returns {Comparison} */
const step = (session, snapshot) => ({
  ...over(session, { to: snapshot.id }),
  id: "step",
  label: "This step",
  caption: (from) => `From ${from ? "the snapshot before" : "HEAD at that time"} to ${handleOf(snapshot)}`,
  whenEmpty: ["No file changed in this step", "This snapshot holds the same files as there were before it."],
});

/** The base that its row's counts use. @param {Session} session @param {Snapshot} snapshot @param {Snapshot} [previous] @returns {Comparison} */
const sinceMilestone = (session, snapshot, previous) => ({
  ...over(session, { to: keyOf(snapshot), against: "milestone" }),
  basis: [snapshot.oid, snapshot.files_changed, previous?.oid],
  id: "milestone",
  label: previous ? "Since last milestone" : "This milestone",
  caption(from) {
    const base = from && (from === previous?.id ? handleOf(previous) : shortId(from));
    return `From ${base ?? "HEAD at that time"} to ${handleOf(snapshot)}`;
  },
  whenEmpty: ["No differences", "Both hold the same files."],
});

/** @param {Session} session @param {Snapshot} snapshot @returns {Comparison} */
const againstDisk = (session, snapshot) => ({
  ...between(session, snapshot, DISK),
  id: "disk",
  label: "Against the disk",
});

/** @param {Snapshot} snapshot @param {Prompt} prompt @returns {Comparison} */
const answer = (snapshot, prompt) => ({
  id: "answer",
  label: "The agent’s answer",
  caption: () => "What the agent’s tool calls changed",
  changes: async () => ({ files: prompt.files, from: snapshot.id }),
  basis: prompt,
  newer: prompt.answered ?? undefined,
  whenEmpty: whyNoAnswer(prompt),
});

/** @param {Prompt} prompt @returns {[string, string]} */
function whyNoAnswer({ unfinished, left_out }) {
  if (unfinished) return ["No change is recorded yet", "Choose “Against the disk” to see what has changed since."];
  if (left_out.length > 0) return ["No checkpoint holds the agent’s changes", "They are named above."];
  return ["The agent has changed no file", "What it changes in answer to this prompt shows here."];
}
