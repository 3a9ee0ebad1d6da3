import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { eventually, pageTest } from "./browser.js";

/** @param {import("./repository.js").Repository} repository */
const names = (repository) => repository.milestone("list").map((/** @type {{name: string}} */ { name }) => name);

pageTest("a restore shows its plan first, and can be taken back", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n" });
  repository.write({ "a.txt": "bad\n", "new.txt": "never saved\n" });
  const before = repository.files();
  const view = await open();
  await view.button("Restore…").click();
  await view.shows("#plan li", ["Ma.txt", "Dnew.txt"]);
  await view.button("Cancel").click();
  assert.deepEqual(repository.files(), before);
  assert.equal(repository.milestone("log").length, 1);

  await view.button("Restore…").click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "good\n" });
  await view.button("Take back").click();
  await view.shows("#plan li", ["Ma.txt", "Anew.txt"]);
  await view.confirm();
  assert.deepEqual(repository.files(), before);
});

pageTest("a rewind by keyboard takes back a reset, branch and all", async (repository, open) => {
  repository.milestone("hooks", "install");
  const first = repository.git("rev-parse", "HEAD");
  const second = repository.commit({ "b.txt": "committed\n" });
  repository.write({ "a.txt": "uncommitted\n" });
  repository.git("reset", "--hard", "HEAD~");
  const view = await open();
  await view.shows("#detail-title", ["before git reset --hard HEAD~"]);
  await view.press("w");
  await view.shows("#plan li", [`main${first.slice(0, 7)} → ${second.slice(0, 7)}`, "Ma.txt", "Ab.txt"]);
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
  await view.shows("#plan li", ["Ma.txt"]);
  repository.write({ "late.txt": "late\n" });
  await view.button("Restore").click();
  await view.shows("#plan li", ["Ma.txt", "Dlate.txt"]);
  assert.deepEqual(repository.files(), { "a.txt": "bad\n", "late.txt": "late\n" });
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "good\n" });
});

pageTest("a restore that would change nothing, or that fails, says so", async (repository, open) => {
  repository.checkpoint("good", { "a.txt": "good\n" });
  const view = await open();
  await view.button("Restore…").click();
  await view.shows("#plan", ["Nothing would change: it is like that already."]);
  assert.ok(await view.button("Restore").isDisabled());
  await view.press("Escape");

  repository.write({ "a.txt": "bad\n" });
  repository.git("add", "a.txt");
  await view.button("Restore…").click();
  await view.shows("#plan li", ["Ma.txt"]);
  writeFileSync(`${repository.root}/.git/index.lock`, "");
  await view.button("Restore").click();
  assert.match((await view.page.locator("#plan .problem").textContent()) ?? "", /index/i);
  assert.deepEqual(repository.files(), { "a.txt": "bad\n" });
});

pageTest("saving, naming, moving a taken name, and deleting one", async (repository, open) => {
  const early = repository.checkpoint("early", { "a.txt": "early\n" });
  repository.write({ "a.txt": "late\n" });
  const view = await open();
  await view.shows("#detail-title", ["early"]);
  await view.press("s");
  await view.page.keyboard.type("Works now\n");
  await view.shows("#detail-title", ["works-now"]);
  assert.equal(repository.git("show", "milestones/works-now:a.txt"), "late");

  await view.press("j", "m");
  await view.page.keyboard.type("works now\n");
  await view.button("Move the name here").click();
  await view.showsTimeline(["Files on disk", "Works now", "works-now"]);
  assert.equal(repository.git("show", "milestones/works-now:a.txt"), "early");

  await view.page.locator("#name-dialog").waitFor({ state: "hidden" });
  await view.press("x");
  await view.button("Take back").waitFor();
  await view.showsTimeline(["Files on disk", "Works now", "early"]);
  assert.deepEqual(names(repository), []);
  await view.press("z");
  await eventually(() => names(repository), ["works-now"]);
  assert.equal(repository.milestone("show", "works-now").id, early);
});
