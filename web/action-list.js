// The dialog that lists what was done in a worktree, each with its Undo.

import * as api from "./api.js";
import { button, element, fill, find, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { emptyState, problem } from "./pieces.js";
import { dayAndClock } from "./words.js";

/** @import { Action, Session } from "./api.js" */

const PAGE = 20;

const dialog = find("actions-dialog", HTMLDialogElement);
const list = part("action-list");
const latest = new Latest();

/** @param {Session} session @param {(action: Action) => void} onUndo */
export function listActions(session, onUndo) {
  /** @param {Action} action */
  function drawAction(action) {
    const undo = () => {
      dialog.close();
      onUndo(action);
    };
    return element(
      "div",
      "result",
      element("span", "what", action.title),
      element("time", "muted", dayAndClock(action.timestamp)),
      set(button("", undo, "Undo…"), { "aria-label": `Undo ${action.title}` }),
    );
  }
  const load = (/** @type {number} */ limit) =>
    latest.run(
      async (signal) => {
        const actions = await api.actions(session.id, limit, signal);
        const older = actions.length === limit && button("quiet", () => void load(limit + PAGE), "Show older");
        const none = actions.length === 0 && emptyState("No action to undo", "Git commands and restores show here.");
        fill(list, ...actions.map(drawAction), older, none);
        (list.querySelectorAll("button")[limit - PAGE] ?? list).focus();
      },
      (error) => fill(list, problem(error)),
    );
  fill(list, element("p", "muted", "Loading…"));
  dialog.showModal();
  void load(PAGE);
}

dialog.addEventListener("close", () => dialog.open || latest.cancel());
