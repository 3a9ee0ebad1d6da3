// The ways back that the page offers: what each asks of the server, and its words.

import { handleOf, isPrompt, keyOf } from "./snapshots.js";
import { count, shortId } from "./words.js";

/** @import { FileChange, Restored, Snapshot, WayBack } from "./api.js" */

/**
 * @typedef {object} Way
 * @property {[string, string]} choice Its name and its meaning, among other ways.
 * @property {WayBack} route
 * @property {object} request
 * @property {string} verb
 * @property {(outcome: Restored) => string} done
 * @property {string} [whenUnchanged]
 * @property {boolean} [canOverlap] It merges with later changes.
 * @property {boolean} [forksConversation]
 *
 * @typedef {{title: string, ways: Way[], first?: number}} Journey
 * @typedef {{older?: string, newer?: string}} Sides The snapshots of a diff. HEAD and the disk are none.
 */

/** @param {string} words @returns {Way["done"]} */
const doneTo = (words) => (outcome) => `${words} ${handleOf(outcome.target)}`;

/** @param {Snapshot} snapshot @param {"restore" | "rewind"} first @returns {Journey} */
export function backTo(snapshot, first) {
  if (first === "rewind" && isPrompt(snapshot)) return beforePrompt(snapshot);
  const oid = keyOf(snapshot);
  const restoring = /** @type {const} */ ({ route: "restore", verb: "Restore", done: doneTo("Restored") });
  return {
    title: `Go back to ${handleOf(snapshot)}`,
    first: first === "rewind" ? 1 : 0,
    ways: [
      { ...restoring, choice: ["Restore", "the files, and leave branches where they are"], request: { oid } },
      {
        choice: ["Rewind", "the files, and any reset, rebase or merge since"],
        route: "rewind",
        request: { oid },
        verb: "Rewind",
        done: doneTo("Rewound to"),
      },
      {
        ...restoring,
        choice: ["Move HEAD", "and its branch back too, past later commits"],
        request: { oid, head: true },
      },
      {
        choice: ["Merge", "only what was uncommitted into today’s files"],
        route: "restore",
        request: { oid, merge: true },
        verb: "Merge",
        done: doneTo("Merged"),
        canOverlap: true,
      },
    ],
  };
}

/** @param {Snapshot} prompt @returns {Journey} */
function beforePrompt(prompt) {
  /** @param {"both" | "files" | "conversation"} scope @param {Way["choice"]} choice @returns {Way} */
  const way = (scope, choice) => ({
    choice,
    route: "rewind-prompts",
    request: { prompt: prompt.id, scope },
    verb: "Rewind",
    done: ({ prompts = [], conversation }) =>
      scope === "conversation" && conversation?.error
        ? "Took nothing back"
        : `Took back ${count(prompts.length, "prompt")}`,
    whenUnchanged: "No file would change.",
    canOverlap: scope !== "conversation",
    forksConversation: scope !== "files",
  });
  return {
    title: "Rewind to before this prompt",
    ways: [
      way("both", ["Both", "the agent’s changes and its conversation; your own edits stay"]),
      way("files", ["Files only", "and the conversation stays as it is"]),
      way("conversation", ["Conversation only", "and the files stay as they are"]),
    ],
  };
}

/** Takes back one action, and keeps all that happened since. @param {string} action @param {string} verb @returns {Journey} */
export const undoing = (action, verb) => ({
  title: `${verb} one action, and keep what happened since`,
  ways: [
    {
      choice: [verb, ""],
      route: "undo",
      request: { action },
      verb,
      done: (outcome) => `Took back “${outcome.action}”`,
      whenUnchanged: "Nothing would change: nothing of it is left to take back.",
      canOverlap: true,
    },
  ],
});

/** @param {string} oid @param {string} path @param {Way["choice"]} choice @returns {Way} */
const fileWay = (oid, path, choice) => ({
  choice,
  route: "restore",
  request: { oid, paths: [`:(top,literal)${path}`] },
  verb: "Restore",
  done: doneTo(`Restored ${path} from`),
});

/** @param {string} id @param {string} path @returns {Journey} */
export const fileFrom = (id, path) => ({
  title: `Restore ${path} as it is in ${shortId(id)}`,
  ways: [fileWay(id, path, ["Restore", ""])],
});

/**
 * Each side of a diff restores only the path that the file has there. The selected snapshot's side comes first.
 * @param {FileChange} change @param {Sides} sides @param {Snapshot} selected @returns {Journey | undefined}
 */
export function fileInDiff({ path, old_path, status, not_compared }, { older, newer }, selected) {
  const isOlderSelected = older === selected.id || older === keyOf(selected);
  const versions = [];
  if (newer && status !== "deleted") versions.push({ side: "After", id: newer, path, isAbsent: false });
  if (older && (status !== "added" || isOlderSelected)) {
    versions.push({ side: "Before", id: older, path: old_path ?? path, isAbsent: status === "added" });
  }
  if (isOlderSelected) versions.reverse();
  if (versions.length === 0 || not_compared) return undefined;
  if (versions.length === 1) return fileFrom(versions[0].id, versions[0].path);
  const ways = versions.map(({ side, id, path: there, isAbsent }) =>
    fileWay(id, there, [side, `the change: ${isAbsent ? "no such file" : there} in ${shortId(id)}`]),
  );
  return { title: `Restore ${path}`, ways };
}
