import assert from "node:assert/strict";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { eventually, pageTest } from "./browser.js";

/** @param {number} count @param {string} word */
const lines = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index + 1}\n`).join("");

pageTest("a step shows numbered lines, and marks the words that changed", async (repository, open) => {
  repository.commit({ "a.txt": lines(40, "the line") });
  const edited = lines(40, "the line").replace("the line 2\n", "").replace("the line 40\n", "the last 40");
  repository.checkpoint("edit", { "a.txt": edited });
  const view = await open();
  await view.showsChanges(["−the line 2", "−the line 40", "+the last 40"]);
  await view.shows(".line.deleted .number", ["2", "", "40", ""]);
  await view.shows(".line.added .number", ["", "39"]);
  await view.shows(".line mark", ["line", "last"]);
  assert.equal((await view.texts(".line")).at(-1), "No newline at end of file");
  await view.shows("#totals", ["1 file+1−2"]);
});

pageTest("a change without lines says what it is", async (repository, open) => {
  repository.commit({ "old.txt": lines(9, "kept"), "run.sh": "true\n" });
  repository.git("mv", "old.txt", "new.txt");
  chmodSync(`${repository.root}/run.sh`, 0o755);
  repository.checkpoint("odd", { "blob.bin": Buffer.from([0, 1, 2]), "empty.txt": "" });
  const view = await open();
  await view.shows(".file .path", ["blob.bin", "empty.txt", "old.txt → new.txt", "run.sh"]);
  await view.shows(".remark", [
    "A binary file.",
    "An empty file.",
    "The content is the same.",
    "Was a plain file, and is now an executable file.",
    "The content is the same.",
  ]);
});

pageTest("any two snapshots compare, older first, and any one with the disk", async (repository, open) => {
  for (const word of ["two", "three", "four"]) repository.checkpoint(word, { "a.txt": `${word}\n` });
  repository.write({ "a.txt": "on disk\n" });
  const view = await open();
  await view.showsChanges(["−three", "+four"]);
  await view.press("c");
  await view.shows("#diff-note strong", ["Pick the other snapshot"]);
  await view.press("j", "j");
  await view.showsChanges(["−two", "+four"]);
  await view.press("Escape");
  await view.showsChanges(["−one", "+two"]);
  await view.row("Files on disk").click({ modifiers: ["Shift"] });
  await view.showsChanges(["−two", "+on disk"]);
  await view.press("c", "j");
  await view.showsChanges(["−three", "+four"]);
  await view.press("d");
  await view.showsChanges(["−four", "+on disk"]);
  await view.press("j");
  await view.showsChanges(["−three", "+on disk"]);
});

pageTest("a milestone shows what changed since the one before", async (repository, open) => {
  repository.milestone("save", "start");
  repository.checkpoint("between", { "a.txt": "two\n" });
  repository.milestone("save", "end");
  const view = await open();
  await view.showsChanges(["−one", "+two"]);
  await view.shows("#caption", ["From start to end"]);
});

pageTest("a prompt shows all its words, and the agent's answer as it grows", async (repository, open) => {
  const words = ["Please count", "", `and ${"go on ".repeat(30)}to the end`];
  repository.agent("prompt", { prompt: words.join("\n") });
  const view = await open();
  await view.shows("#detail-title, #message p", [words[0], words[2]]);
  await view.shows("#diff-note strong", ["The agent has changed no file"]);
  repository.agentEdits("Edit", { "a.txt": "two\n" });
  await view.showsChanges(["−one", "+two"]);
  repository.agentEdits("Edit", { "a.txt": "three\n" });
  repository.agent("turn-end");
  repository.write({ "a.txt": "the user's own edit\n" });
  repository.agent("prompt", { prompt: "Again" });
  repository.agentEdits("Edit", { "a.txt": "four\n" });
  await view.row("Again").waitFor();
  await view.showsChanges(["−one", "+three"]);
  await view.row("Again").click();
  await view.showsChanges(["−the user's own edit", "+four"]);
});

pageTest("names, contents and prompts stay text, with hidden characters spelled out", async (repository, open) => {
  const markup = "<img src=x onerror=alert(1)>";
  repository.agent("prompt", { prompt: `${markup}\u202e` });
  repository.agentEdits(markup, { [`${markup}\n\u202etxt.exe`]: "<script>\u001b[31m\u2066\u200b\r\n" });
  const view = await open();
  await view.shows(".file .path", [`${markup}\\nU+202Etxt.exe`]);
  await view.showsChanges(["+<script>U+001B[31mU+2066U+200B\\r"]);
  await view.showsTimeline(["Files on disk", `after ${markup}`, `${markup}U+202E`]);
  repository.git("clean", "-f");
  await view.press("r");
  await view.shows("#plan code", [`${markup}\\nU+202Etxt.exe`]);
  assert.equal(await view.page.locator("body script, img:not(h1 img)").count(), 0);
  assert.doesNotMatch(await view.page.content(), /[\u202e\u2066\u200b]/);
});

pageTest("an update of the disk keeps the place in its diff", async (repository, open) => {
  repository.checkpoint("base", { "a.txt": "two\n" });
  repository.write({ "long.txt": lines(500, "line") });
  const view = await open();
  await view.row("Files on disk").click();
  await view.page.getByText("line 1", { exact: true }).waitFor();
  await view.scroll("diff", 4000);
  const line = view.page.getByText("line 210", { exact: true });
  const place = await line.boundingBox();
  repository.write({
    "above.txt": lines(30, "above"),
    "long.txt": lines(500, "line").replace("line 215\n", "edited\n"),
  });
  await view.press("u");
  await view.page.getByText("edited", { exact: true }).waitFor();
  assert.deepEqual(await line.boundingBox(), place);
  await view.shows("#current-file .path", ["long.txt"]);
});

pageTest("thousands of files draw few elements and fetch no patch until one is unfolded", async (repository, open) => {
  const names = Array.from({ length: 3000 }, (_, index) => `many/${String(index).padStart(4, "0")}.txt`);
  repository.checkpoint("many", Object.fromEntries(names.map((name) => [name, `in ${name}\n`])));
  const view = await open();
  await view.shows("#totals", ["3,000 files+3,000"]);
  await view.scroll("diff", 1e6);
  await view.page.getByText("2999.txt", { exact: true }).click();
  await view.showsChanges(["+in many/2999.txt"]);
  assert.equal(view.requestCount("/patch?"), 1);
  assert.ok((await view.elementCount()) < 2000);
  await view.page.getByLabel("Filter files").fill("/1234");
  await view.shows(".file .path", ["many/1234.txt"]);
});

pageTest("unfolded files are fetched only as they come into view", async (repository, open) => {
  const files = Array.from({ length: 50 }, (_, index) => [`${index + 10}.txt`, lines(100, `file ${index + 10} line`)]);
  repository.checkpoint("fifty", Object.fromEntries(files));
  const view = await open();
  await view.page.getByText("file 10 line 1", { exact: true }).waitFor();
  await eventually(async () => {
    await view.scroll("diff", 1e6);
    return view.page.getByText("file 59 line 100").count();
  }, 1);
  assert.ok(view.requestCount("/patch?") <= 6);
});

pageTest("a file of 100,000 lines and a line of a megabyte draw few elements", async (repository, open) => {
  repository.checkpoint("long", { "long.txt": lines(100_000, "n") });
  repository.checkpoint("longer", { "longer.txt": lines(100_000, "a line that is longer") });
  repository.checkpoint("wide", { "wide.txt": `${"x".repeat(1_000_000)}\n` });
  const view = await open();
  await view.showsChanges([`+${"x".repeat(2000)}… and 998,000 more characters`]);
  for (const [title, last] of [
    ["longer", "Cut off at 1 MiB. git milestone diff shows all of it."],
    ["long", "100000+n 100000"],
  ]) {
    await view.row(title).click();
    await eventually(async () => {
      await view.scroll("diff", 1e7);
      return view.texts("#diff .rows > :last-child");
    }, [last]);
    assert.ok((await view.elementCount()) < 2000);
  }
});

pageTest("modes, symlinks and a submodule's commits show beside edits and renames", async (repository, open) => {
  const inner = `${repository.root}/module`;
  repository.git("init", "-q", inner);
  const first = repository.within(inner, () => repository.commit({ "in.txt": "one\n" }));
  repository.commit({ link: "text\n", "old.sh": lines(9, "kept") });
  const second = repository.within(inner, () => repository.commit({ "in.txt": "two\n" }));
  repository.git("mv", "old.sh", "new.sh");
  rmSync(`${repository.root}/link`);
  symlinkSync("a.txt", `${repository.root}/link`);
  for (const name of ["a.txt", "new.sh"]) chmodSync(`${repository.root}/${name}`, 0o755);
  repository.checkpoint("odd", { "a.txt": "two\n" });
  const view = await open();
  await view.shows(".remark", [
    "Was a plain file, and is now an executable file.",
    "Was a plain file, and is now a symlink.",
    `The submodule’s commit: ${first.slice(0, 7)} → ${second.slice(0, 7)}`,
    "Was a plain file, and is now an executable file.",
    "The content is the same.",
  ]);
});

pageTest("a change at the end of a long line shows, and so does one in Latin-1", async (repository, open) => {
  const start = "word ".repeat(1000);
  repository.commit({ "latin.txt": Buffer.from("un caf\u00e9 noir\n", "latin1"), "long.txt": `${start}old` });
  repository.checkpoint("edit", {
    "latin.txt": Buffer.from("un caf\u00e8 noir\n", "latin1"),
    "long.txt": `${start}new\nmore\n`,
  });
  const view = await open();
  await view.shows(".line mark", ["\\xE9", "\\xE8", "old", "new"]);
  await view.page.locator(".line.added .cut").click();
  await view.says(".line.added code", new RegExp(`^${start}new$`, "m"));
});

pageTest("an untracked file that grew too large is not shown as deleted", async (repository, open) => {
  repository.checkpoint("small", { "data.bin": "small\n" });
  repository.checkpoint("large", { "a.txt": "two\n", "data.bin": Buffer.alloc(33 << 20) });
  const view = await open();
  await view.says(".remark", /^Not compared: /);
  await view.shows(".file .status", ["M", "M"]);
});

pageTest("the first milestone shows the files that its row counts", async (repository, open) => {
  repository.checkpoint("both", { "a.txt": "two\n", "b.txt": "new\n" });
  repository.milestone("save", "first");
  const view = await open();
  await view.says(".snapshot[aria-selected=true]", /first.*2 files/);
  await view.showsChanges(["−one", "+two", "+new"]);
  await view.shows("#caption", ["From HEAD at that time to first"]);
});

pageTest("a long list of files is painted before its lines are counted", async (repository, open) => {
  const view = await open();
  await view.showsTimeline(["Files on disk"]);
  const release = await view.hold("/diff?to=", (request) => !request.url().includes("quick=true"));
  repository.checkpoint(
    "many",
    Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`${index}.txt`, "line\n"])),
  );
  await view.row("many").click();
  await view.shows("#totals", ["150 files"]);
  await view.says("#caption", /counting lines/);
  release();
  await view.shows("#totals", ["150 files+150"]);
});
