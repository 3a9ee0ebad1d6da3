import assert from "node:assert/strict";
import { eventually, pageTest } from "./browser.js";

pageTest("the token leaves the address bar and outlasts a reload", async (repository, open) => {
  repository.checkpoint("first", { "a.txt": "two\n" });
  const view = await open({ token: "with+signs/and=0123456789abcdef" });
  await view.showsTimeline(["Files on disk", "first"]);
  assert.equal(view.page.url(), new URL(view.server.url).href);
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
  const again = await repository.serve({ port, token: view.server.token });
  await view.showsTimeline(["Files on disk", "meanwhile", "second", "first"]);
  await view.showsChanges(["−one", "+two"]);
  await view.shows("#trouble", [""]);

  await again.stop();
  const withNewToken = await repository.serve({ port });
  const isAsking = () => view.page.locator("#token-dialog").isVisible();
  await eventually(isAsking, true);
  await view.page.goto(withNewToken.page);
  await eventually(isAsking, false);
  await view.showsChanges(["−one", "+two"]);
});

pageTest("a late answer does not replace a newer one", async (repository, open) => {
  const slow = repository.checkpoint("slow", { "a.txt": "two\n" });
  repository.checkpoint("quick", { "a.txt": "three\n" });
  repository.checkpoint("newest", { "a.txt": "four\n" });
  const view = await open();
  await view.showsChanges(["−three", "+four"]);
  const releases = [await view.hold(`to=${slow}`), await view.hold("search=slow")];

  await view.row("slow").click();
  await eventually(() => view.requestCount(`to=${slow}`), 1);
  await view.row("quick").click();
  await view.page.getByLabel("Search the timeline").fill("slow");
  await eventually(() => view.requestCount("search=slow"), 1);
  await view.page.getByLabel("Search the timeline").fill("quick");
  await view.showsTimeline(["quick"]);

  for (const release of releases) release();
  await view.settle();
  await view.showsTimeline(["quick"]);
  await view.showsChanges(["−two", "+three"]);
});
