import assert from "node:assert/strict";
import { eventually, pageTest } from "./browser.js";

pageTest("the token leaves the address bar and outlasts a reload", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const view = await open({ token: "with+signs/and=0123456789abcdef" });
  await view.showsTimeline(["Files on disk", "first"]);
  assert.doesNotMatch(view.page.url(), /token|0123456789abcdef/);
  assert.equal(view.requestCount("0123456789abcdef"), 0);
  await view.page.reload();
  await view.showsTimeline(["Files on disk", "first"]);
});

pageTest("a missing or refused token is asked for", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const view = await open({ address: (server) => server.url });
  const field = view.page.getByLabel("Token", { exact: true });
  for (const wrong of ["wrong", "ключ"]) {
    await field.fill(wrong);
    await view.press("Enter");
    await view.shows("#token-error", ["The server refused that token"]);
    await view.showsTimeline([]);
  }
  await field.fill(` ${view.server.page} `);
  await view.press("Enter");
  await view.showsTimeline(["Files on disk", "first"]);
  assert.equal(await field.isVisible(), false);
});

pageTest("it says when the server is gone, and goes on when it is back", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  repository.checkpoint("second", { "a.txt": "three\n" });
  const view = await open();
  const { port } = new URL(view.server.url);
  await view.showsChanges(["−two", "+three"]);
  await view.server.stop();
  await view.shows("#trouble strong", ["The server is gone"]);
  await view.row("first").click();
  await view.shows("#diff-note strong", ["The server does not answer"]);

  repository.checkpoint("meanwhile", { "a.txt": "four\n" });
  await repository.serve({ flags: ["--port", port], token: view.server.token });
  await view.showsTimeline(["Files on disk", "meanwhile", "second", "first"]);
  await view.showsChanges(["−one", "+two"]);
  await view.shows("#trouble", [""]);
});

pageTest("after the banner's own command, it says that the token is new", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const view = await open();
  await view.showsChanges(["−one", "+two"]);
  await view.server.stop();
  await view.says("#trouble p", /git milestone serve /);
  const [advice] = await view.texts("#trouble p");
  const flags = advice.split("git milestone serve ")[1].split(" ");
  assert.ok(flags.includes("--open"), "the command opens a page that has the new token");
  const again = await repository.serve({ flags });
  await view.shows("#token-error", ["The server was started again, and has a new token"]);
  await view.page.goto(again.page);
  await view.page.locator("#token-dialog").waitFor({ state: "hidden" });
  repository.checkpoint("second", { "a.txt": "three\n" });
  await view.showsTimeline(["Files on disk", "second", "first"]);
});

pageTest("changes come over one stream, whose silence reports a suspended server", async (repository, open) => {
  const view = await open();
  await view.showsTimeline(["Files on disk"]);
  view.server.signal("SIGSTOP");
  await view.shows("#trouble strong", ["The server does not answer"]);
  repository.checkpoint("meanwhile", { "a.txt": "two\n" });
  view.server.signal("SIGCONT");
  await view.showsTimeline(["Files on disk", "meanwhile"]);
  await view.shows("#trouble", [""]);
  assert.deepEqual([view.requestCount("/events"), view.requestCount("/revision")], [1, 0]);
});

pageTest("a late answer does not replace a newer one", async (repository, open) => {
  const slow = repository.checkpoint("slow", { "a.txt": "two\n" });
  repository.checkpoint("quick", { "a.txt": "three\n" });
  repository.checkpoint("newest", { "a.txt": "four\n" });
  const view = await open();
  await view.showsChanges(["−three", "+four"]);
  const releases = [await view.hold(`to=${slow}`), await view.hold("search=slow")];

  await view.row("slow").click();
  await eventually(() => view.requestCount(`to=${slow}`) > 0, true);
  await view.row("quick").click();
  await view.page.getByLabel("Search the timeline").fill("slow");
  await eventually(() => view.requestCount("search=slow") > 0, true);
  await view.page.getByLabel("Search the timeline").fill("quick");
  await view.showsTimeline(["quick"]);

  for (const release of releases) release();
  await view.settle();
  await view.showsTimeline(["quick"]);
  await view.showsChanges(["−two", "+three"]);
});
