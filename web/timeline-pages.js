// One timeline under one filter, fetched a page at a time.
//
// A change on the server makes every loaded snapshot stale, but only the newest page and the ones
// that are looked at are fetched again.

import * as api from "./api.js";
import { withPreview } from "./latest.js";

/** @import { Filter, Snapshot } from "./api.js" */

const PAGE = 100;
/** The next page is fetched when the window comes this many snapshots near the end. */
const LOOKAHEAD = 30;

export class TimelinePages {
  /** Newest first. A snapshot that has not changed stays the same object. @type {Snapshot[]} */
  snapshots = [];
  isComplete = false;
  /** @type {unknown} */
  error;
  /** The ids fetched since the last change. @type {Set<string> | undefined} */
  #fresh;
  #changes = 0;
  /** @type {Set<string>} */
  #watched = new Set();
  /** A snapshot to fetch pages down to. @type {Snapshot | undefined} */
  #sought;
  #isFetching = false;
  #controller = new AbortController();
  #session;
  #filter;
  #onChange;

  /** @param {string} session @param {Filter} filter @param {() => void} onChange */
  constructor(session, filter, onChange) {
    this.#session = session;
    this.#filter = filter;
    this.#onChange = onChange;
  }

  close() {
    this.#controller.abort();
  }

  refresh() {
    this.#changes++;
    this.#fresh = this.error = undefined;
    void this.#catchUp();
  }

  /** @param {string[]} ids The snapshots that are on the screen. */
  watch(ids) {
    this.#watched = new Set(ids);
    void this.#catchUp();
  }

  /** @param {Snapshot | undefined} snapshot */
  seek(snapshot) {
    this.#sought = snapshot;
    void this.#catchUp();
  }

  /** Whether a page that is not loaded yet may have it. @param {Snapshot} snapshot */
  mayYetList({ id, timestamp }) {
    const oldest = this.snapshots.at(-1);
    if (this.isComplete || this.snapshots.some((loaded) => loaded.id === id)) return false;
    return !oldest || Date.parse(oldest.timestamp) >= Date.parse(timestamp);
  }

  async #catchUp() {
    if (this.#isFetching) return;
    this.#isFetching = true;
    for (let start = this.#due(); start >= 0 && !this.error; start = this.#due()) {
      try {
        await this.#fetchFrom(start);
      } catch (error) {
        this.error = error;
      }
      if (this.#controller.signal.aborted) return;
      this.#onChange();
    }
    this.#isFetching = false;
  }

  /** The index at which a page is needed, or -1. */
  #due() {
    const fresh = this.#fresh;
    if (!fresh) return 0;
    const stale = this.snapshots.findIndex(({ id }) => this.#watched.has(id) && !fresh.has(id));
    if (stale >= 0) return stale;
    if (this.#sought && this.mayYetList(this.#sought)) return this.snapshots.length;
    const isNearEnd = this.snapshots.slice(-LOOKAHEAD).some(({ id }) => this.#watched.has(id));
    return isNearEnd && !this.isComplete ? this.snapshots.length : -1;
  }

  /** Fetches pages until they join up with what is loaded, and puts them in its place. @param {number} start */
  async #fetchFrom(start) {
    const changes = this.#changes;
    const [newer, loaded] = [this.snapshots.slice(0, start), this.snapshots.slice(start)];
    /** @type {Snapshot[]} */
    const fetched = [];
    /** @type {Snapshot[] | undefined} */
    let older;
    while (!older) {
      const query = { ...this.#filter, limit: PAGE, before: (fetched.at(-1) ?? newer.at(-1))?.id };
      const ask = (/** @type {boolean} */ quick) =>
        api.timeline(this.#session, { ...query, quick }, this.#controller.signal);
      const isFirst = this.snapshots.length + fetched.length === 0;
      const page = await (isFirst ? withPreview(ask, (rough) => this.#preview(rough)) : ask(false));
      fetched.push(...page);
      older = this.#olderThan(page, loaded);
    }
    const known = new Map(loaded.map((snapshot) => [snapshot.id, snapshot]));
    const kept = fetched.map((snapshot) => {
      const before = known.get(snapshot.id);
      return before && JSON.stringify(before) === JSON.stringify(snapshot) ? before : snapshot;
    });
    this.snapshots = [...newer, ...kept, ...older];
    if (changes !== this.#changes) return;
    this.#fresh ??= new Set();
    for (const { id } of fetched) this.#fresh.add(id);
  }

  /** Counting the lines of a huge step takes seconds, so the rows come first. @param {Snapshot[]} snapshots */
  #preview(snapshots) {
    this.snapshots = snapshots;
    this.#onChange();
  }

  /**
   * The loaded snapshots that follow a page, or nothing while a gap may lie between them.
   * @param {Snapshot[]} page @param {Snapshot[]} loaded
   */
  #olderThan(page, loaded) {
    const [last, oldest] = [page[PAGE - 1], loaded.at(-1)];
    const joint = last ? loaded.findIndex(({ id }) => id === last.id) : -1;
    if (joint >= 0) return loaded.slice(joint + 1);
    if (last && oldest && Date.parse(last.timestamp) >= Date.parse(oldest.timestamp)) return undefined;
    this.isComplete = !last;
    return [];
  }
}
