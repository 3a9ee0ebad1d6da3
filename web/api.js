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
 *
 * @typedef {object} Snapshot
 * @property {string} id
 * @property {string | null} name
 * @property {string} kind
 * @property {string} message
 * @property {string} timestamp
 * @property {number} files_changed
 * @property {number} insertions
 * @property {number} deletions
 * @property {string | null} branch
 * @property {string | null} head
 * @property {{path: string, reason: string}[]} skipped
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
 *
 * @typedef {object} Restored
 * @property {Snapshot} target
 * @property {boolean} changed
 * @property {string | null} safety
 * @property {{path: string, status: Status}[]} files
 * @property {string[]} index
 * @property {boolean} files_only
 * @property {{name: string, from: string | null, to: string | null}[]} refs
 * @property {string[]} commits_leaving
 * @property {string[]} conflicts
 * @property {{path: string, reason: string}[]} left_alone
 *
 * @typedef {{patch: string, truncated: boolean, binary: boolean}} Patch
 * @typedef {{text: string, answered: string | null}} Prompt
 * @typedef {{from?: string, to?: string}} Span
 * @typedef {{kind?: string, search?: string}} Filter
 * @typedef {{oid: string, dry_run: boolean, head?: boolean, merge?: boolean, paths?: string[]}} Restore
 */

/** The status of a request that got no answer. */
export const UNREACHABLE = 0;

export class ApiError extends Error {
  /** @param {number} status @param {string} cause @param {string | null} hint */
  constructor(status, cause, hint) {
    super(cause);
    this.status = status;
    this.hint = hint;
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

let token = "";

/** @param {string} value */
export function useToken(value) {
  token = value;
}

/**
 * @template T
 * @param {string} method
 * @param {string[]} segments
 * @param {{query?: Record<string, string | number | null | undefined>, body?: object, signal?: AbortSignal}} [options]
 * @returns {Promise<T>}
 */
async function call(method, segments, { query = {}, body, signal } = {}) {
  const url = new URL(`/${segments.map(encodeURIComponent).join("/")}`, location.origin);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, String(value));
  }
  const headers = { Authorization: `Bearer ${token}`, ...(body && { "Content-Type": "application/json" }) };
  let response, answer;
  try {
    response = await fetch(url, { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) });
    answer = await response.json();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(UNREACHABLE, "the server does not answer", "start it again with: git milestone serve");
  }
  // An answer that nobody waits for any more must not reach the page.
  signal?.throwIfAborted();
  if (!response.ok) throw new ApiError(response.status, answer.error, answer.hint);
  return answer;
}

/** @type {() => Promise<{revision: string}>} */
export const revision = () => call("GET", ["revision"]);

/** @type {(signal: AbortSignal) => Promise<Session[]>} */
export const sessions = (signal) => call("GET", ["sessions"], { query: { all: "true" }, signal });

/** @type {(session: string) => Promise<{warnings: string[]}>} */
export const resume = (session) => call("POST", ["sessions", session, "resume"], { body: {} });

/** @type {(session: string, query: Filter & {limit: number, before?: string}, signal: AbortSignal) => Promise<Snapshot[]>} */
export const timeline = (session, query, signal) => call("GET", ["sessions", session, "timeline"], { query, signal });

/** @type {(session: string, id: string, signal: AbortSignal) => Promise<Prompt>} */
export const prompt = (session, id, signal) => call("GET", ["sessions", session, "prompts", id], { signal });

/** @type {(session: string, query: Span, signal: AbortSignal) => Promise<{files: FileChange[]}>} */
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

/** @type {(session: string, route: "restore" | "rewind", body: Restore, signal?: AbortSignal) => Promise<Restored>} */
export const goBack = (session, route, body, signal) => call("POST", ["sessions", session, route], { body, signal });
