// Headless Chromium on the page of a real server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { Repository } from "./repository.js";

/** @import { Browser, BrowserContextOptions, Page, Request } from "playwright-core" */
/** @import { Server } from "./repository.js" */

/** Only a failing test waits this long. */
const PATIENCE_MS = 60_000;

function findChromium() {
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    directories.map((directory) => path.join(directory, name)),
  );
  const found = process.env.GIT_MILESTONE_TEST_CHROMIUM ?? candidates.find(existsSync);
  assert.ok(found, "Chromium is not on PATH; install it, or set GIT_MILESTONE_TEST_CHROMIUM");
  return found;
}

/** @type {Promise<Browser> | undefined} */
let browser;
after(async () => (await browser)?.close());

/** Waits until `read` gives the expected value. @template T @param {() => T | Promise<T>} read @param {T} expected */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The page, in the words of the tests. */
export class View {
  /** The paths and queries that it has asked for. @type {string[]} */
  requests = [];
  /** Uncaught errors, breaches of the content security policy, and requests to anywhere else. @type {string[]} */
  faults = [];

  /** @param {Page} page @param {Server} server */
  constructor(page, server) {
    this.page = page;
    this.server = server;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.faults.push(error.stack ?? error.message));
    page.on("console", (message) => {
      const isFault = message.type() === "error" && !message.text().startsWith("Failed to load resource");
      if (isFault) this.faults.push(message.text());
    });
    page.on("request", (request) => {
      const url = new URL(request.url());
      if (url.origin !== new URL(server.url).origin) this.faults.push(`asked for ${url}`);
      this.requests.push(url.pathname + url.search);
    });
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  /** @param {string} selector @param {string[]} expected */
  shows(selector, expected) {
    return eventually(() => this.texts(selector), expected);
  }

  /** @param {string[]} expected */
  showsTimeline(expected) {
    return this.shows(".snapshot .title", expected);
  }

  /** Added and deleted lines, each after its sign. @param {string[]} expected */
  showsChanges(expected) {
    const read = () =>
      this.page.locator("#diff").evaluate((diff) => {
        if (diff.ariaBusy !== "false" || diff.querySelector(".waiting")) return undefined;
        const lines = [...diff.querySelectorAll(".line:is(.added, .deleted)")];
        return lines.map((line) => line.children[2].textContent + line.children[3].textContent);
      });
    return eventually(read, expected);
  }

  /** Each after its status letter. @param {string[]} expected */
  showsPlannedFiles(expected) {
    const files = this.page.locator("#plan li:has(.status)");
    const read = () =>
      files.evaluateAll((all) => all.map(({ children }) => children[0].textContent + children[1].textContent));
    return eventually(read, expected);
  }

  /** @param {string} title */
  row(title) {
    return this.page
      .locator(".snapshot")
      .filter({ has: this.page.getByText(title, { exact: true }).and(this.page.locator(".title")) });
  }

  /** @param {string} name */
  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Waits for the plan, and agrees to it. */
  async confirm() {
    await this.page.locator("#plan-confirm[aria-disabled=false]").click();
    await this.page.locator("#plan-dialog").waitFor({ state: "hidden" });
  }

  focused() {
    return this.page.evaluate(() => document.activeElement?.id || document.activeElement?.textContent);
  }

  elementCount() {
    return this.page.evaluate(() => document.querySelectorAll("*").length);
  }

  /** @param {string} id @param {number} position */
  scroll(id, position) {
    return this.page.locator(`#${id}`).evaluate((box, top) => void (box.scrollTop = top), position);
  }

  /** @param {string} part */
  requestCount(part) {
    return this.requests.filter((request) => request.includes(part)).length;
  }

  /**
   * Keeps back the answers to matching requests, until the function that it returns is called.
   * @param {string} part @param {(request: Request) => boolean} [isHeld]
   */
  async hold(part, isHeld = () => true) {
    const gate = new AbortController();
    const released = once(gate.signal, "abort");
    await this.page.route(
      (url) => url.href.includes(part),
      async (route) => {
        if (isHeld(route.request())) await released;
        await route.fallback();
      },
    );
    return () => gate.abort();
  }

  /** Waits for a request of the page's own and for a frame, so that the page has dealt with earlier answers. */
  settle() {
    return this.page.evaluate(async () => {
      await fetch("/openapi.json");
      await new Promise(requestAnimationFrame);
    });
  }

  /** Agrees to the dialog that asks a few things. */
  async submit() {
    await this.page.locator("#form-confirm").click();
    await this.page.locator("#form-dialog").waitFor({ state: "hidden" });
  }

  /** @param {string} label The start of a radio button's label. */
  choose(label) {
    return this.page.getByRole("radio", { name: new RegExp(`^${label}`) }).check();
  }

  /** @param {string} selector @param {RegExp} pattern */
  async says(selector, pattern) {
    const read = async () => {
      const text = (await this.texts(selector)).join("\n");
      return pattern.test(text) ? String(pattern) : text;
    };
    await eventually(read, String(pattern));
  }
}

/** @typedef {BrowserContextOptions & {token?: string, address?: (server: Server) => string}} OpenOptions */

/**
 * A test with a repository of its own. It fails if the page has a fault.
 * @param {string} name
 * @param {(repository: Repository, open: (options?: OpenOptions) => Promise<View>) => Promise<void>} body
 */
export function pageTest(name, body) {
  void test(name, async () => {
    const repository = new Repository();
    /** @type {View[]} */
    const views = [];
    const open = async (/** @type {OpenOptions} */ { token, address, ...options } = {}) => {
      browser ??= chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
      const server = await repository.serve({ token });
      const context = await (await browser).newContext({ viewport: { width: 1360, height: 860 }, ...options });
      const view = new View(await context.newPage(), server);
      views.push(view);
      await view.page.goto(address?.(server) ?? server.page);
      return view;
    };
    try {
      await body(repository, open);
      assert.deepEqual(
        views.flatMap((view) => view.faults),
        [],
      );
    } finally {
      await Promise.all(views.map((view) => view.page.context().close()));
      await repository.remove();
    }
  });
}
