import assert from "node:assert/strict";
import { pageTest } from "./browser.js";

pageTest(
  "a rewind lists the prompts, keeps the user's edits, and ends with the resume command",
  async (repository, open) => {
    repository.claudeAnswers("First", { "a.txt": "first\n" });
    repository.claudeAnswers("Second", { "a.txt": "second\n" });
    repository.write({ "mine.txt": "my own\n" });
    repository.claudeAnswers("Third", { "b.txt": "third\n" });
    const view = await open({ permissions: ["clipboard-read", "clipboard-write"] });
    await view.row("Second").click();
    await view.shows("#commands-list li", ["make"]);
    await view.button("Rewind…").click();
    await view.shows("#plan section:first-of-type :is(h3, li)", ["2 prompts taken back", "Third", "Second"]);
    await view.showsPlannedFiles(["Ma.txt", "Db.txt"]);
    await view.button("Rewind").click();
    await view.says("#plan .command code", /claude --resume [\da-f-]{36}$/);
    assert.deepEqual(repository.files(), { "a.txt": "first\n", "mine.txt": "my own\n" });
    await view.button("Copy").click();
    await view.button("Copied").waitFor();
    assert.deepEqual(
      [await view.page.evaluate(() => navigator.clipboard.readText())],
      await view.texts("#plan .command code"),
    );
    await view.button("Close").click();
    await view.shows("#answer-note", ["This prompt was taken back."]);
    await view.button("Take back").click();
    await view.confirm();
    assert.deepEqual(repository.files(), { "a.txt": "second\n", "b.txt": "third\n", "mine.txt": "my own\n" });
  },
);

pageTest("a conversation that cannot be forked is reported, and the files go back", async (repository, open) => {
  repository.agent("prompt", { prompt: "Edit it" });
  repository.agentEdits("Edit", { "a.txt": "two\n" });
  const view = await open();
  await view.row("Edit it").click();
  await view.press("w");
  await view.showsPlannedFiles(["Ma.txt"]);
  await view.press("Enter");
  await view.says("#plan", /The conversation was not rewound/);
  assert.deepEqual(repository.files(), { "a.txt": "one\n" });
});

pageTest("a prompt's row counts its answer, and a name keeps it among the prompts", async (repository, open) => {
  repository.write({ "x.txt": "mine\n", "y.txt": "mine\n", "z.txt": "mine\n" });
  repository.agent("prompt", { prompt: "Edit it" });
  repository.agentEdits("Edit", { "a.txt": "two\nthree\n" });
  const view = await open();
  await view.choose("Prompts");
  await view.shows("#detail-title", ["Edit it"]);
  await view.says(".snapshot .facts", /1 file\+2−1$/);
  await view.button("Name…").click();
  await view.page.keyboard.type("good start\n");
  await view.showsTimeline(["good-start"]);
  await view.shows("#message p", ["Edit it"]);
  await view.showsChanges(["−one", "+two", "+three"]);
});

pageTest("an answer shows an ignored file, and says when a tool call never ended", async (repository, open) => {
  repository.commit({ ".gitignore": ".env\n" });
  repository.write({ ".env": "old\n" });
  repository.agent("prompt", { prompt: "Set the key" });
  repository.agentEdits("Edit", { ".env": "new\n" });
  repository.agent("turn-end");
  repository.agent("prompt", { prompt: "Go on" });
  repository.agent("before-tool", { tool_name: "Bash", tool_use_id: "cut" });
  repository.write({ "a.txt": "half done\n" });
  const view = await open();
  await view.row("Set the key").click();
  await view.showsChanges(["−old", "+new"]);
  await view.row("Go on").click();
  await view.says("#answer-note", /has not reported its end/);
  await view.shows("#diff-note strong", ["No change is recorded yet"]);
  await view.choose("Against the disk");
  await view.showsChanges(["−one", "+half done"]);
});
