import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { pageTest } from "./browser.js";

pageTest("a restore shows its plan first, and can be taken back", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n" });
  repository.write({ "a.txt": "bad\n", "new.txt": "never saved\n" });
  const before = repository.files();
  const view = await open();
  await view.button("Restore…").click();
  await view.showsPlannedFiles(["Ma.txt", "Dnew.txt"]);
  await view.button("Cancel").click();
  assert.deepEqual(repository.files(), before);
  assert.equal(repository.milestone("log").length, 1);

  await view.button("Restore…").click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "good\n" });
  await view.button("Take back").click();
  await view.showsPlannedFiles(["Ma.txt", "Anew.txt"]);
  await view.confirm();
  assert.deepEqual(repository.files(), before);
});

pageTest("a rewind by keyboard takes back a reset, branch and all", async (repository, open) => {
  repository.milestone("hooks", "install");
  const first = repository.git("rev-parse", "HEAD");
  const second = repository.commit({ "b.txt": "committed\n" }, "Add b");
  repository.write({ "a.txt": "uncommitted\n" });
  repository.git("reset", "--hard", "HEAD~");
  const view = await open();
  await view.shows("#detail-title", ["before git reset --hard HEAD~"]);
  await view.press("w");
  await view.shows("#plan li .muted", [`${first.slice(0, 7)} “Commit” → ${second.slice(0, 7)} “Add b”`]);
  await view.showsPlannedFiles(["Ma.txt", "Ab.txt"]);
  await view.press("Enter");
  await view.page.locator("#plan-dialog").waitFor({ state: "hidden" });
  assert.equal(repository.git("rev-parse", "main"), second);
  assert.deepEqual(repository.files(), { "a.txt": "uncommitted\n", "b.txt": "committed\n" });
  assert.equal(await view.focused(), "timeline");

  await view.press("z");
  await view.confirm();
  assert.equal(repository.git("rev-parse", "main"), first);
  assert.deepEqual(repository.files(), { "a.txt": "one\n" });
});

pageTest("past later commits, a restore can merge or move HEAD", async (repository, open) => {
  const first = repository.git("rev-parse", "HEAD");
  repository.checkpoint("lost", { "a.txt": "lost\n" });
  repository.git("reset", "--hard");
  const second = repository.commit({ "b.txt": "later\n" });
  const view = await open();
  await view.button("Restore…").click();
  await view.page.getByText("HEAD was on another commit then").waitFor();
  await view.page.getByRole("radio", { name: /^Merge/ }).check();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "lost\n", "b.txt": "later\n" });

  await view.button("Restore…").click();
  await view.page.getByRole("radio", { name: /^Move HEAD/ }).check();
  await view.shows("#plan h3", ["Refs that move", "1 commit leaving the branch", "1 file on disk"]);
  await view.confirm();
  assert.equal(repository.git("rev-parse", "main"), first);
  await view.button("Take back").click();
  await view.confirm();
  assert.equal(repository.git("rev-parse", "main"), second);
});

pageTest("one file is restored alone, whatever its name would match", async (repository, open) => {
  repository.checkpoint("good", { "*.txt": "good\n", "a.txt": "good\n" });
  repository.write({ "*.txt": "bad\n", "a.txt": "newer\n" });
  const view = await open();
  await view.button("Restore *.txt").click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "*.txt": "good\n", "a.txt": "newer\n" });
});

pageTest("a plan that no longer holds is shown again instead of carried out", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n" });
  repository.write({ "a.txt": "bad\n" });
  const view = await open();
  await view.button("Restore…").click();
  await view.showsPlannedFiles(["Ma.txt"]);
  repository.write({ "late.txt": "late\n" });
  await view.button("Restore").click();
  await view.showsPlannedFiles(["Ma.txt", "Dlate.txt"]);
  assert.deepEqual(repository.files(), { "a.txt": "bad\n", "late.txt": "late\n" });
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "good\n" });
});

pageTest(
  "a restore that would change nothing, or that fails, says so and can be tried again",
  async (repository, open) => {
    repository.checkpoint("good", { "a.txt": "good\n" });
    const view = await open();
    await view.button("Restore…").click();
    await view.shows("#plan", ["Nothing would change: it is like that already."]);
    assert.ok(await view.button("Restore").isDisabled());
    await view.press("Escape");

    repository.write({ "a.txt": "bad\n" });
    repository.git("add", "a.txt");
    await view.button("Restore…").click();
    await view.showsPlannedFiles(["Ma.txt"]);
    writeFileSync(`${repository.root}/.git/index.lock`, "");
    await view.button("Restore").click();
    assert.match((await view.page.locator("#plan .problem").textContent()) ?? "", /index/i);
    assert.deepEqual(repository.files(), { "a.txt": "bad\n" });

    rmSync(`${repository.root}/.git/index.lock`);
    await view.button("Try again").click();
    await view.confirm();
    assert.deepEqual(repository.files(), { "a.txt": "good\n" });
  },
);

pageTest(
  "a plan names the merge that ends, the branches of a switch and the commits that leave",
  async (repository, open) => {
    repository.git("switch", "-qc", "topic");
    repository.commit({ "a.txt": "topic\n" });
    repository.git("switch", "-q", "main");
    repository.commit({ "a.txt": "main\n" });
    repository.milestone("save", "calm");
    assert.throws(() => repository.git("merge", "topic"));
    const view = await open();
    await view.button("Restore…").click();
    await view.says("#plan", /This ends the merge in progress/);
    await view.press("Escape");

    repository.git("merge", "--abort");
    repository.git("switch", "-qc", "twin");
    await view.press("r");
    await view.choose("Move HEAD");
    await view.shows("#plan li", ["HEADtwin → main"]);
    await view.press("Escape");

    repository.git("switch", "-q", "main");
    const later = repository.commit({ "b.txt": "later\n" }, "Add the later file");
    await view.press("r");
    await view.choose("Move HEAD");
    await view.says("#plan li", new RegExp(`^${later.slice(0, 7)}Add the later file$`, "m"));
  },
);

pageTest("a deleted file comes from the old side, and a rename leaves its old path alone", async (repository, open) => {
  const text = "a line that stays\n".repeat(9);
  repository.checkpoint("before", { "gone.txt": "precious\n", "old.txt": text });
  rmSync(`${repository.root}/gone.txt`);
  rmSync(`${repository.root}/old.txt`);
  repository.checkpoint("after", { "new.txt": text });
  repository.write({ "new.txt": "spoilt\n", "old.txt": "unrelated\n" });
  const view = await open();
  await view.button("Restore gone.txt").click();
  await view.confirm();
  await view.button("Restore new.txt").click();
  await view.confirm();
  assert.deepEqual(repository.files(), {
    "a.txt": "one\n",
    "gone.txt": "precious\n",
    "new.txt": text,
    "old.txt": "unrelated\n",
  });
});

pageTest("a slow restore shows progress, and offers Hide instead of Cancel", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n" });
  repository.write({ "a.txt": "bad\n" });
  const view = await open();
  const release = await view.hold("/restore", (request) => !request.postDataJSON().dry_run);
  await view.button("Restore…").click();
  await view.page.locator("#plan-confirm[aria-disabled=false]").click();
  await view.shows("#plan-promise", ["This cannot be cancelled now."]);
  assert.ok(await view.page.locator("#plan progress").isVisible());
  await view.button("Hide").click();
  await view.page.locator("#notice progress").waitFor();
  release();
  await view.button("Take back").waitFor();
  assert.deepEqual(repository.files(), { "a.txt": "good\n" });
});
