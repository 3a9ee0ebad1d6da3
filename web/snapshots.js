// What each kind of snapshot is called, and its shape.

import { dayAndClock, shortId } from "./words.js";

/** @import { Session, Snapshot } from "./api.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {{word: string, shape: IconName, tone: string}} Look */

/** The files on disk, which head the timeline as if they were a snapshot. @type {Snapshot} */
export const DISK = {
  id: "disk",
  oid: "",
  worktree: "",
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

/** A session's work against its base, which is listed in the same way. @type {Snapshot} */
export const WORK = { ...DISK, id: "work", kind: "work", message: "The session’s work" };

/** @param {Snapshot} snapshot */
export const isStored = (snapshot) => snapshot !== DISK && snapshot !== WORK;

/** A milestone from another repository, which is on no timeline. @param {Snapshot} snapshot */
export const isFetched = (snapshot) => snapshot.worktree === null;

/** The kind that it was taken as, which a name does not change. @param {Snapshot} snapshot */
export const originOf = (snapshot) => snapshot.origin ?? snapshot.kind;

/** @param {Snapshot} snapshot */
export const isPrompt = (snapshot) => originOf(snapshot) === "prompt";

/** It stands for a command, a restore, a prompt or a tool call. @param {Snapshot} snapshot */
export const isAction = (snapshot) =>
  !isFetched(snapshot) && ["guard", "commit", "add", "safety", "prompt", "after-tool"].includes(originOf(snapshot));

/** What a request calls it. A name would not do, since that can move. @param {Snapshot} snapshot */
export const keyOf = (snapshot) => (isFetched(snapshot) ? snapshot.oid : snapshot.id);

/** @type {Record<string, Look>} */
const LOOKS = {
  disk: { word: "Now", shape: "folder", tone: "plain" },
  work: { word: "Review", shape: "branch", tone: "plain" },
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

/** Its kind, its words and its time. @param {Snapshot} snapshot */
export const describe = (snapshot) =>
  [lookOf(snapshot).word, !snapshot.name && titleOf(snapshot), dayAndClock(snapshot.timestamp)]
    .filter(Boolean)
    .join(" · ");

/** @param {Session} session */
export const hasFiles = (session) => session.worktree === "present" || session.worktree === "shared";

/** Whose files a change in this session changes, if not its own. @param {Session} session */
export function sharingOf({ worktree, host, path }) {
  if (worktree !== "shared") return undefined;
  const place = host?.kind === "main" ? "the main checkout" : "the checkout that it shares";
  return `This session has no worktree of its own, so this changes ${place}: ${path}`;
}
