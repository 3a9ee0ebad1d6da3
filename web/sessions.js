// The left of the page: the main checkout, the sessions and the other worktrees.

import * as api from "./api.js";
import { element, fill, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { problem } from "./pieces.js";
import { hasFiles } from "./snapshots.js";
import { count } from "./words.js";

/** @import { Session } from "./api.js" */

/** Listing runs `git status` in every worktree, so a stream of checkpoints must not do it each second. */
const REST_MS = 3000;
/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, End: Infinity, Home: -Infinity };

export class Sessions {
  /** @type {Session | undefined} */
  selected;
  /** @type {Session[]} */
  #all = [];
  #box = part("sessions");
  #latest = new Latest();
  /** A listing is under way, or ended a moment ago. */
  #isResting = false;
  #isOutdated = false;
  #timer = 0;
  /** The id of a session to select when it is listed. @type {string | undefined} */
  #wanted;
  #onSelect;

  /** @param {(session: Session, isPicked: boolean) => void} onSelect Also called when the selected session has changed. */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#box.addEventListener("keydown", (event) => {
      if (!(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.move(STEPS[event.key]);
    });
  }

  async refresh() {
    clearTimeout(this.#timer);
    [this.#isResting, this.#isOutdated] = [true, false];
    await this.#latest.run(
      async (signal) => this.#receive(await api.sessions(signal)),
      // The banner already speaks for a server that is gone.
      (error) => fill(part("sessions-note"), !api.hasStatus(error, api.UNREACHABLE) && problem(error)),
    );
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#isResting = false;
      if (this.#isOutdated) void this.refresh();
    }, REST_MS);
  }

  /** Selects it now, or after the next listing. @param {string | undefined} id */
  goTo(id) {
    const session = this.#all.find((listed) => listed.id === id);
    this.#wanted = session ? undefined : id;
    this.#select(session, false);
  }

  /** @param {string} word */
  has(word) {
    return this.#all.some(({ id, name }) => id === word || name === word);
  }

  refreshSoon() {
    if (this.#isResting) this.#isOutdated = true;
    else void this.refresh();
  }

  /** @param {number} steps */
  move(steps) {
    const index = this.#all.findIndex(({ id }) => id === this.selected?.id);
    this.#select(this.#all[Math.max(0, Math.min(index + steps, this.#all.length - 1))], true);
    this.#box.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {Session[]} sessions */
  #receive(sessions) {
    fill(part("sessions-note"));
    for (const session of sessions.filter(({ worktree }) => worktree === "shared")) {
      session.host = sessions.find(({ path, worktree }) => path === session.path && worktree === "present");
    }
    const sorted = sessions.toSorted((a, b) => Number(isOver(a)) - Number(isOver(b)));
    if (JSON.stringify(sorted) === JSON.stringify(this.#all)) return;
    this.#all = sorted;
    const options = this.#all.map((session, index) => {
      const option = set(drawSession(session), { id: `session-${index}`, role: "option" });
      option.addEventListener("click", () => this.#select(session, true));
      return option;
    });
    fill(this.#box, ...options);
    const wanted = this.#wanted ?? this.selected?.id;
    this.#wanted = undefined;
    this.#select(
      sessions.find(({ id }) => id === wanted) ?? sessions.find(({ current }) => current) ?? sessions[0],
      false,
    );
  }

  /** @param {Session | undefined} session @param {boolean} isPicked By the user. */
  #select(session, isPicked) {
    if (!session) return;
    this.selected = session;
    const chosen = this.#all.indexOf(session);
    [...this.#box.children].forEach((option, index) => set(option, { "aria-selected": index === chosen }));
    set(this.#box, { "aria-activedescendant": `session-${chosen}` });
    this.#onSelect(session, isPicked);
  }
}

/** @param {Session} session */
const isOver = (session) => !hasFiles(session) || session.phase === "completed";

const STATES = { working: "working", waiting: "waits for you", dead: "its agent is gone" };

/** What its agent is doing. @param {Session} session */
export const activityOf = ({ activity }) =>
  activity &&
  (activity.state === "waiting" && activity.asks_permission ? "asks for permission" : STATES[activity.state]);

/** @param {Session} session */
function drawSession(session) {
  const { name, task, branch, agent, phase, worktree, changed_files, error } = session;
  const changes = changed_files ? count(changed_files, "changed file") : "clean";
  const activity = activityOf(session);
  const facts = [
    agent,
    !activity && hasFiles(session) && phase !== "created" && phase,
    worktree === "present" ? changes : worktree,
  ];
  return element(
    "div",
    `session ${isOver(session) ? "over" : ""} ${session.activity?.state ?? ""}`,
    set(element("span", "title", name), { title: name }),
    activity && element("span", "activity", activity),
    task && set(element("span", "task", task), { title: task }),
    branch && element("code", "branch", branch),
    element("span", "facts", error ?? facts.filter(Boolean).join(" · ")),
  );
}
