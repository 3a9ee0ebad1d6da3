// What each kind of snapshot is called, and its shape.

import { shortId } from "./words.js";

/** @import { Session, Snapshot } from "./api.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {{word: string, shape: IconName, tone: string}} Look */

/** The files on disk, which head the timeline as if they were a snapshot. @type {Snapshot} */
export const DISK = {
  id: "disk",
  name: null,
  kind: "disk",
  message: "Files on disk",
  timestamp: "",
  files_changed: 0,
  insertions: 0,
  deletions: 0,
  branch: null,
  head: null,
  skipped: [],
};

/** @type {Record<string, Look>} */
const LOOKS = {
  disk: { word: "Now", shape: "folder", tone: "plain" },
  milestone: { word: "Milestone", shape: "diamond", tone: "milestone" },
  prompt: { word: "Prompt", shape: "bubble", tone: "prompt" },
  guard: { word: "Guard", shape: "shield", tone: "guard" },
  "before-tool": { word: "Agent", shape: "ring", tone: "plain" },
  "after-tool": { word: "Agent", shape: "ring", tone: "plain" },
  turn: { word: "Agent", shape: "ring", tone: "plain" },
  commit: { word: "Commit", shape: "ring", tone: "plain" },
  add: { word: "Guard", shape: "shield", tone: "guard" },
  watch: { word: "Watcher", shape: "ring", tone: "plain" },
  safety: { word: "Safety", shape: "back", tone: "plain" },
  rewind: { word: "Rewind", shape: "back", tone: "plain" },
  archive: { word: "Archive", shape: "box", tone: "plain" },
};

/** @param {Snapshot} snapshot @returns {Look} */
export const lookOf = (snapshot) => LOOKS[snapshot.kind] ?? { word: "Checkpoint", shape: "ring", tone: "plain" };

/** @param {Snapshot} snapshot */
export function titleOf({ name, kind, message }) {
  const line = message.split(/\r?\n/, 1)[0];
  if (name) return name;
  if (["guard", "commit", "add"].includes(kind)) return `before ${line}`;
  if (kind === "prompt") return line.replace(/^prompt: /, "");
  return line || (kind === "watch" ? "edits settled" : "checkpoint");
}

/** A word or two that stand for the snapshot in a sentence. @param {Snapshot} snapshot */
export const handleOf = (snapshot) =>
  snapshot === DISK ? "the files on disk" : (snapshot.name ?? shortId(snapshot.id));

/** @param {Session} session */
export const hasFiles = (session) => session.worktree === "present" || session.worktree === "shared";
