// The token, and the poll that notices changes, a server that is gone, and one that is back.

import * as api from "./api.js";
import { fill, find, part } from "./dom.js";
import { problem } from "./pieces.js";

const STORAGE_KEY = "token";
const POLL_MS = 1000;

const dialog = find("token-dialog", HTMLDialogElement);
const input = find("token-input", HTMLInputElement);

/** Takes a bare token, or the whole address that the server printed. @param {string} text */
function tokenIn(text) {
  const encoded = /#token=(.*)$/.exec(text.trim())?.[1];
  try {
    return encoded === undefined ? text.trim() : decodeURIComponent(encoded);
  } catch {
    return "";
  }
}

export class Connection {
  /** @type {string | undefined} */
  #revision;
  #polls = 0;
  #timer = 0;
  #onChange;

  /** @param {(isReconnected: boolean) => void} onChange Called on connecting too. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  start() {
    dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#connect(tokenIn(input.value));
    });
    dialog.addEventListener("cancel", (event) => event.preventDefault());
    // A browser lets the second Escape through, and the page is of no use without a token.
    dialog.addEventListener("close", () => this.#revision === undefined && void this.#poll());
    addEventListener("hashchange", () => this.#connectFromAddress());
    document.addEventListener("visibilitychange", () => void this.#poll());
    this.#connectFromAddress();
  }

  #connectFromAddress() {
    const token = location.hash.startsWith("#token=") ? tokenIn(location.hash) : sessionStorage.getItem(STORAGE_KEY);
    history.replaceState(null, "", location.pathname);
    this.#connect(token ?? "");
  }

  /** @param {string} token */
  #connect(token) {
    // Anything else cannot be sent in a header.
    const isSendable = /^[ -~]+$/.test(token);
    if (!isSendable) return this.#ask(token !== "");
    sessionStorage.setItem(STORAGE_KEY, token);
    api.useToken(token);
    void this.#poll();
  }

  /** @param {boolean} wasRefused */
  #ask(wasRefused) {
    sessionStorage.removeItem(STORAGE_KEY);
    this.#revision = undefined;
    fill(part("token-error"), wasRefused && problem("the server refused that token"));
    if (!dialog.open) dialog.showModal();
    input.select();
  }

  async #poll() {
    clearTimeout(this.#timer);
    const poll = ++this.#polls;
    if (!sessionStorage.getItem(STORAGE_KEY)) return void (dialog.open || this.#ask(false));
    if (document.hidden) return;
    const answer = await api.revision().catch((/** @type {api.ApiError} */ error) => error);
    if (poll !== this.#polls) return;
    const isRefused = api.hasStatus(answer, 401);
    fill(part("trouble"), answer instanceof Error && !isRefused && problem(trouble(answer)));
    if (isRefused) return this.#ask(true);
    this.#timer = setTimeout(() => void this.#poll(), POLL_MS);
    const before = this.#revision;
    this.#revision = answer instanceof Error ? undefined : answer.revision;
    if (this.#revision === undefined || this.#revision === before) return;
    dialog.close();
    input.value = "";
    this.#onChange(before === undefined);
  }
}

/** @param {api.ApiError} error */
function trouble(error) {
  if (error.status !== api.UNREACHABLE) return error;
  const hint = `start it again with: git milestone serve --port ${location.port}`;
  return new api.ApiError(error.status, "the server is gone", hint);
}
