// A real repository with a private home, and the built executables to run in it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
const EXECUTABLES =
  process.env.GIT_MILESTONE_TEST_BIN ?? path.resolve(PROJECT, process.env.CARGO_TARGET_DIR ?? "target", "debug");
const GIT_CONFIG = `[user]
name = Test
email = test@example.invalid
[gc]
auto = 0
[maintenance]
auto = false
`;

/** @typedef {{url: string, token: string, page: string, stop: () => Promise<void>, signal: (name: NodeJS.Signals) => void}} Server */

export class Repository {
  #sandbox = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "git-milestone-page-")));
  #home = path.join(this.#sandbox, "home");
  #env = { HOME: this.#home, PATH: EXECUTABLES + path.delimiter + process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  /** @type {Server["stop"][]} */
  #stops = [];
  /** @type {string | null} */
  #lastMessage = null;
  /** Where commands run. A test can point it at another worktree. */
  root = path.join(this.#sandbox, "project");

  /** @param {Record<string, string | Buffer>} files The first commit. */
  constructor(files = { "a.txt": "one\n" }) {
    fs.mkdirSync(path.join(this.#home, ".config/git-milestone"), { recursive: true });
    fs.writeFileSync(path.join(this.#home, ".gitconfig"), GIT_CONFIG);
    // Upkeep in the background would thin the timeline under a test.
    fs.writeFileSync(path.join(this.#home, ".config/git-milestone/config.toml"), "[retention]\nautomatic = false\n");
    fs.mkdirSync(this.root);
    this.git("init", "-b", "main");
    this.commit(files);
  }

  async remove() {
    await Promise.all(this.#stops.map((stop) => stop()));
    fs.rmSync(this.#sandbox, { recursive: true, force: true, maxRetries: 3 });
  }

  /** @param {string} program @param {string[]} args @param {string} [input] */
  #run(program, args, input) {
    return execFileSync(program, args, {
      cwd: this.root,
      env: this.#env,
      input,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();
  }

  /** @param {string[]} args */
  git(...args) {
    return this.#run("git", args);
  }

  /** @param {string[]} args */
  milestone(...args) {
    return JSON.parse(this.#run("git-milestone", [...args, "--json"]));
  }

  /** @param {Record<string, string | Buffer>} files */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
      fs.writeFileSync(path.join(this.root, name), content);
    }
  }

  /** The files on disk. @returns {Record<string, string>} */
  files() {
    const names = this.git("ls-files", "-z", "--cached", "--others").split("\0");
    const present = names.filter((name) => name && fs.existsSync(path.join(this.root, name)));
    return Object.fromEntries(present.map((name) => [name, fs.readFileSync(path.join(this.root, name), "utf8")]));
  }

  /** @param {Record<string, string | Buffer>} files */
  commit(files, message = "Commit") {
    this.write(files);
    this.git("add", "-A");
    this.git("commit", "-qm", message);
    return this.git("rev-parse", "HEAD");
  }

  /** @param {string} message @param {Record<string, string | Buffer>} files @returns {string} Its id. */
  checkpoint(message, files) {
    this.write(files);
    return this.milestone("checkpoint", "-m", message).id;
  }

  /** @param {string} event @param {object} [fields] */
  agent(event, fields) {
    this.#run("git-milestone", ["agent-hook", "agent"], JSON.stringify({ event, session_id: "chat", ...fields }));
  }

  /** One prompt to Claude Code and its answer, with the transcript that a fork is cut from. @param {string} prompt @param {Record<string, string>} files */
  claudeAnswers(prompt, files) {
    const id = "11111111-2222-4333-8444-555555555555";
    const transcript = path.join(this.#home, ".claude/projects/project", `${id}.jsonl`);
    const promptId = crypto.randomUUID();
    const common = { session_id: id, cwd: this.root, transcript_path: transcript, prompt_id: promptId };
    const send = (/** @type {string} */ event, /** @type {object} */ fields) =>
      this.#run(
        "git-milestone",
        ["agent-hook", "claude"],
        JSON.stringify({ hook_event_name: event, ...common, ...fields }),
      );
    const record = (/** @type {string} */ type, /** @type {string} */ content) => {
      const [parentUuid, uuid] = [this.#lastMessage, crypto.randomUUID()];
      const line = { type, uuid, parentUuid, promptId, sessionId: id, message: { role: type, content } };
      fs.appendFileSync(transcript, `${JSON.stringify(line)}\n`);
      this.#lastMessage = uuid;
    };
    const call = { tool_name: "Bash", tool_use_id: crypto.randomUUID(), tool_input: { command: "make" } };
    fs.mkdirSync(path.dirname(transcript), { recursive: true });
    send("UserPromptSubmit", { prompt });
    record("user", prompt);
    send("PreToolUse", call);
    this.write(files);
    send("PostToolUse", call);
    record("assistant", "Done.");
    send("Stop", {});
  }

  /** Runs commands in another worktree. @template T @param {string} directory @param {() => T} work */
  within(directory, work) {
    const { root } = this;
    this.root = directory;
    try {
      return work();
    } finally {
      this.root = root;
    }
  }

  /** One call of an agent's tool. @param {string} tool @param {Record<string, string>} files */
  agentEdits(tool, files) {
    const call = { tool_name: tool, tool_use_id: crypto.randomUUID() };
    this.agent("before-tool", call);
    this.write(files);
    this.agent("after-tool", call);
  }

  /** @param {{flags?: string[], token?: string}} [options] @returns {Promise<Server>} */
  async serve({ flags = [], token } = {}) {
    const child = spawn("git-milestone", ["serve", "--json", ...flags], {
      cwd: this.root,
      env: { ...this.#env, GIT_MILESTONE_TOKEN: token, BROWSER: "true" },
    });
    const closed = once(child, "close");
    const stop = async () => {
      child.kill();
      // A suspended server ends only once it goes on.
      child.kill("SIGCONT");
      await closed;
    };
    this.#stops.push(stop);
    let [output, messages] = ["", ""];
    child.stderr.on("data", (chunk) => (messages += chunk));
    for await (const line of createInterface(child.stdout)) {
      output += line;
      if (line.endsWith("}")) return { ...JSON.parse(output), stop, signal: (name) => child.kill(name) };
    }
    await closed;
    throw new Error(`the server did not start: ${messages}`);
  }
}
