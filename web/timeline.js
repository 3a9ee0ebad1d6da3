// The middle of the page: a session's snapshots, the filter over them, and which one is selected.

import { hasStatus, UNREACHABLE } from "./api.js";
import { element, fill, find, part, set } from "./dom.js";
import { emptyState, problem } from "./pieces.js";
import { DISK, hasFiles } from "./snapshots.js";
import { TimelinePages } from "./timeline-pages.js";
import { elementId, rowOf, rowsOf } from "./timeline-rows.js";
import { VirtualList } from "./virtual-list.js";

/** @import { Session, Snapshot } from "./api.js" */

const TYPING_PAUSE_MS = 150;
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
  /** The id of a snapshot to select when it arrives. @type {string | undefined} */
  #awaited;
  #box = part("timeline");
  #search = find("search", HTMLInputElement);
  #kinds = [...part("kinds").querySelectorAll("input")];
  #list = new VirtualList(this.#box, () => this.#onDrawn());
  #onSelect;

  /** @param {{onSelect: () => void, onOpen: (byKey: boolean) => void}} listeners */
  constructor({ onSelect, onOpen }) {
    this.#onSelect = onSelect;
    let typing = 0;
    this.#search.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.#load(), TYPING_PAUSE_MS);
    });
    this.#search.addEventListener("keydown", (event) => {
      if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
      event.preventDefault();
      this.focus();
    });
    part("kinds").addEventListener("change", () => this.#load());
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
      if (shiftKey) this.marked ??= this.selected;
      this.#select(snapshot);
      onOpen(false);
    });
  }

  /** @param {Session} session */
  show(session) {
    const before = this.#session;
    this.#session = session;
    if (before?.id === session.id && hasFiles(before) === hasFiles(session)) return;
    this.marked = this.#awaited = undefined;
    this.#shown = [];
    this.#list.reset([]);
    this.#select(undefined);
    this.#load();
  }

  refresh() {
    this.#pages?.refresh();
  }

  focus() {
    this.#box.focus();
  }

  /** @param {number} steps Positive for older. */
  move(steps) {
    const index = this.#shown.findIndex(({ id }) => id === this.selected?.id);
    const snapshot = this.#shown[Math.max(0, Math.min(index + steps, this.#shown.length - 1))];
    if (!snapshot) return;
    this.#select(snapshot);
    this.#list.reveal(rowOf(snapshot), "nearest");
  }

  toggleMark() {
    this.marked = this.marked ? undefined : this.selected;
    this.#select(this.selected);
  }

  nextKind() {
    const index = this.#kinds.findIndex((input) => input.checked);
    this.#kinds[(index + 1) % this.#kinds.length].click();
  }

  /** @param {string} id */
  selectOnArrival(id) {
    this.#awaited = id;
  }

  /** The older of two snapshots, then the newer. @param {Snapshot} a @param {Snapshot} b */
  inOrder(a, b) {
    const [first, second] = [a, b].map(({ id }) => this.#shown.findIndex((shown) => shown.id === id));
    const isOlder = first >= 0 && second >= 0 ? first > second : Date.parse(a.timestamp) < Date.parse(b.timestamp);
    return b === DISK || isOlder ? [a, b] : [b, a];
  }

  get #filter() {
    return { kind: this.#kinds.find((input) => input.checked)?.value, search: this.#search.value.trim() };
  }

  #load() {
    const session = this.#session;
    if (!session) return;
    const filter = this.#filter;
    const isFiltered = Boolean(filter.kind || filter.search);
    let isFirst = true;
    const pages = new TimelinePages(session.id, filter, () => {
      this.#shown = hasFiles(session) && !isFiltered ? [DISK, ...pages.snapshots] : pages.snapshots;
      set(this.#box, { "aria-busy": false });
      if (isFirst) this.#list.reset(rowsOf(this.#shown));
      else this.#list.update(rowsOf(this.#shown));
      this.#keepSelection(pages.snapshots[0], isFirst);
      isFirst = false;
      fill(part("timeline-note"), noteOn(pages, isFiltered));
    });
    this.#pages?.close();
    this.#pages = pages;
    set(this.#box, { "aria-busy": true });
    pages.refresh();
  }

  /** @param {Snapshot | undefined} newest @param {boolean} isNewList */
  #keepSelection(newest, isNewList) {
    const shown = (/** @type {string | undefined} */ wanted) => this.#shown.find(({ id }) => id === wanted);
    const awaited = shown(this.#awaited);
    const kept = awaited ?? shown(this.selected?.id) ?? (isNewList ? undefined : this.selected);
    const selected = kept ?? newest ?? this.#shown[0];
    this.marked = shown(this.marked?.id) ?? this.marked;
    if (selected !== this.selected || awaited) this.#select(selected);
    if (selected && (awaited || isNewList)) this.#list.reveal(rowOf(selected), "nearest");
  }

  /** @param {Snapshot | undefined} snapshot */
  #select(snapshot) {
    this.selected = snapshot;
    this.#awaited = undefined;
    this.#list.pinned = snapshot && rowOf(snapshot);
    this.#onDrawn();
    this.#onSelect();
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

/** @param {TimelinePages} pages @param {boolean} isFiltered */
function noteOn({ error, snapshots }, isFiltered) {
  // The banner already speaks for a server that is gone.
  if (error) return !hasStatus(error, UNREACHABLE) && problem(error);
  if (snapshots.length > 0) return undefined;
  if (isFiltered) return emptyState("Nothing matches", "The search looks at names, messages and the start of ids.");
  const command = element("code", "", "git milestone hooks install");
  return emptyState("No snapshots yet", "Save a milestone, or have checkpoints taken for you with ", command);
}
