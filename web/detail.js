// The right of the page: what the selected snapshot is, and which diff is shown.

import * as api from "./api.js";
import { between, comparisonsOf, halfPicked } from "./comparisons.js";
import { drawHeader, drawPrompt } from "./detail-header.js";
import { FILES_UNFOLDED } from "./diff.js";
import { element, fill, part, set } from "./dom.js";
import { Latest, withPreview } from "./latest.js";
import { emptyState, problem } from "./pieces.js";

/** @import { Changes, Session, Snapshot } from "./api.js" */
/** @import { Comparison } from "./comparisons.js" */
/** @import { Diff } from "./diff.js" */
/** @import { Sides } from "./journeys.js" */
/** @typedef {{session: Session, snapshot: Snapshot, pair?: Snapshot[]}} Subject */

/** While a key is held down, the snapshots that it passes are not fetched. */
const SETTLE_MS = 60;
/** Counting the lines of more files than this is slow enough to list them first. */
const FILES_COUNTED_AT_ONCE = 1000;

export class Detail {
  /** The snapshots that the diff on the screen compares. @type {Sides} */
  sides = {};
  /** @type {Subject | undefined} */
  #subject;
  /** @type {Comparison[]} */
  #comparisons = [];
  /** The comparison that the user picked. @type {string | undefined} */
  #picked;
  /** What the diff shows, and of which states. */
  #shown = { view: "", span: "" };
  #lastSelected = 0;
  #loads = 0;
  #isOutdated = false;
  #latest = new Latest();
  #tabs = part("comparisons");
  #diff;

  /** @param {Diff} diff */
  constructor(diff) {
    this.#diff = diff;
    this.#tabs.addEventListener("change", ({ target }) => {
      if (target instanceof HTMLInputElement) this.#picked = target.value;
      void this.#reload(0);
    });
  }

  /** @param {Subject | undefined} subject */
  show(subject) {
    const isOther = subject?.snapshot.id !== this.#subject?.snapshot.id;
    // Only "against the disk" is a way to browse; the others depend on the kind of snapshot.
    if (isOther && this.#picked !== "disk") this.#picked = undefined;
    this.#subject = subject;
    part("detail").classList.toggle("vacant", !subject);
    drawHeader(subject, isOther);
    if (!subject) {
      this.#latest.cancel();
      this.#shown = { view: "", span: "" };
      return this.#diff.show([], undefined, false);
    }
    const isHurried = performance.now() - this.#lastSelected < SETTLE_MS;
    this.#lastSelected = performance.now();
    void this.#reload(isHurried ? SETTLE_MS : 0);
  }

  /** Waits for a load that is under way, or a stream of checkpoints would never let a slow diff finish. */
  refresh() {
    if (this.#loads > 0) this.#isOutdated = true;
    else void this.#reload(0, true);
  }

  /** @param {number} delay */
  async #reload(delay, isQuiet = false) {
    const subject = this.#subject;
    if (!subject) return;
    if (!isQuiet) this.#diff.wait();
    this.#isOutdated = false;
    this.#loads++;
    await this.#latest.run(
      async (signal) => {
        if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
        signal.throwIfAborted();
        await this.#load(subject, signal);
      },
      (error) => {
        // What is on the screen outlasts the server.
        if (isQuiet && api.hasStatus(error, api.UNREACHABLE)) return;
        this.#shown = { view: "", span: "" };
        fill(part("caption"));
        this.#diff.show([], problem(error), false);
      },
    );
    this.#loads--;
    if (this.#isOutdated) this.refresh();
  }

  /** From now on, shows each snapshot against the disk. */
  browseAgainstDisk() {
    this.#picked = "disk";
  }

  nextComparison() {
    const inputs = [...this.#tabs.querySelectorAll("input")];
    inputs[(inputs.findIndex((input) => input.checked) + 1) % inputs.length]?.click();
  }

  /** @param {Subject} subject @param {AbortSignal} signal */
  async #load({ session, snapshot, pair }, signal) {
    const { comparisons: own, prompt } = await comparisonsOf(session, snapshot, signal);
    signal.throwIfAborted();
    if (prompt) drawPrompt({ session, snapshot }, prompt);
    const comparisons = pair
      ? [pair[0].id === pair[1].id ? halfPicked(pair[0]) : between(session, pair[0], pair[1])]
      : own;
    const comparison = comparisons.find(({ id }) => id === this.#picked) ?? comparisons[0];
    this.#drawTabs(comparisons, comparison);

    const view = JSON.stringify([session.id, snapshot.id, comparison.id, pair?.map(({ id }) => id)]);
    const span = JSON.stringify(comparison.basis ?? null);
    let isUpdate = view === this.#shown.view;
    if (isUpdate && span === this.#shown.span && !comparison.isLive) return this.#diff.keep();
    const draw = (/** @type {Changes} */ { files, from }, /** @type {boolean} */ isRough) => {
      this.#shown = { view, span: isRough ? "" : span };
      this.sides = { older: from ?? undefined, newer: comparison.newer };
      fill(part("caption"), comparison.caption(from), isRough && " · counting lines…");
      this.#diff.show(files, emptyState(...comparison.whenEmpty), isUpdate);
      isUpdate = true;
    };
    const ask = (/** @type {boolean} */ isQuick) => comparison.changes(isQuick, signal);
    // Which files of a short list start unfolded depends on their counts.
    const showRough = (/** @type {Changes} */ rough) => rough.files.length > FILES_UNFOLDED && draw(rough, true);
    const isHuge = ["step", "milestone"].includes(comparison.id) && snapshot.files_changed > FILES_COUNTED_AT_ONCE;
    const changes = await (isUpdate ? ask(false) : withPreview(ask, showRough, isHuge));
    signal.throwIfAborted();
    draw(changes, false);
  }

  /** @param {Comparison[]} comparisons @param {Comparison} chosen */
  #drawTabs(comparisons, chosen) {
    if (labels(comparisons) !== labels(this.#comparisons)) {
      const hadFocus = this.#tabs.contains(document.activeElement);
      fill(this.#tabs, ...comparisons.map(({ id, label }) => element("label", "", radio(id), label)));
      if (hadFocus) this.#diff.focus();
    }
    this.#comparisons = comparisons;
    this.#tabs.hidden = comparisons.length < 2;
    for (const input of this.#tabs.querySelectorAll("input")) input.checked = input.value === chosen.id;
  }
}

/** @param {Comparison[]} comparisons */
const labels = (comparisons) => comparisons.map(({ label }) => label).join();

/** @param {string} value */
const radio = (value) => set(element("input"), { type: "radio", name: "comparison", value });
