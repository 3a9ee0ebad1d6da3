// From unified hunks to numbered lines.

/**
 * @typedef {object} Line
 * @property {"hunk" | "context" | "added" | "deleted" | "remark"} kind
 * @property {string} text
 * @property {number} [before] Its number in the old file.
 * @property {number} [after] Its number in the new file.
 * @property {Line} [partner] The line that it replaces, or that replaces it.
 */

/** A longer line is cut. */
export const CHARACTERS_SHOWN = 2000;
/** What a cut line keeps before its first change. */
const LEAD = 80;

/** @param {string} patch @returns {Line[]} */
export function parsePatch(patch) {
  /** @type {Line[]} */
  const lines = [];
  let [before, after] = [0, 0];
  for (const line of patch.split("\n")) {
    const text = line.slice(1);
    const hunk = line[0] === "@" && /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      lines.push({ kind: "hunk", text: line });
    } else if (line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (line[0] === "-") lines.push({ kind: "deleted", text, before: before++ });
    else if (line[0] === " ") lines.push({ kind: "context", text, before: before++, after: after++ });
    else if (line[0] === "\\") lines.push({ kind: "remark", text: text.trim() });
  }
  pairUp(lines.filter(({ kind }) => kind !== "remark"));
  return lines;
}

/** Pairs a run of deleted lines with a run of as many added ones right after it. @param {Line[]} lines */
function pairUp(lines) {
  for (let index = 0; index < lines.length; index++) {
    const start = index;
    while (lines[index]?.kind === "deleted") index++;
    const middle = index;
    while (lines[index]?.kind === "added") index++;
    if (index - middle !== middle - start) {
      pairLongLines(lines.slice(start, middle), lines.slice(middle, index));
      continue;
    }
    for (let offset = 0; start + offset < middle; offset++) {
      const [deleted, added] = [lines[start + offset], lines[middle + offset]];
      [deleted.partner, added.partner] = [added, deleted];
    }
  }
}

/** Pairs the lines that would look the same once they are cut. @param {Line[]} deleted @param {Line[]} added */
function pairLongLines(deleted, added) {
  const long = deleted.filter(({ text }) => text.length >= CHARACTERS_SHOWN);
  const byStart = new Map(long.map((line) => [line.text.slice(0, CHARACTERS_SHOWN), line]));
  for (const line of added) {
    const partner = byStart.get(line.text.slice(0, CHARACTERS_SHOWN));
    if (partner) [line.partner, partner.partner] = [partner, line];
  }
}

/** Where to start showing a line, so that its first change is not cut off. @param {Line} line */
export function startOfInterest({ text, partner }) {
  if (!partner || Math.max(text.length, partner.text.length) <= CHARACTERS_SHOWN) return 0;
  let same = 0;
  while (same < text.length && text[same] === partner.text[same]) same++;
  return same < CHARACTERS_SHOWN - LEAD ? 0 : same - LEAD;
}

const WORDS = /[\p{L}\p{M}\p{N}_]+|[^]/gu;

/**
 * Splits `text` into what it shares with `other` at the start, what differs, and what it shares at the end.
 * Lines with little in common have no middle.
 * @param {string} text @param {string} other
 */
export function aroundChange(text, other) {
  const [ours, theirs] = [text.match(WORDS) ?? [], other.match(WORDS) ?? []];
  const most = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && ours[start] === theirs[start]) start++;
  while (start + end < most && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [head, tail] = [ours.slice(0, start).join(""), ours.slice(ours.length - end).join("")];
  const isAlike = (head + tail).trim().length * 4 >= Math.max(text.trim().length, other.trim().length);
  return isAlike ? [head, text.slice(head.length, text.length - tail.length), tail] : [text, "", ""];
}
