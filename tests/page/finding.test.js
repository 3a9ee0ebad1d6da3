import assert from "node:assert/strict";
import { pageTest } from "./browser.js";

pageTest("the search finds a title as it is shown, and words in any order", async (repository, open) => {
  repository.milestone("hooks", "install");
  repository.checkpoint("mend the login form", { "a.txt": "two\n" });
  repository.write({ "a.txt": "doomed\n" });
  repository.git("reset", "--hard");
  const view = await open();
  await view.page.getByLabel("Search the timeline").fill("before git reset");
  await view.showsTimeline(["before git reset --hard"]);
  await view.page.getByLabel("Search the timeline").fill("form mend");
  await view.showsTimeline(["mend the login form"]);
});

pageTest("the selection is in the address, for a reload, Back and Forward", async (repository, open) => {
  for (const word of ["two", "three", "four"]) repository.checkpoint(word, { "a.txt": `${word}\n` });
  repository.git("session-worktree", "add", "other");
  const view = await open();
  await view.shows("#detail-title", ["four"]);
  await view.row("two").click();
  await view.row("three").click();
  await view.press("]");
  await view.shows("#session-name", ["other"]);
  await view.page.goBack();
  await view.shows("#session-name, #detail-title", ["main", "three"]);
  await view.page.reload();
  await view.showsChanges(["−two", "+three"]);
  await view.page.goBack();
  await view.shows("#detail-title", ["two"]);
  await view.page.goForward();
  await view.shows("#detail-title", ["three"]);
});

pageTest("a search in files finds a lost line, shows it and restores it", async (repository, open) => {
  repository.checkpoint("had it", { "a.txt": "one\nthe (Lost) line\n", "b.txt": "other\n" });
  repository.checkpoint("lost it", { "a.txt": "one\n", "b.txt": "changed\n" });
  const view = await open();
  await view.button("Search in files…").click();
  await view.page.keyboard.type("the (lost\n");
  await view.shows("#grep-results .match", ["2: the (Lost) line"]);
  await view.page.getByRole("button", { name: /^Show a.txt/ }).click();
  await view.shows("#detail-title", ["had it"]);
  await view.showsChanges(["−the (Lost) line"]);
  await view.press("g");
  await view.page.getByRole("button", { name: /^Restore a.txt in/ }).click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "one\nthe (Lost) line\n", "b.txt": "changed\n" });

  await view.button("Search in files…").click();
  await view.page.getByLabel("Regular expression").check();
  await view.button("Search").click();
  await view.says("#grep-results .problem", /Cannot search/);
});

pageTest("the history of one file lists only its versions", async (repository, open) => {
  repository.checkpoint("first a", { "a.txt": "two\n" });
  repository.checkpoint("only b", { "b.txt": "new\n" });
  repository.checkpoint("both", { "a.txt": "three\n", "b.txt": "newer\n" });
  const view = await open();
  await view.button("History of a.txt").click();
  await view.showsTimeline(["both", "first a"]);
  await view.showsChanges(["−two", "+three"]);
  await view.press("j");
  await view.showsChanges(["−one", "+two"]);
  await view.button("Show the whole timeline").click();
  await view.showsTimeline(["Files on disk", "both", "only b", "first a"]);
  await view.shows("#detail-title", ["first a"]);
});
