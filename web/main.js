// Joins the parts of the page, and lists what the user can do.

import * as api from "./api.js";
import { Connection } from "./connection.js";
import { Detail } from "./detail.js";
import { Diff } from "./diff.js";
import { fill, find, part, spelledOut } from "./dom.js";
import { bindCommands } from "./keys.js";
import { deleteName, nameSnapshot, saveMilestone } from "./naming.js";
import { announce, complain, takeBack } from "./notices.js";
import { offer } from "./restore.js";
import { Sessions } from "./sessions.js";
import { handleOf, hasFiles } from "./snapshots.js";
import { applyTheme, toggleTheme } from "./theme.js";
import { Timeline } from "./timeline.js";

/** @import { FileChange, Session, Snapshot } from "./api.js" */

const diff = new Diff((change) => withSelection(restoreFile, change));
const detail = new Detail(diff);
const timeline = new Timeline({ onSelect: showSelection, onOpen: openDiff });
const sessions = new Sessions(showSession);

/** @param {Session} session */
function showSession(session) {
  document.title = `${spelledOut(session.name)} · git milestone`;
  fill(part("session-name"), session.name);
  part("save").hidden = !hasFiles(session);
  part("resume").hidden = session.kind !== "session" || !["removed", "missing"].includes(session.worktree);
  timeline.show(session);
}

function showSelection() {
  const [session, { selected: snapshot, marked }] = [sessions.selected, timeline];
  detail.show(session && snapshot && { session, snapshot, pair: marked && timeline.inOrder(marked, snapshot) });
  if (!snapshot) document.body.classList.remove("reading");
}

/** In a narrow window the diff takes the timeline's place. @param {boolean} takesFocus */
function openDiff(takesFocus) {
  if (!timeline.selected) return;
  document.body.classList.add("reading");
  if (takesFocus || getComputedStyle(part("timeline")).visibility === "hidden") diff.focus();
}

function openTimeline() {
  document.body.classList.remove("reading");
  timeline.focus();
}

/** @param {Snapshot} [snapshot] One to select. */
function refresh(snapshot) {
  if (snapshot) timeline.selectOnArrival(snapshot.id);
  void sessions.refresh();
  timeline.refresh();
  detail.refresh();
}

/** @template T @param {(session: Session, snapshot: Snapshot, argument: T) => unknown} action @param {T} argument */
function withSelection(action, argument) {
  if (sessions.selected && timeline.selected) action(sessions.selected, timeline.selected, argument);
}

/** @param {Session} session @param {Snapshot} snapshot @param {"restore" | "rewind"} way */
function goBack(session, snapshot, way) {
  offer({
    session,
    id: snapshot.id,
    title: `Go back to ${handleOf(snapshot)}`,
    way,
    offersWays: true,
    onDone: refresh,
  });
}

/** @param {Session} session @param {Snapshot} snapshot @param {FileChange} change */
function restoreFile(session, snapshot, { path, old_path }) {
  const title = `Restore ${path} as it is in ${handleOf(snapshot)}`;
  offer({
    session,
    id: snapshot.id,
    title,
    way: "restore",
    paths: old_path ? [path, old_path] : [path],
    onDone: refresh,
  });
}

/** @param {Session} session */
async function resume({ id, name }) {
  const { warnings } = await api.resume(id);
  announce([`Brought back the worktree of ${name}.`, ...warnings].join(" "));
  refresh();
}

function compare() {
  timeline.toggleMark();
  if (timeline.marked) openTimeline();
}

function leave() {
  if (timeline.marked && document.activeElement === part("timeline")) timeline.toggleMark();
  openTimeline();
}

function search() {
  openTimeline();
  find("search", HTMLInputElement).select();
  part("search").focus();
}

/** @param {1 | -1} step */
function moveInDiff(step) {
  openDiff(false);
  diff.move(step);
}

bindCommands({
  Move: [
    { key: "j", help: "Older snapshot", run: () => timeline.move(1), repeats: true },
    { key: "k", help: "Newer snapshot", run: () => timeline.move(-1), repeats: true },
    { key: "n", help: "Next file", run: () => moveInDiff(1), repeats: true },
    { key: "p", help: "Previous file", run: () => moveInDiff(-1), repeats: true },
    { key: "]", help: "Next session", run: () => sessions.move(1) },
    { key: "[", help: "Previous session", run: () => sessions.move(-1) },
    { key: "Escape", help: "Back to the timeline", run: leave, button: "back" },
  ],
  Look: [
    { key: "/", help: "Search", run: search },
    { key: "f", help: "Next kind of snapshot", run: () => timeline.nextKind() },
    { key: "d", help: "Next kind of diff", run: () => detail.nextComparison() },
    { key: "c", help: "Compare with another", run: compare, button: "compare" },
    { key: "u", help: "Look at the disk again", run: () => refresh() },
    { key: "t", help: "Light or dark", run: toggleTheme, button: "theme" },
    { key: "?", help: "These keys", run: () => find("help-dialog", HTMLDialogElement).showModal(), button: "help" },
  ],
  Change: [
    {
      key: "s",
      help: "Save a milestone",
      run: () => sessions.selected && saveMilestone(sessions.selected, refresh),
      button: "save",
    },
    { key: "m", help: "Name this snapshot", run: () => withSelection(nameSnapshot, refresh), button: "name" },
    { key: "x", help: "Delete its name", run: () => withSelection(deleteName, refresh), button: "delete-name" },
    { key: "r", help: "Restore its files", run: () => withSelection(goBack, "restore"), button: "restore" },
    { key: "w", help: "Rewind to it, branches too", run: () => withSelection(goBack, "rewind"), button: "rewind" },
    { key: "z", help: "Take back the last change", run: takeBack, button: "take-back" },
  ],
});

part("resume").addEventListener("click", () => sessions.selected && resume(sessions.selected).catch(complain));
for (const closer of document.querySelectorAll("dialog .close")) {
  closer.addEventListener("click", () => closer.closest("dialog")?.close());
}
// Edits that no checkpoint has caught do not show in the poll, and are made in another window.
addEventListener("focus", () => {
  if (!sessions.selected) return;
  sessions.refreshSoon();
  detail.refresh();
});

applyTheme();
timeline.focus();
new Connection((isReconnected) => {
  if (isReconnected) return refresh();
  sessions.refreshSoon();
  timeline.refresh();
  detail.refresh();
}).start();
