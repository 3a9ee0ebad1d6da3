// The ways to look at a snapshot: which two states each compares.

import * as api from "./api.js";
import { DISK, handleOf, hasFiles } from "./snapshots.js";
import { shortId } from "./words.js";

/** @import { Prompt, Session, Snapshot, Span } from "./api.js" */

/**
 * @typedef {object} Comparison
 * @property {"answer" | "milestone" | "step" | "disk" | "pair"} id
 * @property {string} label
 * @property {string} caption
 * @property {Span} [span] Left out when there is nothing to compare.
 * @property {boolean} [isLive] The files on disk are one of its sides.
 * @property {[string, string]} whenEmpty A heading and some advice.
 */

/**
 * The most telling comes first.
 * @param {Session} session @param {Snapshot} snapshot @param {AbortSignal} signal
 * @returns {Promise<{comparisons: Comparison[], prompt?: Prompt}>}
 */
export async function comparisonsOf(session, snapshot, signal) {
  if (snapshot === DISK) return { comparisons: [sinceLatest()] };
  const comparisons = [step(snapshot), ...(hasFiles(session) ? [againstDisk(snapshot)] : [])];
  if (snapshot.kind === "prompt") {
    const prompt = await api.prompt(session.id, snapshot.id, signal);
    return { comparisons: [answer(snapshot, prompt), ...comparisons], prompt };
  }
  if (snapshot.kind === "milestone") {
    const [previous] = await api.timeline(session.id, { kind: "milestone", before: snapshot.id, limit: 1 }, signal);
    if (previous)
      comparisons.unshift({ ...between(previous, snapshot), id: "milestone", label: "Since last milestone" });
  }
  return { comparisons };
}

/** @param {Snapshot} older @param {Snapshot} newer @returns {Comparison} */
export const between = (older, newer) => ({
  id: "pair",
  label: "Two snapshots",
  caption: `From ${handleOf(older)} to ${handleOf(newer)}`,
  span: { from: older.id, to: newer === DISK ? undefined : newer.id },
  isLive: newer === DISK,
  whenEmpty: ["No differences", "Both hold the same files."],
});

/** @param {Snapshot} marked @returns {Comparison} */
export const halfPicked = (marked) => ({
  id: "pair",
  label: "Two snapshots",
  caption: `Comparing with ${handleOf(marked)}`,
  whenEmpty: ["Pick the other snapshot", "Select it in the timeline. You can search for it first."],
});

/** @returns {Comparison} */
const sinceLatest = () => ({
  id: "step",
  label: "Since last snapshot",
  caption: "From the latest snapshot to the files on disk",
  span: {},
  isLive: true,
  whenEmpty: ["Nothing new on disk", "No file has changed since the latest snapshot."],
});

/** @param {Snapshot} snapshot @returns {Comparison} */
const step = (snapshot) => ({
  id: "step",
  label: "This step",
  caption: `From the snapshot before to ${handleOf(snapshot)}`,
  span: { to: snapshot.id },
  whenEmpty: ["No file changed in this step", "This snapshot holds the same files as the one before it."],
});

/** @param {Snapshot} snapshot @returns {Comparison} */
const againstDisk = (snapshot) => ({ ...between(snapshot, DISK), id: "disk", label: "Against the disk" });

/** @param {Snapshot} snapshot @param {Prompt} prompt @returns {Comparison} */
const answer = (snapshot, { answered }) => ({
  id: "answer",
  label: "The agent’s answer",
  caption: answered ? `From the prompt to the agent’s last step, ${shortId(answered)}` : "",
  span: answered ? { from: snapshot.id, to: answered } : undefined,
  whenEmpty: ["The agent has changed no file", "What it changes in answer to this prompt shows here."],
});
