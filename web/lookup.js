// Finding the snapshots that the timeline's pages do not bring.

import * as api from "./api.js";
import { isFetched } from "./snapshots.js";

/** @import { Session } from "./api.js" */

const MILESTONES_READ = 1000;
/** Another snapshot's words may mention the id. */
const CANDIDATES = 5;

/** @param {Session} session @param {string} search @param {AbortSignal} signal */
export async function fetchedMilestones(session, search, signal) {
  const words = search.toLowerCase().split(/\s+/);
  const fetched = (await api.milestones(session.id, MILESTONES_READ, signal)).filter(isFetched);
  return fetched.filter(({ id, name, message }) =>
    words.every((word) => id.startsWith(word) || `${name} ${message}`.toLowerCase().includes(word)),
  );
}

/** @param {Session} session @param {string} id @param {AbortSignal} signal */
export async function lookUp(session, id, signal) {
  const isIt = (/** @type {{id: string}} */ snapshot) => snapshot.id === id;
  const find = async (/** @type {number} */ limit) => api.timeline(session.id, { search: id, limit }, signal);
  // A search ends at its limit, so asking for one does not read the older snapshots.
  const [first] = await find(1);
  const found = !first || isIt(first) ? first : (await find(CANDIDATES)).find(isIt);
  return found ?? (session.kind === "main" ? (await fetchedMilestones(session, id, signal)).find(isIt) : undefined);
}
