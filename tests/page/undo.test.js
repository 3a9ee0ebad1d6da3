import assert from "node:assert/strict";
import { pageTest } from "./browser.js";

pageTest("Take back keeps an edit that came after the restore", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n", "b.txt": "first\n" });
  repository.write({ "a.txt": "bad\n" });
  const view = await open();
  await view.button("Restore a.txt").click();
  await view.confirm();
  repository.write({ "b.txt": "edited since\n" });
  await view.button("Take back").click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "bad\n", "b.txt": "edited since\n" });
});

pageTest("Take back removes the cleaned files that a restore brought back", async (repository, open) => {
  repository.commit({ ".gitignore": "*.log\n" });
  repository.milestone("hooks", "install");
  repository.write({ "build.log": "ignored\n" });
  repository.git("clean", "-fdX");
  const cleaned = repository.files();
  const view = await open();
  await view.button("Restore…").click();
  await view.confirm();
  assert.equal(repository.files()["build.log"], "ignored\n");
  await view.button("Take back").click();
  await view.confirm();
  assert.deepEqual(repository.files(), cleaned);
});

pageTest("Take back removes the stash entry that a rewind brought back", async (repository, open) => {
  repository.write({ "a.txt": "stashed\n" });
  repository.git("stash");
  repository.milestone("hooks", "install");
  repository.git("stash", "pop");
  const view = await open();
  await view.button("Rewind…").click();
  await view.says("#plan li", /^stash0 → 1 entries$/m);
  await view.confirm();
  assert.notEqual(repository.git("stash", "list"), "");
  await view.button("Take back").click();
  await view.confirm();
  assert.equal(repository.git("stash", "list"), "");
  assert.deepEqual(repository.files(), { "a.txt": "stashed\n" });
});

pageTest("a commit is undone from the list of actions", async (repository, open) => {
  repository.milestone("hooks", "install");
  const first = repository.git("rev-parse", "HEAD");
  repository.checkpoint("start", { "a.txt": "two\n" });
  repository.commit({}, "Too early");
  const view = await open();
  await view.button("Actions…").click();
  await view.page.getByRole("button", { name: /^Undo .*commit/ }).click();
  await view.says("#plan", /1 commit leaving the branch.*Too early/);
  await view.confirm();
  assert.equal(repository.git("rev-parse", "HEAD"), first);
  assert.deepEqual(repository.files(), { "a.txt": "two\n" });
});

for (const [choice, result] of /** @type {const} */ ([
  ["Mark", /^<{7}[^]*since[^]*>{7}/],
  ["Overwrite", /^lost\n$/],
  ["Keep", /^since\n$/],
])) {
  pageTest(`an undo that overlaps waits for a choice: ${choice}`, async (repository, open) => {
    repository.commit({ "b.txt": "one\n" });
    repository.milestone("hooks", "install");
    repository.write({ "a.txt": "lost\n", "b.txt": "lost\n" });
    repository.git("reset", "--hard");
    repository.write({ "a.txt": "since\n" });
    const view = await open();
    await view.button("Undo…").click();
    await view.says("#plan", /Overlapping changesa\.txt/);
    assert.ok(await view.button("Undo").isDisabled());
    await view.choose(choice);
    await view.confirm();
    assert.match(repository.files()["a.txt"], result);
    assert.equal(repository.files()["b.txt"], "lost\n");
  });
}
