import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { eventually, pageTest } from "./browser.js";

pageTest("a session is made, and its worktree switched until it starts", async (repository, open) => {
  const path = () => repository.git("session-worktree", "path", "login");
  const view = await open();
  await view.shows("#session-name", ["main"]);
  await view.button("New session…").click();
  await view.page.getByRole("textbox", { name: "Name" }).fill("main");
  await view.press("Enter");
  await view.shows("#form-status strong", ["There is a session named main already"]);
  await view.page.getByRole("textbox", { name: "Name" }).fill("login");
  await view.page.getByLabel("Task").fill("Mend the login");
  await view.submit();
  await view.shows("#session-name, #session-facts code, .session .task", ["Mend the login", "login", "session/login"]);
  await view.button("Turn worktree off").click();
  await view.button("Turn worktree on").waitFor();
  assert.equal(path(), repository.root);
  await view.button("Turn worktree on").click();
  await view.button("Turn worktree off").waitFor();
  assert.notEqual(path(), repository.root);

  const tell = (/** @type {string} */ event) =>
    repository.within(path(), () => repository.agent(event, { prompt: "Go" }));
  tell("prompt");
  await view.shows(".session .activity", ["working"]);
  assert.equal(await view.button("Turn worktree off").isVisible(), false);
  tell("permission");
  await view.shows(".session .activity", ["asks for permission"]);
  tell("turn-end");
  await view.shows(".session .activity", ["waits for you"]);
});

pageTest("a session's work is reviewed, merged, taken back and removed", async (repository, open) => {
  const worktree = repository.git("session-worktree", "add", "login", "--task", "Mend the login");
  repository.within(worktree, () => {
    repository.commit({ "a.txt": "committed\n" });
    repository.write({ "b.txt": "not yet\n" });
  });
  const base = repository.commit({ "c.txt": "on main\n" });
  const view = await open();
  await view.page.locator(".session", { hasText: "login" }).click();
  await view.row("The session’s work").click();
  await view.showsChanges(["−one", "+committed", "+not yet"]);
  await view.shows("#session-facts span", ["1 ahead of main", "1 behind"]);
  await view.button("Sync…").click();
  await view.submit();
  assert.ok(existsSync(`${worktree}/c.txt`));

  await view.button("Merge…").click();
  await view.choose("Squash");
  await view.shows("#form-status", ["2 files would change on main, without conflicts."]);
  await view.page.getByLabel("Commit message").fill("Land the login");
  await view.submit();
  assert.equal(repository.git("log", "--format=%s", `${base}..main`), "Land the login");
  assert.equal(repository.files()["b.txt"], "not yet\n");
  await view.button("Take back").click();
  await view.submit();
  assert.equal(repository.git("rev-parse", "main"), base);

  await view.button("Remove…").click();
  await view.submit();
  assert.equal(existsSync(worktree), false);
  await view.button("Take back").click();
  await eventually(() => existsSync(`${worktree}/b.txt`), true);
  await view.button("Merge…").waitFor();
});

pageTest("a merge lands only what its plan said, and Take back means that merge", async (repository, open) => {
  const worktree = repository.git("session-worktree", "add", "login");
  /** @param {string} name */
  const commit = (name) => repository.within(worktree, () => repository.commit({ [name]: "new\n" }));
  commit("one.txt");
  const [view, base] = [await open(), repository.git("rev-parse", "main")];
  await view.page.locator(".session", { hasText: "login" }).click();
  await view.button("Merge…").click();
  await view.says("#form-status", /1 file would change/);
  commit("two.txt");
  await view.button("Merge").click();
  await view.says("#form-status", /changed meanwhile.*2 files would change/);
  assert.equal(repository.git("rev-parse", "main"), base);
  await view.submit();

  commit("three.txt");
  repository.git("session-worktree", "merge", "login");
  await view.button("Take back").click();
  await view.says("#form-status", /no longer the last merge.*git rewind --undo/);
});

pageTest("a merge that conflicts says so, and changes nothing", async (repository, open) => {
  const worktree = repository.git("session-worktree", "add", "login");
  repository.within(worktree, () => repository.commit({ "a.txt": "session\n" }));
  const base = repository.commit({ "a.txt": "main\n" });
  const view = await open();
  await view.page.locator(".session", { hasText: "login" }).click();
  await view.press("M");
  await view.says("#form-status .problem", /a\.txt/);
  await view.press("Enter");
  await view.says("#form-status .problem", /a\.txt/);
  assert.ok(await view.button("Merge").isEnabled());
  assert.equal(repository.git("rev-parse", "main"), base);
});

pageTest("a prompt is forked into a session, with its conversation", async (repository, open) => {
  repository.claudeAnswers("First", { "a.txt": "first\n" });
  repository.claudeAnswers("Second", { "a.txt": "second\n" });
  const view = await open();
  await view.row("Second").click();
  await view.button("Fork…").click();
  await view.page.keyboard.type("retry\n");
  await view.shows("#session-name", ["retry"]);
  await view.says("#notice .command", /claude --resume/);
  const forked = repository.within(repository.git("session-worktree", "path", "retry"), () => repository.files());
  assert.deepEqual(forked, { "a.txt": "first\n" });
});

pageTest("a plan in a session without a worktree says that the main checkout changes", async (repository, open) => {
  repository.agent("prompt", { prompt: "Edit it" });
  repository.agentEdits("Edit", { "a.txt": "two\n" });
  const view = await open();
  await view.page.locator(".session", { hasText: "chat" }).click();
  await view.shows("#session-name", ["chat"]);
  await view.row("Edit it").click();
  await view.press("r");
  await view.shows("#plan-place", [
    `This session has no worktree of its own, so this changes the main checkout: ${repository.root}`,
  ]);
});
