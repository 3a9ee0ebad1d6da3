// What the selected snapshot is, and the buttons for what can be done with it.

import { element, fill, part } from "./dom.js";
import { icon } from "./icons.js";
import { someOf } from "./pieces.js";
import { hasFiles, isAction, isFetched, isPrompt, isStored, lookOf, originOf, titleOf, WORK } from "./snapshots.js";
import { count, dayAndClock, shortId } from "./words.js";

/** @import { Prompt, Snapshot } from "./api.js" */
/** @import { Subject } from "./detail.js" */

const TITLE_LENGTH = 120;

/** @param {Subject | undefined} subject @param {boolean} isOther Than the snapshot that was drawn last. */
export function drawHeader(subject, isOther) {
  drawActions(subject);
  if (!subject) return;
  const { snapshot } = subject;
  drawFacts(snapshot);
  // A prompt's whole text is on the screen already, or on its way.
  if (!isOther && isPrompt(snapshot)) return;
  drawWords(titleOf(snapshot), snapshot.message);
  fill(part("answer-note"));
  part("commands").hidden = true;
}

/** @param {Subject} subject @param {Prompt} prompt */
export function drawPrompt({ session, snapshot }, { text, commands, left_out, unfinished, can_rewind }) {
  const [first, ...rest] = linesOf(text);
  // Its first line is its title, if that fits.
  if (snapshot.name || first.length > TITLE_LENGTH) drawWords(titleOf(snapshot), text);
  else drawWords(first, rest.join("\n"));
  const notes = [
    !can_rewind && "This prompt was taken back.",
    unfinished && "A tool call has not reported its end, so its changes may be on disk only.",
    left_out.length > 0 && `Changed too, and in no checkpoint: ${someOf(left_out)}`,
  ];
  fill(part("answer-note"), notes.filter(Boolean).join(" "));
  part("commands").hidden = commands.length === 0;
  fill(part("commands-summary"), `The agent ran ${count(commands.length, "command")}`);
  fill(part("commands-list"), ...commands.map((command) => element("li", "", element("code", "", command))));
  part("rewind").hidden = part("undo").hidden = !can_rewind || !hasFiles(session);
}

/** @param {string} text */
const linesOf = (text) => text.trim().split(/\r?\n/);

/** @param {string} text */
const letters = (text) => text.toLowerCase().replaceAll(/^prompt: |[^\p{L}\p{N}]/gu, "");

/** @param {Snapshot} snapshot */
function drawFacts(snapshot) {
  const { word, shape, tone } = lookOf(snapshot);
  const { id, timestamp, branch, head, skipped } = snapshot;
  const place = [isFetched(snapshot) && "fetched, saved", branch && `on ${branch}`, head && `at ${shortId(head)}`];
  const facts = timestamp ? [element("code", "", shortId(id)), element("span", "", dayAndClock(timestamp))] : [];
  const badge = element("span", `badge ${tone}`, icon(shape), word);
  fill(part("detail-facts"), badge, ...facts, place.filter(Boolean).join(" "));
  fill(part("skipped"), skipped.length > 0 && `Not saved: ${someOf(skipped)}`);
}

/** The message is shown only if it says more than the title. @param {string} title @param {string} message */
function drawWords(title, message) {
  const lines = letters(title).includes(letters(message)) ? [] : linesOf(message);
  const drawn = element("div", "", ...lines.map((line) => element("p", "", line)));
  const quote = part("message");
  fill(part("detail-title"), title);
  quote.hidden = lines.length === 0;
  // Drawing the same text again would lose the place in it.
  if (!quote.firstChild?.isEqualNode(drawn)) fill(quote, drawn);
}

/** @param {Subject | undefined} subject */
function drawActions(subject) {
  const snapshot = subject && isStored(subject.snapshot) ? subject.snapshot : undefined;
  const canRestore = Boolean(subject && snapshot && hasFiles(subject.session));
  const focused = document.activeElement;
  part("restore").hidden = part("rewind").hidden = !canRestore;
  part("undo").hidden = !(canRestore && snapshot && isAction(snapshot));
  part("fork").hidden = !snapshot;
  part("name").hidden = !snapshot || Boolean(snapshot.name);
  part("delete-name").hidden = !snapshot?.name;
  part("compare").hidden = !subject || subject.snapshot === WORK;
  fill(part("compare"), subject?.pair ? "Stop comparing" : "Compare with…");
  part("compare").classList.toggle("active", Boolean(subject?.pair));
  // These two keep what happened since, which is what one wants of a command or a prompt.
  const origin = snapshot && originOf(snapshot);
  const best = origin === "prompt" ? "rewind" : origin === "guard" || origin === "safety" ? "undo" : "restore";
  for (const id of ["undo", "rewind", "restore"]) part(id).classList.toggle("primary", id === best);
  if (focused?.matches("#detail .actions [hidden]")) part("diff").focus();
}
