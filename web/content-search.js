// The dialog that searches every version of every file on a timeline.

import * as api from "./api.js";
import { button, element, fill, find, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { emptyState, problem } from "./pieces.js";
import { count, dayAndClock, shortId } from "./words.js";

/** @import { Found, Session } from "./api.js" */
/** @typedef {{onShow: (found: Found) => void, onRestore: (found: Found) => void}} Listeners */

const LINES_SHOWN = 5;
const CHARACTERS_SHOWN = 240;

const dialog = find("grep-dialog", HTMLDialogElement);
const input = find("grep-input", HTMLInputElement);
const results = part("grep-results");
const latest = new Latest();
/** @type {{session: Session, listeners: Listeners} | undefined} */
let scope;

/** The last results stay, so that the user can go through them. @param {Session} session @param {Listeners} listeners */
export function searchContents(session, listeners) {
  if (scope?.session.id !== session.id) {
    latest.cancel();
    fill(results);
  }
  scope = { session, listeners };
  dialog.showModal();
  input.select();
}

/** The part of a long line that has the text. @param {string} line @param {string} text */
function excerpt(line, text) {
  if (line.length <= CHARACTERS_SHOWN) return line;
  const start = Math.max(0, line.toLowerCase().indexOf(text.toLowerCase()) - CHARACTERS_SHOWN / 4);
  const end = start + CHARACTERS_SHOWN;
  return (start > 0 ? "…" : "") + line.slice(start, end) + (end < line.length ? "…" : "");
}

/** @param {Found} found @param {string} pattern */
function drawFound(found, pattern) {
  const { id, path, timestamp, matches } = found;
  /** @param {string} label @param {keyof Listeners} listener */
  const action = (label, listener) => {
    const run = () => {
      dialog.close();
      scope?.listeners[listener](found);
    };
    return set(button("", run, label), { "aria-label": `${label.replace("…", "")} ${path} in ${shortId(id)}` });
  };
  const lines = matches
    .slice(0, LINES_SHOWN)
    .map(({ line, text }) => element("code", "match", `${line}: ${excerpt(text, pattern)}`));
  return element(
    "div",
    "result",
    element("code", "what", path),
    element("time", "muted", dayAndClock(timestamp)),
    action("Show", "onShow"),
    action("Restore…", "onRestore"),
    ...lines,
    matches.length > lines.length &&
      element("span", "match muted", `and ${count(matches.length - lines.length, "more line")}`),
  );
}

/** @param {string} id */
const isOn = (id) => find(id, HTMLInputElement).checked;

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  const [session, pattern] = [scope?.session, input.value];
  if (!session) return;
  const query = {
    pattern,
    ignore_case: !isOn("grep-case"),
    word: isOn("grep-word"),
    fixed: !isOn("grep-regex"),
    extended: isOn("grep-regex"),
  };
  fill(results, element("p", "muted", "Searching…"));
  void latest.run(
    async (signal) => {
      const { results: all, truncated } = await api.grep(session.id, query, signal);
      fill(
        results,
        ...all.map((found) => drawFound(found, pattern)),
        all.length === 0 && emptyState("Nothing matches", "No text file in this timeline’s snapshots has that."),
        truncated && element("p", "muted", "There are more matches. Narrow the search to see them."),
      );
    },
    (error) => fill(results, problem(error)),
  );
});
