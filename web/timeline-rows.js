// The rows of the timeline.

import { element, set } from "./dom.js";
import { icon } from "./icons.js";
import { lineCounts } from "./pieces.js";
import { DISK, isFetched, isPrompt, isStored, lookOf, titleOf } from "./snapshots.js";
import { clock, count, day, shortId } from "./words.js";

/** @import { Snapshot } from "./api.js" */
/** @import { Row } from "./virtual-list.js" */
/** @typedef {Row & {snapshot: Snapshot, date: string}} SnapshotRow */

const FETCHED = "Fetched";

/** @type {WeakMap<Snapshot, SnapshotRow>} */
const rows = new WeakMap();

/** @param {Snapshot} snapshot */
export const elementId = (snapshot) => `snapshot-${snapshot.id}`;

/** The same row for the same snapshot, so that an update does not draw it again. @param {Snapshot} snapshot */
export function rowOf(snapshot) {
  const row = rows.get(snapshot) ?? {
    key: snapshot.id,
    height: 52,
    draw: () => drawSnapshot(snapshot),
    snapshot,
    date: isFetched(snapshot) ? FETCHED : new Date(snapshot.timestamp).toDateString(),
  };
  rows.set(snapshot, row);
  return row;
}

/** With a heading wherever the day changes, and one above the fetched milestones. @param {Snapshot[]} snapshots @returns {Row[]} */
export function rowsOf(snapshots) {
  let date = "";
  return snapshots.flatMap((snapshot) => {
    const row = rowOf(snapshot);
    if (!isStored(snapshot) || row.date === date) return [row];
    date = row.date;
    // Each snapshot's description has its day, and a list box may hold only options.
    const draw = () =>
      set(element("div", "day", isFetched(snapshot) ? FETCHED : day(snapshot.timestamp)), { "aria-hidden": true });
    return [{ key: `day of ${snapshot.id}`, height: 32, draw }, row];
  });
}

/** @param {Snapshot} snapshot */
function drawSnapshot(snapshot) {
  const { word, shape, tone } = lookOf(snapshot);
  const title = titleOf(snapshot);
  const isLive = !isStored(snapshot);
  // A prompt's own step is what happened before it.
  const counts = isPrompt(snapshot) ? snapshot.answer : snapshot;
  const files = counts && counts.files_changed > 0 && count(counts.files_changed, "file");
  const meaning = snapshot === DISK ? "changes since the latest snapshot" : "all that it changed, against its base";
  const row = element(
    "div",
    `snapshot ${tone}${isLive ? " live" : ""}`,
    element("span", "marker", icon(shape)),
    set(element("span", "title", title), { title }),
    !isLive && element("time", "", (isFetched(snapshot) ? day : clock)(snapshot.timestamp)),
    element(
      "span",
      "facts",
      element("span", "kind", word),
      isLive ? meaning : element("code", "", shortId(snapshot.id)),
      files && element("span", "", files),
      counts && lineCounts(counts),
    ),
  );
  if (!isLive) set(row, { "aria-description": day(snapshot.timestamp) });
  return set(row, { id: elementId(snapshot), role: "option" });
}
