// The right of the page: what the selected snapshot is, what can be done with it, and which diff is shown.

import * as api from "./api.js";
import { between, comparisonsOf, halfPicked } from "./comparisons.js";
import { element, fill, part, set } from "./dom.js";
import { icon } from "./icons.js";
import { Latest } from "./latest.js";
import { emptyState, problem } from "./pieces.js";
import { DISK, hasFiles, lookOf, titleOf } from "./snapshots.js";
import { count, dayAndClock, shortId } from "./words.js";

/** @import { Session, Snapshot } from "./api.js" */
/** @import { Comparison } from "./comparisons.js" */
/** @import { Diff } from "./diff.js" */
/** @typedef {{session: Session, snapshot: Snapshot, pair?: Snapshot[]}} Subject */

/** While a key is held down, the snapshots that it passes are not fetched. */
const SETTLE_MS = 60;
const SKIPPED_NAMED = 5;
const TITLE_LENGTH = 120;

export class Detail {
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
    drawActions(subject);
    if (!subject) {
      this.#latest.cancel();
      this.#shown = { view: "", span: "" };
      return this.#diff.show([], undefined, false);
    }
    drawFacts(subject.snapshot);
    if (isOther || subject.snapshot.kind !== "prompt") drawWords(titleOf(subject.snapshot), subject.snapshot.message);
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

  nextComparison() {
    const inputs = [...this.#tabs.querySelectorAll("input")];
    inputs[(inputs.findIndex((input) => input.checked) + 1) % inputs.length]?.click();
  }

  /** @param {Subject} subject @param {AbortSignal} signal */
  async #load({ session, snapshot, pair }, signal) {
    const { comparisons: own, prompt } = await comparisonsOf(session, snapshot, signal);
    signal.throwIfAborted();
    if (prompt) drawPrompt(snapshot, prompt.text);
    const comparisons = pair ? [pair[0].id === pair[1].id ? halfPicked(pair[0]) : between(pair[0], pair[1])] : own;
    const comparison = comparisons.find(({ id }) => id === this.#picked) ?? comparisons[0];
    this.#drawTabs(comparisons, comparison);

    const view = JSON.stringify([session.id, snapshot.id, comparison.id, pair?.map(({ id }) => id)]);
    const span = JSON.stringify(comparison.span ?? null);
    const isUpdate = view === this.#shown.view;
    if (isUpdate && span === this.#shown.span && !comparison.isLive) return this.#diff.keep();
    const files = comparison.span ? (await api.diff(session.id, comparison.span, signal)).files : [];
    this.#shown = { view, span };
    fill(part("caption"), comparison.caption);
    this.#diff.show(files, emptyState(...comparison.whenEmpty), isUpdate);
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

/** @param {string} text */
const linesOf = (text) => text.trim().split(/\r?\n/);

/** @param {string} text */
const letters = (text) => text.toLowerCase().replaceAll(/^prompt: |[^\p{L}\p{N}]/gu, "");

/** @param {Snapshot} snapshot */
function drawFacts(snapshot) {
  const { word, shape, tone } = lookOf(snapshot);
  const { id, timestamp, branch, head, skipped } = snapshot;
  const place = [branch && `on ${branch}`, head && `at ${shortId(head)}`].filter(Boolean).join(" ");
  const facts = timestamp ? [element("code", "", shortId(id)), element("span", "", dayAndClock(timestamp))] : [];
  fill(part("detail-facts"), element("span", `badge ${tone}`, icon(shape), word), ...facts, place);
  const named = skipped
    .slice(0, SKIPPED_NAMED)
    .map(({ path, reason }) => `${path || "."} (${reason.replaceAll(/[-_]/g, " ")})`);
  if (skipped.length > named.length) named.push(`and ${count(skipped.length - named.length, "more path")}`);
  fill(part("skipped"), named.length > 0 && `Not saved: ${named.join(", ")}`);
}

/** A prompt's first line is its title, if that fits. @param {Snapshot} snapshot @param {string} text */
function drawPrompt(snapshot, text) {
  const [first, ...rest] = linesOf(text);
  if (first.length > TITLE_LENGTH) drawWords(titleOf(snapshot), text);
  else drawWords(first, rest.join("\n"));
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
  const snapshot = subject?.snapshot === DISK ? undefined : subject?.snapshot;
  const canRestore = Boolean(subject && snapshot && hasFiles(subject.session));
  const focused = document.activeElement;
  part("restore").hidden = part("rewind").hidden = !canRestore;
  part("name").hidden = !snapshot || Boolean(snapshot.name);
  part("delete-name").hidden = !snapshot?.name;
  part("compare").hidden = !subject;
  part("detail").classList.toggle("restorable", canRestore);
  fill(part("compare"), subject?.pair ? "Stop comparing" : "Compare with…").classList.toggle(
    "active",
    Boolean(subject?.pair),
  );
  // Only a rewind takes back what a git command or a restore did to branches.
  const wantsRewind = snapshot?.kind === "guard" || snapshot?.kind === "safety";
  part("rewind").classList.toggle("primary", wantsRewind);
  part("restore").classList.toggle("primary", !wantsRewind);
  if (focused?.matches(".actions [hidden]")) part("diff").focus();
}
