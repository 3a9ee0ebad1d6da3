// Above the timeline: where the selected session stands, and the buttons for what can be done with it.

import { element, fill, part, spelledOut } from "./dom.js";
import { activityOf } from "./sessions.js";
import { hasFiles } from "./snapshots.js";
import { number } from "./words.js";

/** @import { Session } from "./api.js" */

/** @param {Session} session */
export function drawSessionHeader(session) {
  const { name, kind, worktree, branch, base_branch, ahead, behind, merged, started, phase } = session;
  const isSession = kind === "session";
  document.title = `${spelledOut(name)} · git milestone`;
  fill(part("session-name"), name);
  const facts = [
    activityOf(session),
    worktree === "shared" && "no worktree of its own",
    ahead > 0 && `${number(ahead)} ahead of ${base_branch ?? "its base"}`,
    behind > 0 && `${number(behind)} behind`,
    merged && "merged",
  ].filter(Boolean);
  fill(
    part("session-facts"),
    branch && element("code", "", branch),
    ...facts.map((fact) => element("span", "", String(fact))),
  );
  part("session-facts").hidden = !isSession;

  const focused = document.activeElement;
  part("save").hidden = part("actions").hidden = part("grep").hidden = !hasFiles(session);
  part("resume").hidden = !isSession || !["removed", "missing"].includes(worktree);
  part("merge").hidden = !isSession || worktree !== "present";
  part("sync").hidden = part("merge").hidden || behind === 0;
  part("remove").hidden = !isSession || worktree === "removed" || (worktree === "shared" && phase === "completed");
  part("switch-worktree").hidden = !isSession || started || !hasFiles(session);
  fill(part("switch-worktree"), worktree === "shared" ? "Turn worktree on" : "Turn worktree off");
  if (focused?.matches("#history header [hidden]")) part("timeline").focus();
}
