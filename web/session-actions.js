// Making, forking, merging and removing sessions.

import * as api from "./api.js";
import { element } from "./dom.js";
import { ask, checkbox, textField } from "./form-dialog.js";
import { announce, complain, showNotice } from "./notices.js";
import { choice, commandToCopy } from "./pieces.js";
import { progressMeter } from "./progress.js";
import { handleOf, isPrompt, keyOf } from "./snapshots.js";
import { capitalized, count, shortId } from "./words.js";

/** @import { Landed, Session, Snapshot } from "./api.js" */
/** @import { Answers } from "./form-dialog.js" */
/** @import { Sessions } from "./sessions.js" */

export class SessionActions {
  #isSending = false;
  #sessions;
  #onDone;

  /** @param {Sessions} sessions @param {() => void} onDone */
  constructor(sessions, onDone) {
    this.#sessions = sessions;
    this.#onDone = onDone;
  }

  create() {
    ask({
      title: "New session",
      lead: "One piece of work, by you or by an agent.",
      verb: "Create",
      fields: [
        ...namingFields(),
        checkbox("worktree", "Give it a worktree and a branch of its own", true),
        checkbox("carry", "Copy the main checkout’s uncommitted changes into that"),
      ],
      submit: (answers) =>
        this.#add(answers, { no_worktree: !answers.worktree, carry: Boolean(answers.worktree && answers.carry) }),
    });
  }

  /** @param {Snapshot} snapshot */
  fork(snapshot) {
    ask({
      title: `Fork ${handleOf(snapshot)} into a new session`,
      lead: isPrompt(snapshot)
        ? "It gets a worktree with the files from just before this prompt, and the conversation if its agent allows."
        : "It gets a worktree on that snapshot’s commit, with what was uncommitted then.",
      verb: "Fork",
      fields: namingFields(),
      submit: (answers) => this.#add(answers, { from: keyOf(snapshot) }),
    });
  }

  /** @param {Answers} answers @param {{from?: string, carry?: boolean, no_worktree?: boolean}} options */
  async #add({ id = "", task }, options) {
    // The server would answer with that session, and make none.
    if (this.#sessions.has(id)) throw new Error(`there is a session named ${id} already`);
    const made = await api.addSession({ id, task, ...options });
    const warnings = (made.warnings ?? []).map((warning) => element("p", "muted", capitalized(warning)));
    const resuming = made.resume_command
      ? [" To go on with the conversation, run:", commandToCopy(made.resume_command)]
      : [];
    showNotice(element("div", "", `The session ${made.name} works in ${made.path}.`, ...resuming, ...warnings));
    this.#sessions.goTo(made.id);
    this.#onDone();
  }

  /** @param {Session} session */
  switchWorktree({ id, name, worktree }) {
    return this.#send(async () => {
      const switched = await api.switchWorktree(id, worktree === "shared" ? "enable" : "disable");
      announce(`The session ${name} now works in ${switched.path}.`, switched);
    });
  }

  /** @param {Session} session */
  resume({ id, name }) {
    return this.#send(async () => announce(`Brought back the worktree of ${name}.`, await api.resume(id)));
  }

  /** @param {() => Promise<void>} work */
  async #send(work) {
    if (this.#isSending) return;
    this.#isSending = true;
    showNotice(progressMeter("Working…"));
    await work().catch(complain);
    this.#isSending = false;
    this.#onDone();
  }

  /** @param {Session} session */
  merge(session) {
    const { id, name, base_branch, task, changed_files } = session;
    const strategies = [
      choice("strategy", "merge", "Merge", "and fast-forward if that is possible"),
      choice("strategy", "no-ff", "Merge commit", "even if a fast-forward would do"),
      choice("strategy", "squash", "Squash", "it all into one commit"),
      choice("strategy", "rebase", "Rebase", "its commits onto the branch"),
    ];
    strategies[0].querySelector("input")?.toggleAttribute("checked");
    /** @type {Landed | undefined} */
    let shown;
    /** @param {Answers} answers @param {AbortSignal} [signal] */
    const plan = (answers, signal) => api.merge(id, { ...mergeRequest(answers), dry_run: true }, signal);
    ask({
      title: `Merge ${name} into ${base_branch ?? "its base"}`,
      lead: "If they conflict, nothing changes. Then sync the session, and settle the conflict there.",
      verb: "Merge",
      fields: [
        element("div", "choices", ...strategies),
        checkbox("commit", "First commit what is uncommitted, untracked files too", changed_files > 0),
        textField("message", "Commit message"),
        task && element("p", "muted", `Without a message, a squash publishes the task: ${task}`),
      ],
      async preview(answers, signal) {
        shown = await plan(answers, signal);
        return `${changeOf(shown)}, without conflicts.`;
      },
      submit: async (answers) => {
        const agreed = shown;
        shown = await plan(answers);
        if (agreed && agreed.tree !== shown.tree)
          throw new Error(`the files have changed meanwhile, so nothing was merged; now ${changeOf(shown)}`);
        const landed = await api.merge(id, mergeRequest(answers));
        const undo = () => this.#takeLandingBack(session, landed);
        if (landed.from === landed.to)
          announce(`Nothing to merge: ${landed.branch} has all the work of ${name}.`, { warnings: landed.warnings });
        else announce(`Merged ${name} into ${moveOf(landed)}`, { undo, warnings: landed.warnings });
        this.#onDone();
      },
    });
  }

  /** @param {Session} session @param {Landed} merged */
  #takeLandingBack({ id, name }, merged) {
    /** @param {AbortSignal} [signal] */
    const plan = async (signal) => {
      const planned = await api.merge(id, { undo: true, dry_run: true }, signal);
      if (planned.takes_back === merged.to) return planned;
      throw new Error(`this is no longer the last merge of ${name}; in a terminal, take it back with: ${merged.undo}`);
    };
    ask({
      title: `Take back the merge of ${name}`,
      lead: "Later commits stay, and the session keeps its work.",
      verb: "Take back",
      preview: async (_, signal) => `${changeOf(await plan(signal))}.`,
      submit: async () => {
        await plan();
        const landed = await api.merge(id, { undo: true });
        const nothing = `Nothing changed: ${landed.branch} has nothing left of that merge.`;
        announce(landed.from === landed.to ? nothing : `Took ${name} off ${moveOf(landed)}`, {
          warnings: landed.warnings,
        });
        this.#onDone();
      },
    });
  }

  /** @param {Session} session */
  sync({ id, name, base_branch }) {
    ask({
      title: `Bring the new commits of ${base_branch ?? "its base"} into ${name}`,
      lead: "Its uncommitted work stays. Nothing is fetched.",
      verb: "Sync",
      fields: [checkbox("rebase", "Rebase its commits instead of merging")],
      submit: async ({ rebase }) => {
        const { commits, warnings } = await api.sync(id, { rebase: Boolean(rebase) });
        announce(`Brought ${count(commits, "commit")} into ${name}.`, { warnings });
        this.#onDone();
      },
    });
  }

  /** @param {Session} session */
  remove(session) {
    ask({
      title: `Remove the session ${session.name}`,
      lead:
        session.worktree === "shared"
          ? "It has no worktree of its own, so no file changes."
          : "Its commits and files are archived first, so you can bring it back. Large ignored files and folders, such as node_modules, are deleted for good.",
      verb: "Remove",
      fields: [checkbox("force", "Even if its agent is in the middle of a tool call")],
      submit: async ({ force }) => {
        const { archive, not_archived, warnings = [] } = await api.removeSession(session.id, Boolean(force));
        const lost = not_archived.length > 0 ? [`Deleted and not archived: ${not_archived.join(", ")}`] : [];
        const undo = archive ? () => void this.resume(session) : undefined;
        announce(`Removed the session ${session.name}.`, { undo, warnings: [...lost, ...warnings] });
        this.#onDone();
      },
    });
  }
}

const namingFields = () => [
  textField("id", "Name", { required: true, placeholder: "fix-login" }),
  textField("task", "Task", { placeholder: "Mend the login form" }),
];

/** @param {Landed} planned */
const changeOf = ({ branch, files_changed }) => `${count(files_changed, "file")} would change on ${branch}`;

/** @param {Landed} landed */
const moveOf = ({ branch, from, to, files_changed }) =>
  `${branch}: ${shortId(from)} → ${shortId(to)}, ${count(files_changed, "file")} changed.`;

/** @param {Answers} answers */
const mergeRequest = ({ strategy, commit, message }) => ({ strategy, message, commit: Boolean(commit) });
