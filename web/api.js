// The server's routes, and the shapes that they answer with.

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} name
 * @property {"main" | "session" | "worktree"} kind
 * @property {string | null} branch
 * @property {boolean} current
 * @property {"present" | "shared" | "missing" | "removed" | "busy"} worktree
 * @property {number} changed_files
 * @property {string | null} task
 * @property {string | null} agent
 * @property {string | null} phase
 * @property {string | null} error
 * @property {string} path
 * @property {string | null} base_branch
 * @property {string | null} resume_command
 * @property {boolean} started
 * @property {boolean} merged
 * @property {number} ahead
 * @property {number} behind
 * @property {{state: "working" | "waiting" | "dead", since: string, asks_permission: boolean} | null} activity
 * @property {Session} [host] Set by the page: the checkout that a session without a worktree works in.
 *
 * @typedef {{path: string, reason: string, hint?: string | null}} Omission
 * @typedef {{files_changed: number, insertions: number, deletions: number}} Counts
 * @typedef {{warnings?: string[]}} Warned
 *
 * @typedef {object} Snapshot
 * @property {string} id
 * @property {string} oid
 * @property {string | null} name
 * @property {string} [origin]
 * @property {Counts} [answer]
 * @property {string | null} worktree
 * @property {string} kind
 * @property {string} message
 * @property {string} timestamp
 * @property {number} files_changed
 * @property {number} insertions
 * @property {number} deletions
 * @property {string | null} branch
 * @property {string | null} head
 * @property {Omission[]} skipped
 * @property {string[]} [warnings]
 *
 * @typedef {"added" | "modified" | "deleted" | "renamed"} Status
 *
 * @typedef {object} FileChange
 * @property {string} path
 * @property {string | null} [old_path]
 * @property {Status} status
 * @property {number} insertions
 * @property {number} deletions
 * @property {boolean} binary
 * @property {string | null} old_blob
 * @property {string | null} new_blob
 * @property {string | null} old_mode
 * @property {string | null} new_mode
 * @property {string} [old_commit]
 * @property {string} [new_commit]
 * @property {string} [not_compared]
 *
 * @typedef {object} RefChange
 * @property {string} name
 * @property {string | null} from
 * @property {string | null} to
 * @property {string} [from_branch]
 * @property {string} [to_branch]
 * @property {number} [from_entries]
 * @property {number} [to_entries]
 *
 * @typedef {object} Restored
 * @property {Snapshot} target
 * @property {boolean} changed
 * @property {string | null} safety
 * @property {{path: string, status: Status, insertions?: number, deletions?: number}[]} files
 * @property {string[]} index
 * @property {boolean} files_only
 * @property {RefChange[]} refs
 * @property {string[]} commits_leaving
 * @property {string[]} conflicts
 * @property {Omission[]} left_alone
 * @property {string} worktree
 * @property {string | null} undo
 * @property {Record<string, string>} subjects
 * @property {{from: string | null, to: string | null}} [operation]
 * @property {string} [action]
 * @property {{id: string, text: string}[]} [prompts]
 * @property {{agent: string, resume_command: string | null, error: string | null}} [conversation]
 * @property {Restored[]} [elsewhere]
 * @property {string[]} [warnings]
 *
 * @typedef {object} Prompt
 * @property {string} text
 * @property {string | null} answered
 * @property {string[]} commands
 * @property {FileChange[]} files
 * @property {Omission[]} left_out
 * @property {boolean} unfinished
 * @property {boolean} can_rewind
 *
 * @typedef {{patch: string, marked_patch?: string, truncated: boolean, binary: boolean}} Patch
 * @typedef {{files: FileChange[], from: string | null}} Changes
 * @typedef {{from?: string, to?: string, against?: "milestone"}} Span
 * @typedef {{kind?: string, search?: string, path?: string}} Filter
 * @typedef {{id: string, title: string, timestamp: string}} Action
 * @typedef {{id: string, timestamp: string, path: string, matches: {line: number, text: string}[]}} Found
 * @typedef {{branch: string, from: string, to: string, files_changed: number} & Landing & Warned} Landed
 * @typedef {{tree: string, takes_back?: string, undo: string | null}} Landing
 * @typedef {{label: string, done: number, total: number | null}} Progress
 * @typedef {{error: string, hint?: string | null, existing?: Snapshot} & Warned} Refusal
 */

/** The status of a request that got no answer. */
export const UNREACHABLE = 0;

export class ApiError extends Error {
  /** @param {number} status @param {Refusal} refusal */
  constructor(status, { error, hint, existing, warnings = [] }) {
    super(error);
    this.status = status;
    this.hint = hint;
    /** The milestone that has the name that was asked for. */
    this.existing = existing;
    this.warnings = warnings;
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

let token = "";

/** @param {string} value */
export function useToken(value) {
  token = value;
}

const authorization = () => ({ Authorization: `Bearer ${token}` });

/**
 * @template T
 * @param {string} method
 * @param {string[]} segments
 * @param {{query?: Record<string, string | number | boolean | null | undefined>, body?: object, signal?: AbortSignal}} [options]
 * @returns {Promise<T>}
 */
async function call(method, segments, { query = {}, body, signal } = {}) {
  const url = new URL(`/${segments.map(encodeURIComponent).join("/")}`, location.origin);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, String(value));
  }
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  let response, answer;
  try {
    response = await fetch(url, { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) });
    answer = await response.json();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(UNREACHABLE, { error: "the server does not answer" });
  }
  // An answer that nobody waits for any more must not reach the page.
  signal?.throwIfAborted();
  if (!response.ok) throw new ApiError(response.status, answer);
  return answer;
}

/** @param {AbortSignal} signal */
export const events = (signal) => fetch("/events", { headers: authorization(), signal, cache: "no-store" });

/** @type {(signal: AbortSignal) => Promise<Session[]>} */
export const sessions = (signal) => call("GET", ["sessions"], { query: { all: "true" }, signal });

/** @type {(session: string) => Promise<{warnings: string[]}>} */
export const resume = (session) => call("POST", ["sessions", session, "resume"], { body: {} });

/** @type {(session: string, query: Filter & {limit: number, before?: string, quick?: boolean}, signal: AbortSignal) => Promise<Snapshot[]>} */
export const timeline = (session, query, signal) => call("GET", ["sessions", session, "timeline"], { query, signal });

/** @type {(session: string, id: string, signal: AbortSignal) => Promise<Prompt>} */
export const prompt = (session, id, signal) => call("GET", ["sessions", session, "prompts", id], { signal });

/** @type {(session: string, query: Span & {quick: boolean}, signal: AbortSignal) => Promise<Changes>} */
export const diff = (session, query, signal) => call("GET", ["sessions", session, "diff"], { query, signal });

/** @type {(file: FileChange, signal: AbortSignal) => Promise<Patch>} */
export const patch = (file, signal) =>
  call("GET", ["patch"], { query: { from: file.old_blob, to: file.new_blob }, signal });

/** @type {(session: string, body: {name?: string, force: boolean}) => Promise<Snapshot>} */
export const save = (session, body) => call("POST", ["sessions", session, "save"], { body });

/** @type {(session: string, body: {oid: string, name: string, force: boolean}) => Promise<Snapshot>} */
export const name = (session, body) => call("POST", ["sessions", session, "name"], { body });

/** @type {(session: string, milestone: string) => Promise<Snapshot>} */
export const deleteName = (session, milestone) => call("DELETE", ["sessions", session, "milestones", milestone]);

/** @typedef {"restore" | "rewind" | "undo" | "rewind-prompts"} WayBack */

/** @type {(session: string, route: WayBack, body: object, signal?: AbortSignal) => Promise<Restored>} */
export const goBack = (session, route, body, signal) => call("POST", ["sessions", session, route], { body, signal });

/** @type {(session: string, limit: number, signal: AbortSignal) => Promise<Snapshot[]>} */
export const milestones = (session, limit, signal) =>
  call("GET", ["sessions", session, "milestones"], { query: { limit }, signal });

/** @type {(session: string, limit: number, signal: AbortSignal) => Promise<Action[]>} */
export const actions = (session, limit, signal) =>
  call("GET", ["sessions", session, "actions"], { query: { limit }, signal });

/** @type {(session: string, query: Record<string, string | boolean>, signal: AbortSignal) => Promise<{results: Found[], truncated: boolean}>} */
export const grep = (session, query, signal) => call("GET", ["sessions", session, "grep"], { query, signal });

/** @type {(session: string, quick: boolean, signal: AbortSignal) => Promise<Changes>} */
export const work = (session, quick, signal) =>
  call("GET", ["sessions", session, "work"], { query: { quick }, signal });

/** @type {(body: {id: string, task?: string, from?: string, carry?: boolean, no_worktree?: boolean}) => Promise<Session & Warned>} */
export const addSession = (body) => call("POST", ["sessions"], { body });

/** @type {(session: string, route: "enable" | "disable") => Promise<Session & Warned>} */
export const switchWorktree = (session, route) => call("POST", ["sessions", session, route], { body: {} });

/** @type {(session: string, body: object, signal?: AbortSignal) => Promise<Landed>} */
export const merge = (session, body, signal) => call("POST", ["sessions", session, "merge"], { body, signal });

/** @type {(session: string, body: {rebase: boolean}) => Promise<{commits: number, undo: string | null} & Warned>} */
export const sync = (session, body) => call("POST", ["sessions", session, "sync"], { body });

/** @type {(session: string, force: boolean) => Promise<{archive: string | null, not_archived: string[]} & Warned>} */
export const removeSession = (session, force) => call("DELETE", ["sessions", session], { query: { force } });
