// Written by git milestone hooks install.
// Reports opencode's prompts and tool calls to git-milestone, and adds /milestone and /timeline.

import { spawn } from "node:child_process";

/** A shell word. */
const EXECUTABLE = "@EXECUTABLE@";
const TIMEOUT_MS = 30_000;
/** Any other tool may write, including those of MCP servers. A subagent's calls arrive by themselves. */
const READING_TOOLS = new Set([
  "read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch",
  "todoread", "todowrite", "question", "skill", "task",
]);

/**
 * Resolves to what git-milestone printed. It never rejects, even if the executable is gone.
 * @param {string} directory
 * @param {string} words
 * @param {string} input
 * @param {string} session
 * @returns {Promise<string>}
 */
function run(directory, words, input, session) {
  return new Promise((resolve) => {
    let output = "";
    try {
      const child = spawn("/bin/sh", ["-c", `exec ${EXECUTABLE} ${words}`], {
        cwd: directory,
        env: { ...process.env, OPENCODE_SESSION_ID: session },
        stdio: ["pipe", "pipe", "ignore"],
        timeout: TIMEOUT_MS,
      });
      child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
      child.on("error", () => resolve(output)).on("close", () => resolve(output));
      child.stdin.on("error", () => {}).end(input);
    } catch {
      resolve(output);
    }
  });
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const GitMilestone = async ({ directory }) => {
  /** @type {Map<string, string>} For each subagent's session, the one that the user types in. */
  const roots = new Map();
  /** @type {Set<string>} */
  const prompted = new Set();
  /** @type {Promise<string>} opencode does not wait for `event`, so the order is kept here. */
  let queue = Promise.resolve("");

  /** @type {(session: string) => string} */
  const rootOf = (session) => roots.get(session) ?? session;

  /** @type {(event: string, session: string, fields?: Record<string, unknown>) => Promise<string>} */
  const report = (event, session, fields) => {
    const payload = JSON.stringify({ event, session_id: rootOf(session), cwd: directory, ...fields });
    queue = queue.then(() => run(directory, "agent-hook opencode", payload, session));
    return queue;
  };

  /** @type {(event: string, call: { tool: string, sessionID: string, callID: string }, args?: Record<string, unknown>) => Promise<void>} */
  const reportTool = async (event, { tool, sessionID, callID }, args) => {
    if (READING_TOOLS.has(tool)) return;
    const file = args?.filePath;
    const files = (tool === "edit" || tool === "write") && typeof file === "string" ? [file] : undefined;
    await report(event, sessionID, { tool_name: tool, tool_use_id: callID, files, command: args?.command });
  };

  /** @type {Record<string, { description: string, template: string, words: string }>} */
  const commands = {
    milestone: {
      description: "Save the working tree as a milestone",
      template: "Repeat this result to me, and do nothing else.",
      words: "agent-save",
    },
    timeline: {
      description: "Show the newest checkpoints and milestones",
      template: "Show me this timeline in a code block, and do nothing else.",
      words: "log -n 20",
    },
  };

  return {
    config: async (config) => {
      config.command ??= {};
      for (const [name, { description, template }] of Object.entries(commands)) {
        // The user's own command of that name wins.
        config.command[name] ??= { description, template };
        if (config.command[name].template !== template) delete commands[name];
      }
    },
    "command.execute.before": async (input, { parts }) => {
      const command = Object.hasOwn(commands, input.command) ? commands[input.command] : undefined;
      const part = parts.find((candidate) => candidate.type === "text");
      if (!command || !part) return;
      part.text = `${command.template}\n\n${await run(directory, command.words, input.arguments, input.sessionID)}`;
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (roots.has(sessionID)) return;
      prompted.add(sessionID);
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : []));
      const text = await report("prompt", sessionID, { prompt: typed.join("\n"), prompt_id: message.id, reads_reply: true });
      // Parts sort by their ids, so this one comes last.
      const id = `${parts.at(-1)?.id ?? "prt_"}z`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": (call, { args }) => reportTool("before-tool", call, args),
    "tool.execute.after": (call) => reportTool("after-tool", call, call.args),
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = rootOf(sessionID);
    },
    event: async ({ event }) => {
      if (event.type === "session.created" || event.type === "session.updated") {
        const { id, parentID } = event.properties.info;
        if (parentID) roots.set(id, rootOf(parentID));
      } else if (/** @type {string} */ (event.type) === "permission.asked") {
        // The plugin's types do not have this event yet.
        await report("permission", /** @type {{ sessionID: string }} */ (event.properties).sessionID);
      } else if (event.type === "session.idle" && prompted.has(event.properties.sessionID)) {
        await report("turn-end", event.properties.sessionID);
      }
    },
    dispose: async () => {
      await Promise.all([...prompted].map((session) => report("end", session)));
    },
  };
};
