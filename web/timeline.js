// The middle of the page: a session's snapshots, and which one is selected.

import { hasStatus, UNREACHABLE } from "./api.js";
import { element, fill, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { fetchedMilestones, lookUp } from "./lookup.js";
import { emptyState, problem } from "./pieces.js";
import { DISK, hasFiles, isFetched, isStored, WORK } from "./snapshots.js";
import { TimelineFilter } from "./timeline-filter.js";
import { TimelinePages } from "./timeline-pages.js";
import { elementId, rowOf, rowsOf } from "./timeline-rows.js";
import { VirtualList } from "./virtual-list.js";

/** @import { Cause } from "./address.js" */
/** @import { Filter, Session, Snapshot } from "./api.js" */

/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

export class Timeline {
  /** @type {Snapshot | undefined} */
  selected;
  /** The snapshot that the selected one is compared with. @type {Snapshot | undefined} */
  marked;
  /** @type {Session | undefined} */
  #session;
  /** @type {TimelinePages | undefined} */
  #pages;
  /** @type {Snapshot[]} */
  #shown = [];
  /** @type {Snapshot[]} */
  #fetched = [];
  /** The id of the snapshot that is being looked up, to be selected. @type {string | undefined} */
  #awaited;
  /** The selected snapshot is scrolled to once it is listed. */
  #mustReveal = false;
  /** The filter has changed, and the selection goes if that leaves it out. */
  #mustMatch = false;
  #lookup = new Latest();
  #fetching = new Latest();
  #box = part("timeline");
  #list = new VirtualList(this.#box, () => this.#onDrawn());
  filter = new TimelineFilter(() => this.#load());
  #onSelect;

  /** @param {{onSelect: (cause: Cause) => void, onOpen: (byKey: boolean) => void}} listeners */
  constructor({ onSelect, onOpen }) {
    this.#onSelect = onSelect;
    this.#box.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "Enter") onOpen(true);
      else if (event.key in STEPS) this.move(STEPS[event.key]);
      else return;
      event.preventDefault();
    });
    this.#box.addEventListener("click", ({ target, shiftKey }) => {
      const id = target instanceof Element && target.closest("[role=option]")?.id;
      const snapshot = this.#shown.find((shown) => elementId(shown) === id);
      if (!snapshot) return;
      if (shiftKey && this.selected !== WORK) this.marked ??= this.selected;
      this.#pick(snapshot, "jump");
      onOpen(false);
    });
  }

  /** @param {Session} session @param {string} [id] The snapshot to select. */
  show(session, id) {
    const before = this.#session;
    this.#session = session;
    if (before?.id !== session.id || before.worktree !== session.worktree) {
      this.#lookup.cancel();
      this.marked = this.#awaited = undefined;
      this.#shown = this.#fetched = [];
      this.#list.reset([]);
      this.#select(undefined);
      this.#load();
    }
    if (id) this.goTo(id);
  }

  refresh() {
    this.#pages?.refresh();
    this.#loadFetched();
    // No page brings news of a snapshot that the filter leaves out.
    if (this.selected && !this.#listed(this.selected.id) && !this.#awaited) this.#lookUp(this.selected.id, "itself");
  }

  focus() {
    this.#box.focus();
  }

  /** @param {number} steps Positive for older. */
  move(steps) {
    const index = this.#placeOfSelection(steps);
    const snapshot = this.#shown[Math.max(0, Math.min(index + steps, this.#shown.length - 1))];
    if (!snapshot) return;
    this.#pick(snapshot, "step");
    this.#list.reveal(rowOf(snapshot), "nearest");
  }

  toggleMark() {
    this.marked = this.marked ? undefined : this.selected;
    this.#select(this.selected);
  }

  /** Selects a snapshot, wherever on the timeline it is. @param {string} id @param {Cause} [cause] */
  goTo(id, cause = "itself") {
    const listed = this.#listed(id) ?? this.#liveRows.find((row) => row.id === id);
    if (listed) return this.arriveAt(listed, cause);
    this.#awaited = id;
    this.#lookUp(id, cause);
  }

  /** @param {Snapshot} snapshot @param {Cause} cause */
  arriveAt(snapshot, cause) {
    this.#pick(snapshot, cause);
    this.#mustReveal = true;
    this.#reveal();
  }

  /** The older of two snapshots, then the newer. @param {Snapshot} a @param {Snapshot} b */
  inOrder(a, b) {
    const [first, second] = [a, b].map(({ id }) => this.#shown.findIndex((shown) => shown.id === id));
    const isOlder = first >= 0 && second >= 0 ? first > second : Date.parse(a.timestamp) < Date.parse(b.timestamp);
    return b === DISK || isOlder ? [a, b] : [b, a];
  }

  /** The index to count steps from. A snapshot that is not listed lies between two rows. @param {number} steps */
  #placeOfSelection(steps) {
    const { selected } = this;
    const index = this.#shown.findIndex(({ id }) => id === selected?.id);
    if (index >= 0 || !selected) return index;
    const older = this.#shown.findIndex(({ timestamp }) => Date.parse(timestamp) <= Date.parse(selected.timestamp));
    return (older < 0 ? this.#shown.length : older) - (steps > 0 ? 1 : 0);
  }

  /** The rows above the snapshots. */
  get #liveRows() {
    const session = this.#session;
    return [...(session?.kind === "session" ? [WORK] : []), ...(session && hasFiles(session) ? [DISK] : [])];
  }

  /** @param {string | undefined} id */
  #listed(id) {
    return this.#shown.find((snapshot) => snapshot.id === id);
  }

  #load() {
    const session = this.#session;
    if (!session) return;
    let isFirst = true;
    const pages = new TimelinePages(session.id, this.filter.value, () => {
      set(this.#box, { "aria-busy": false });
      this.#draw(isFirst);
      isFirst = false;
    });
    this.#pages?.close();
    this.#pages = pages;
    this.#mustReveal = true;
    this.#mustMatch = !this.#awaited;
    set(this.#box, { "aria-busy": true });
    pages.refresh();
    this.#loadFetched();
  }

  #loadFetched() {
    const [session, { kind, search, path }] = [this.#session, this.filter.value];
    if (session?.kind !== "main" || kind !== "milestone" || path) {
      this.#fetched = [];
      return this.#fetching.cancel();
    }
    void this.#fetching.run(
      async (signal) => {
        this.#fetched = await fetchedMilestones(session, search ?? "", signal);
        if (this.#box.ariaBusy === "false") this.#draw(false);
      },
      (error) => fill(part("timeline-note"), !hasStatus(error, UNREACHABLE) && problem(error)),
    );
  }

  /** @param {boolean} isNewList */
  #draw(isNewList) {
    const pages = this.#pages;
    if (!pages) return;
    const stored = [...pages.snapshots, ...(pages.isComplete ? this.#fetched : [])];
    const wasListed = this.#listed(this.selected?.id);
    this.#shown = this.filter.isOn ? stored : [...this.#liveRows, ...stored];
    if (isNewList) this.#list.reset(rowsOf(this.#shown));
    else this.#list.update(rowsOf(this.#shown));
    this.marked = this.#listed(this.marked?.id) ?? this.marked;
    fill(part("timeline-note"), noteOn(pages.error, stored, this.filter.value));
    if (this.#awaited) return;

    const { selected } = this;
    const listed = this.#listed(selected?.id);
    const isSought =
      selected && this.#mustReveal && isStored(selected) && !isFetched(selected) && pages.mayYetList(selected);
    if (listed) {
      if (listed !== selected) this.#select(listed);
    } else if (!selected || (this.#mustMatch && !isSought)) this.#select(stored[0] ?? this.#shown[0]);
    else if (wasListed) this.#lookUp(selected.id, "itself");
    if (!isSought) this.#mustMatch = false;
    this.#reveal();
  }

  #reveal() {
    if (!this.#mustReveal || !this.selected || this.#box.ariaBusy === "true") return;
    const listed = this.#listed(this.selected.id);
    this.#pages?.seek(listed ? undefined : this.selected);
    if (!listed) return;
    this.#mustReveal = false;
    this.#list.reveal(rowOf(listed), "nearest");
  }

  /** Selects the snapshot as the server has it now, or the newest if it is gone. @param {string} id @param {Cause} cause */
  #lookUp(id, cause) {
    const session = this.#session;
    if (!session) return;
    const settle = (/** @type {Snapshot | undefined} */ found) => {
      const isAwaited = this.#awaited === id;
      this.#awaited = undefined;
      if (found && isAwaited) this.arriveAt(this.#listed(id) ?? found, cause);
      else this.#select(found ?? this.#shown.find(isStored) ?? this.#shown[0]);
    };
    void this.#lookup.run(
      async (signal) => settle(this.#liveRows.find((row) => row.id === id) ?? (await lookUp(session, id, signal))),
      () => settle(this.selected),
    );
  }

  /** A choice ends every search for another snapshot. @param {Snapshot} snapshot @param {Cause} cause */
  #pick(snapshot, cause) {
    this.#lookup.cancel();
    this.#pages?.seek(undefined);
    this.#awaited = undefined;
    this.#mustReveal = this.#mustMatch = false;
    this.#select(snapshot, cause);
  }

  /** @param {Snapshot | undefined} snapshot @param {Cause} [cause] */
  #select(snapshot, cause = "itself") {
    this.selected = snapshot;
    this.#list.pinned = snapshot && rowOf(snapshot);
    this.#onDrawn();
    this.#onSelect(cause);
  }

  #onDrawn() {
    const size = this.#pages?.isComplete ? this.#shown.length : -1;
    this.#box.removeAttribute("aria-activedescendant");
    for (const [{ key }, drawn] of this.#list.drawn) {
      if (drawn.role !== "option") continue;
      const position = this.#shown.findIndex(({ id }) => id === key) + 1;
      set(drawn, { "aria-selected": key === this.selected?.id, "aria-posinset": position, "aria-setsize": size });
      drawn.classList.toggle("marked", key === this.marked?.id);
      if (key === this.selected?.id) set(this.#box, { "aria-activedescendant": drawn.id });
    }
    this.#pages?.watch([...this.#list.drawn.keys()].map(({ key }) => key));
  }
}

/** @param {unknown} error @param {Snapshot[]} snapshots @param {Filter} filter */
function noteOn(error, snapshots, { kind, search, path }) {
  // The banner already speaks for a server that is gone.
  if (error) return !hasStatus(error, UNREACHABLE) && problem(error);
  if (snapshots.length > 0) return undefined;
  if (search) return emptyState("Nothing matches", "The search looks at titles, prompts and the start of ids.");
  if (path) return emptyState("Nothing matches", "No such snapshot has a new version of this file.");
  if (kind) return emptyState("Nothing matches", "This timeline has no snapshot of that kind.");
  const command = element("code", "", "git milestone hooks install");
  return emptyState("No snapshots yet", "Save a milestone, or have checkpoints taken for you with ", command);
}
