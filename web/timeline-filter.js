// What narrows the timeline: words, a kind of snapshot, and one file.

import { fill, find, part } from "./dom.js";

/** @import { Filter } from "./api.js" */

const TYPING_PAUSE_MS = 150;

export class TimelineFilter {
  /** What the list was last loaded with. @type {Filter} */
  value = {};
  #search = find("search", HTMLInputElement);
  #kinds = [...part("kinds").querySelectorAll("input")];
  #typing = 0;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#search.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#apply(this.value.path), TYPING_PAUSE_MS);
    });
    this.#search.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      // Not every browser clears a search field on Escape.
      if (event.key === "Escape" && this.#search.value) {
        event.stopPropagation();
        this.#search.value = "";
        this.#apply(this.value.path);
      } else if (event.key === "Enter" || event.key === "ArrowDown") part("timeline").focus();
      else return;
      event.preventDefault();
    });
    part("kinds").addEventListener("change", () => this.#apply(this.value.path));
  }

  get isOn() {
    return Object.values(this.value).some(Boolean);
  }

  nextKind() {
    const index = this.#kinds.findIndex((input) => input.checked);
    this.#kinds[(index + 1) % this.#kinds.length].click();
  }

  /** Drops every other filter. @param {string} [path] The file whose history to show. */
  reset(path) {
    this.#search.value = "";
    this.#kinds[0].checked = true;
    this.#apply(path);
  }

  /** @param {string | undefined} path */
  #apply(path) {
    clearTimeout(this.#typing);
    this.value = { kind: this.#kinds.find((input) => input.checked)?.value, search: this.#search.value.trim(), path };
    part("file-history").hidden = !path;
    fill(part("file-history-path"), path);
    this.#onChange();
  }
}
