// From unified hunks to numbered lines.

/**
 * @typedef {object} Line
 * @property {"hunk" | "context" | "added" | "deleted" | "remark"} kind
 * @property {string} text
 * @property {number} [before] Its number in the old file.
 * @property {number} [after] Its number in the new file.
 * @property {Line} [partner] The line that it replaces, or that replaces it.
 */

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
  pairUp(lines);
  return lines;
}

/** Pairs a run of deleted lines with a run of as many added ones right after it. @param {Line[]} lines */
function pairUp(lines) {
  for (let index = 0; index < lines.length; index++) {
    const start = index;
    while (lines[index]?.kind === "deleted") index++;
    const middle = index;
    while (lines[index]?.kind === "added") index++;
    if (index - middle !== middle - start) continue;
    for (let offset = 0; start + offset < middle; offset++) {
      const [deleted, added] = [lines[start + offset], lines[middle + offset]];
      [deleted.partner, added.partner] = [added, deleted];
    }
  }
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
