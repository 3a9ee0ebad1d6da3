// The token, and the stream of events that tells of changes, of a server that is gone, and of one that is back.

import * as api from "./api.js";
import { fill, find, part } from "./dom.js";
import { readEvents } from "./event-stream.js";
import { Latest } from "./latest.js";
import { problem } from "./pieces.js";
import { showProgress } from "./progress.js";

const STORAGE_KEY = "token";
const RETRY_MS = 1000;
/** The server sends something every two seconds. */
const SILENCE_MS = 6000;

const GONE = {
  error: "the server is gone",
  hint: `start it again with: git milestone serve --port ${location.port} --open`,
};
const SILENT = { error: "the server does not answer", hint: "it may be suspended; if so, run fg in its terminal" };
const REFUSED = "the server refused that token";
const RESTARTED = "the server was started again, and has a new token";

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

/** @param {api.Refusal} [trouble] */
const showTrouble = (trouble) => fill(part("trouble"), trouble && problem(new api.ApiError(api.UNREACHABLE, trouble)));

export class Connection {
  /** Unknown while there is no connection. @type {string | undefined} */
  #revision;
  /** The token has worked before, so a refusal comes from another server. */
  #wasAccepted = false;
  #stream = new Latest();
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
    dialog.addEventListener("close", () => this.#revision === undefined && this.#listen());
    addEventListener("hashchange", () => this.#connectFromAddress());
    document.addEventListener("visibilitychange", () => this.#listen());
    if (this.#connectFromAddress()) return;
    this.#connect(sessionStorage.getItem(STORAGE_KEY) ?? "");
    this.#wasAccepted = true;
  }

  /** Returns whether the address had a token. */
  #connectFromAddress() {
    if (!location.hash.startsWith("#token=")) return false;
    const token = tokenIn(location.hash);
    history.replaceState(null, "", location.pathname);
    this.#connect(token);
    return true;
  }

  /** @param {string} token */
  #connect(token) {
    this.#wasAccepted = false;
    // Anything else cannot be sent in a header.
    const isSendable = /^[ -~]+$/.test(token);
    if (!isSendable) return this.#ask(token && REFUSED);
    sessionStorage.setItem(STORAGE_KEY, token);
    api.useToken(token);
    this.#listen();
  }

  /** @param {string} reason */
  #ask(reason) {
    sessionStorage.removeItem(STORAGE_KEY);
    this.#revision = undefined;
    fill(part("token-error"), reason && problem(reason));
    if (!dialog.open) dialog.showModal();
    input.select();
  }

  #listen() {
    clearTimeout(this.#timer);
    this.#stream.cancel();
    if (!sessionStorage.getItem(STORAGE_KEY)) return void (dialog.open || this.#ask(""));
    // A browser opens only six connections to a server, so a hidden tab gives its own up.
    if (document.hidden) return;
    void this.#stream.run(
      (signal) => this.#read(signal),
      () => this.#retry(GONE),
    );
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    this.#expectWord();
    const response = await api.events(signal);
    if (response.status === 401) {
      clearTimeout(this.#timer);
      showTrouble();
      return this.#ask(this.#wasAccepted ? RESTARTED : REFUSED);
    }
    if (!response.ok || !response.body) return this.#retry(await response.json());
    for await (const { name, data } of readEvents(response.body)) {
      signal.throwIfAborted();
      showTrouble();
      this.#expectWord();
      if (name === "progress") showProgress(JSON.parse(data));
      if (name === "change") this.#receive(JSON.parse(data).revision);
    }
    this.#retry(GONE);
  }

  #expectWord() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => showTrouble(SILENT), SILENCE_MS);
  }

  /** @param {string} revision */
  #receive(revision) {
    const before = this.#revision;
    [this.#revision, this.#wasAccepted] = [revision, true];
    dialog.close();
    input.value = "";
    if (revision !== before) this.#onChange(before === undefined);
  }

  /** @param {api.Refusal} trouble */
  #retry(trouble) {
    // Drawing the same words again would end the selection of the command in them.
    if (!part("trouble").textContent.toLowerCase().startsWith(trouble.error)) showTrouble(trouble);
    this.#revision = undefined;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#listen(), RETRY_MS);
  }
}
