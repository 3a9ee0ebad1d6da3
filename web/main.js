// Joins the parts of the page, and lists what the user can do.

import { listActions } from "./action-list.js";
import { onTravel, readAddress, writeAddress } from "./address.js";
import { Connection } from "./connection.js";
import { searchContents } from "./content-search.js";
import { Detail } from "./detail.js";
import { Diff } from "./diff.js";
import { find, part } from "./dom.js";
import { backTo, fileFrom, fileInDiff, undoing } from "./journeys.js";
import { bindCommands } from "./keys.js";
import { deleteName, nameSnapshot, saveMilestone } from "./naming.js";
import { takeBack } from "./notices.js";
import { offer } from "./restore.js";
import { SessionActions } from "./session-actions.js";
import { drawSessionHeader } from "./session-header.js";
import { Sessions } from "./sessions.js";
import { hasFiles, WORK } from "./snapshots.js";
import { applyTheme, toggleTheme } from "./theme.js";
import { Timeline } from "./timeline.js";

/** @import { Cause, Place } from "./address.js" */
/** @import { FileChange, Found, Session, Snapshot } from "./api.js" */
/** @import { Journey } from "./journeys.js" */

/** @type {Diff} */
const diff = new Diff({
  canRestore: (change) => Boolean(fileJourney(change)),
  onRestore: (change) => goBack(fileJourney(change)),
  onHistory: ({ path }) => showHistory(path),
});
const detail = new Detail(diff);
const timeline = new Timeline({ onSelect: showSelection, onOpen: openDiff });
const sessions = new Sessions(showSession);
const sessionActions = new SessionActions(sessions, () => refresh());
/** What the address asks for, until its session is shown. @type {Place | undefined} */
let destination;

/** @param {Place} place */
function travel(place) {
  destination = place;
  sessions.goTo(place.session);
}

/** @param {Session} session @param {boolean} isPicked */
function showSession(session, isPicked) {
  const snapshot = destination?.session === session.id ? destination.snapshot : undefined;
  destination = undefined;
  if (isPicked && readAddress().session !== session.id) writeAddress({ session: session.id }, "jump");
  drawSessionHeader(session);
  timeline.show(session, snapshot);
}

/** @param {Cause} cause */
function showSelection(cause) {
  const [session, { selected: snapshot, marked }] = [sessions.selected, timeline];
  const pair = marked && snapshot && snapshot !== WORK ? timeline.inOrder(marked, snapshot) : undefined;
  detail.show(session && snapshot && { session, snapshot, pair });
  if (snapshot) writeAddress({ session: session?.id, snapshot: snapshot.id }, cause);
  else document.body.classList.remove("reading");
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
  if (snapshot) timeline.arriveAt(snapshot, "jump");
  void sessions.refresh();
  timeline.refresh();
  detail.refresh();
}

/** @param {(session: Session) => unknown} action */
const onSession = (action) => () => void (sessions.selected && action(sessions.selected));

/** @param {(snapshot: Snapshot, session: Session) => unknown} action */
const onSnapshot = (action) => onSession((session) => timeline.selected && action(timeline.selected, session));

/** @param {Journey | undefined} journey */
function goBack(journey) {
  if (journey && sessions.selected) offer(sessions.selected, journey, refresh);
}

/** @param {FileChange} change */
function fileJourney(change) {
  const [session, snapshot] = [sessions.selected, timeline.selected];
  return session && snapshot && hasFiles(session) ? fileInDiff(change, detail.sides, snapshot) : undefined;
}

/** @param {string | undefined} path None for the whole timeline. */
function showHistory(path) {
  timeline.filter.reset(path);
  diff.narrowTo(path ?? "");
  openTimeline();
}

/** @param {Found} found */
function showFound({ id, path }) {
  timeline.filter.reset();
  detail.browseAgainstDisk();
  diff.narrowTo(path);
  timeline.goTo(id, "jump");
  openDiff(true);
}

/** @param {Found} found */
const restoreFound = ({ id, path }) => goBack(fileFrom(id, path));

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
    {
      key: "g",
      help: "Search in files",
      run: onSession((session) => searchContents(session, { onShow: showFound, onRestore: restoreFound })),
      button: "grep",
    },
    {
      key: "h",
      help: "A file’s history, or all again",
      run: () => showHistory(timeline.filter.value.path ? undefined : diff.currentFile?.path),
    },
    { key: "f", help: "Next kind of snapshot", run: () => timeline.filter.nextKind() },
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
      run: onSession((session) => saveMilestone(session, refresh)),
      button: "save",
    },
    {
      key: "m",
      help: "Name this snapshot",
      run: onSnapshot((snapshot, session) => nameSnapshot(session, snapshot, refresh)),
      button: "name",
    },
    {
      key: "x",
      help: "Delete its name",
      run: onSnapshot((snapshot, session) => deleteName(session, snapshot, refresh)),
      button: "delete-name",
    },
    {
      key: "r",
      help: "Restore its files",
      run: onSnapshot((snapshot) => goBack(backTo(snapshot, "restore"))),
      button: "restore",
    },
    {
      key: "w",
      help: "Rewind to it",
      run: onSnapshot((snapshot) => goBack(backTo(snapshot, "rewind"))),
      button: "rewind",
    },
    {
      key: "b",
      help: "Undo only its action",
      run: onSnapshot(({ id }) => goBack(undoing(id, "Undo"))),
      button: "undo",
    },
    {
      key: "a",
      help: "List the actions to undo",
      run: onSession((session) => listActions(session, ({ id }) => goBack(undoing(id, "Undo")))),
      button: "actions",
    },
    { key: "z", help: "Take back the last change", run: takeBack, button: "take-back" },
  ],
  Sessions: [
    { key: "N", help: "New session", run: () => sessionActions.create(), button: "new-session" },
    {
      key: "F",
      help: "Fork this snapshot",
      run: onSnapshot((snapshot) => sessionActions.fork(snapshot)),
      button: "fork",
    },
    {
      key: "W",
      help: "Worktree on or off",
      run: onSession((session) => sessionActions.switchWorktree(session)),
      button: "switch-worktree",
    },
    { key: "S", help: "Sync with its base", run: onSession((session) => sessionActions.sync(session)), button: "sync" },
    {
      key: "M",
      help: "Merge the session",
      run: onSession((session) => sessionActions.merge(session)),
      button: "merge",
    },
    {
      key: "X",
      help: "Remove the session",
      run: onSession((session) => sessionActions.remove(session)),
      button: "remove",
    },
    {
      key: "B",
      help: "Bring its worktree back",
      run: onSession((session) => sessionActions.resume(session)),
      button: "resume",
    },
  ],
});

part("file-history-end").addEventListener("click", () => showHistory(undefined));
for (const closer of document.querySelectorAll("dialog .close")) {
  closer.addEventListener("click", () => closer.closest("dialog")?.close());
}
// Edits that no checkpoint has caught raise no event, and are made in another window.
addEventListener("focus", () => {
  if (!sessions.selected) return;
  sessions.refreshSoon();
  detail.refresh();
});

applyTheme();
timeline.focus();
travel(readAddress());
onTravel(travel);
new Connection((isReconnected) => {
  if (isReconnected) return refresh();
  sessions.refreshSoon();
  timeline.refresh();
  detail.refresh();
}).start();
