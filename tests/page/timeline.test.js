import assert from "node:assert/strict";
import { eventually, pageTest } from "./browser.js";

/** @param {import("./repository.js").Repository} repository */
function oneOfEachKind(repository) {
  repository.milestone("hooks", "install");
  repository.checkpoint("by hand", { "a.txt": "two\n" });
  repository.milestone("save", "Before the agent");
  repository.agent("prompt", { prompt: "Count to three" });
  repository.agentEdits("Edit", { "a.txt": "three\n" });
  repository.write({ "a.txt": "doomed\n" });
  repository.git("reset", "--hard");
}

pageTest("kinds differ in word and in shape", async (repository, open) => {
  oneOfEachKind(repository);
  const view = await open();
  await view.showsTimeline([
    "Files on disk",
    "before git reset --hard",
    "after Edit",
    "Count to three",
    "before-the-agent",
    "by hand",
  ]);
  await view.shows(".snapshot .kind", ["Now", "Guard", "Agent", "Prompt", "Milestone", "Checkpoint"]);
  const shapes = await view.page
    .locator(".snapshot path")
    .evaluateAll((paths) => paths.map((path) => path.getAttribute("d")));
  assert.equal(new Set(shapes).size, 5);
});

pageTest("filters and the search narrow the timeline", async (repository, open) => {
  oneOfEachKind(repository);
  const view = await open();
  await view.showsChanges(["−three", "+doomed"]);
  for (const title of ["before-the-agent", "Count to three", "before git reset --hard"]) {
    await view.press("f");
    await view.showsTimeline([title]);
    await view.shows("#detail-title", [title]);
  }
  await view.press("f", "/");
  await view.page.keyboard.type("BY HAND");
  await view.showsTimeline(["by hand"]);
  await view.page.keyboard.type(" or not");
  await view.shows("#timeline-note strong", ["Nothing matches"]);
  await view.press("Escape");
  await eventually(() => view.page.locator(".snapshot").count(), 6);
});

pageTest("days have headings", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const [{ timestamp }] = repository.milestone("log");
  const view = await open({ timezoneId: "UTC" });
  const longDate = new Date(timestamp).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
  for (const [days, heading] of Object.entries({ 0: "Today", 1: "Yesterday", 400: longDate })) {
    await view.page.clock.setFixedTime(Date.parse(timestamp) + Number(days) * 86_400_000);
    await view.page.reload();
    await view.shows(".day", [heading]);
  }
});

pageTest("an empty timeline says what to do, and fills as checkpoints arrive", async (repository, open) => {
  const view = await open();
  await view.shows("#timeline-note strong", ["No snapshots yet"]);
  await view.shows("#diff-note strong", ["Nothing new on disk"]);
  repository.write({ "a.txt": "two\n" });
  await view.press("u");
  await view.showsChanges(["−one", "+two"]);
  repository.checkpoint("first", {});
  await view.showsTimeline(["Files on disk", "first"]);
  await view.shows("#timeline-note", [""]);
  await view.showsChanges([]);
});

pageTest("a long timeline is paged, and updates keep the selection, focus and position", async (repository, open) => {
  const ids = Array.from({ length: 230 }, (_, step) => repository.checkpoint(`step ${step}`, { "a.txt": `${step}\n` }));
  const view = await open();
  await view.showsChanges(["−228", "+229"]);
  assert.equal(view.requestCount("before="), 0);
  await eventually(async () => {
    await view.press("End");
    return view.texts("#detail-title");
  }, ["step 0"]);
  await view.press("PageUp");
  await view.showsChanges(["−9", "+10"]);
  assert.equal(view.requestCount("before="), 2);
  assert.ok((await view.elementCount()) < 1000);

  const place = await view.row("step 10").boundingBox();
  // More than a page of them, so that the new ones have to be joined up with the old.
  for (let step = 230; step < 340; step++) repository.checkpoint(`step ${step}`, { "a.txt": `${step}\n` });
  repository.milestone("name", ids[9], "named-elsewhere");
  await view.row("named-elsewhere").waitFor();
  await eventually(() => view.row("step 10").getAttribute("aria-setsize"), "341");
  assert.deepEqual(await view.row("step 10").boundingBox(), place);
  assert.equal(await view.row("step 10").getAttribute("aria-selected"), "true");
  assert.equal(await view.focused(), "timeline");
  await view.press("Home", "j");
  await view.showsChanges(["−338", "+339"]);

  // What a search found stays selected, though it is pages away.
  const search = view.page.getByLabel("Search the timeline");
  await search.fill("elsewhere");
  await view.showsTimeline(["named-elsewhere"]);
  await search.fill("");
  for (let round = 0; round < 2; round++) {
    await view.row("step 10").waitFor();
    await view.shows(".snapshot[aria-selected=true] .title, #detail-title", ["named-elsewhere", "named-elsewhere"]);
    await view.page.reload();
  }
});

pageTest("each session has its own timeline, and a removed one can be brought back", async (repository, open) => {
  repository.checkpoint("in main", { "a.txt": "main\n" });
  const main = repository.root;
  const worktree = repository.git("session-worktree", "add", "fix-login", "--task", "Fix the login");
  repository.root = worktree;
  repository.checkpoint("in the session", { "a.txt": "session\n" });
  repository.root = main;
  const view = await open();
  await view.shows(".session .title", ["main", "fix-login"]);
  await view.showsTimeline(["Files on disk", "in main"]);
  await view.press("]");
  await view.showsTimeline(["The session’s work", "Files on disk", "in the session"]);
  await view.showsChanges(["−one", "+session"]);

  repository.git("session-worktree", "remove", "fix-login");
  await view.button("Bring back worktree").waitFor();
  await view.row("in the session").click();
  await view.showsChanges(["−one", "+session"]);
  assert.equal(await view.button("Restore…").isVisible(), false);
  await view.button("Bring back worktree").click();
  await view.button("Save milestone…").waitFor();
  repository.root = worktree;
  assert.deepEqual(repository.files(), { "a.txt": "session\n" });
});

pageTest("rows are shown before a slow count of their lines", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const view = await open();
  await view.showsTimeline(["Files on disk", "first"]);
  const release = await view.hold("/timeline", (request) => !request.url().includes("quick=true"));
  await view.page.getByLabel("Search the timeline").fill("first");
  await view.showsTimeline(["first"]);
  release();
  await view.shows(".snapshot .counts", ["+1−1"]);
});
