import assert from "node:assert/strict";
import { eventually, pageTest } from "./browser.js";

/** @param {import("./repository.js").Repository} repository */
const names = (repository) => repository.milestone("list").map((/** @type {{name: string}} */ { name }) => name);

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
  await view.says(
    "#name-error",
    new RegExp(`works-now belongs to ${repository.milestone("show", "works-now").id.slice(0, 7)}`),
  );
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

pageTest("under a filter the detail follows a name that has moved", async (repository, open) => {
  repository.write({ "a.txt": "old\n" });
  const old = repository.milestone("save", "wip");
  const view = await open();
  await view.choose("Milestones");
  await view.showsTimeline(["wip"]);
  await view.button("Delete name").waitFor();
  const release = await view.hold("/timeline");
  repository.write({ "a.txt": "new\n" });
  const { id } = repository.milestone("save", "wip", "--force");
  await view.button("Delete name").click();
  await view.page.locator("#notice .problem").waitFor();
  assert.equal(repository.milestone("show", "wip").id, id);
  release();
  await view.button("Name…").waitFor();
  await view.shows("#detail-facts code", [old.id.slice(0, 7)]);
});

pageTest("a double click deletes once, and Take back brings the same commit", async (repository, open) => {
  repository.write({ "a.txt": "two\n" });
  repository.milestone("save", "Works at last");
  const commit = repository.git("rev-parse", "milestones/works-at-last");
  const view = await open();
  await view.button("Delete name").dblclick({ delay: 100 });
  await view.button("Name…").waitFor();
  assert.deepEqual(names(repository), []);
  await view.button("Take back").click();
  await eventually(() => names(repository), ["works-at-last"]);
  assert.equal(repository.git("rev-parse", "milestones/works-at-last"), commit);
  assert.equal(view.requestCount("/milestones/"), 1);
});

pageTest("only a taken name is offered for moving", async (repository, open) => {
  const view = await open();
  await view.showsTimeline(["Files on disk"]);
  repository.write({ ".milestone.toml": "this is no setting\n" });
  await view.press("s");
  await view.page.keyboard.type("free\n");
  await view.page.locator("#name-error .problem").waitFor();
  assert.equal(await view.button("Move the name here").isVisible(), false);
  assert.ok(await view.button("Save").isEnabled());
});

pageTest("a fetched milestone is listed, shown, restored and deleted", async (repository, open) => {
  const other = `${repository.root}-other`;
  repository.git("clone", "-q", ".", other);
  repository.within(other, () => {
    repository.write({ "a.txt": "theirs\n" });
    repository.milestone("save", "theirs");
    repository.milestone("push");
  });
  const view = await open();
  await view.choose("Milestones");
  await view.showsTimeline(["theirs"]);
  await view.shows(".day", ["Fetched"]);
  await view.showsChanges(["−one", "+theirs"]);
  await view.page.reload();
  await view.shows("#detail-title", ["theirs"]);
  await view.button("Restore…").click();
  await view.confirm();
  assert.deepEqual(repository.files(), { "a.txt": "theirs\n" });
  await view.button("Delete name").click();
  await view.says("#form-lead", /cannot take this back/);
  await view.submit();
  assert.deepEqual(names(repository), []);
});
