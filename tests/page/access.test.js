import assert from "node:assert/strict";
import axe from "axe-core";
import { eventually, pageTest } from "./browser.js";

/** @import { View } from "./browser.js" */

/** @param {View} view */
async function violations(view) {
  await view.page.evaluate(axe.source);
  /** @type {axe.AxeResults} */
  const results = await view.page.evaluate("axe.run({ preload: false })");
  return results.violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
}

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  pageTest(`roles, labels and contrast pass axe in ${colorScheme}`, async (repository, open) => {
    repository.milestone("hooks", "install");
    repository.milestone("save", "start");
    repository.agent("prompt", { prompt: "Edit it" });
    repository.write({ "a.txt": "one more\n" });
    repository.git("reset", "--hard");
    const view = await open({ colorScheme });
    await view.showsChanges(["−one", "+one more"]);
    assert.deepEqual(await violations(view), []);
    for (const [key, content] of [
      ["r", "#plan li"],
      ["s", "#name-input"],
      ["a", "#action-list .result >> nth=0"],
      ["g", "#grep-input"],
      ["N", "#form-fields"],
      ["?", "#keys"],
    ]) {
      await view.press(key);
      await view.page.locator(content).waitFor();
      assert.deepEqual(await violations(view), []);
      await view.press("Escape");
    }
  });
}

pageTest("the theme follows the system until it is toggled", async (_, open) => {
  const view = await open({ colorScheme: "dark" });
  const isLight = () =>
    view.page.evaluate(() => getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)");
  assert.equal(await isLight(), false);
  await view.press("t");
  await view.page.reload();
  assert.equal(await isLight(), true);
  await view.button("Theme").click();
  assert.equal(await isLight(), false);
  await view.page.emulateMedia({ colorScheme: "light" });
  assert.equal(await isLight(), true);
});

pageTest("the keyboard reaches the files of a diff, and the help", async (repository, open) => {
  repository.checkpoint("both", { "a.txt": "two\n", "b.txt": "new\n" });
  const view = await open();
  await view.showsChanges(["−one", "+two", "+new"]);
  await view.press("Enter");
  assert.equal(await view.focused(), "diff");
  await view.press("n", "n", "Enter");
  await view.showsChanges(["−one", "+two"]);
  assert.equal(await view.focused(), "Ab.txt+1");
  await view.press("p", "Space");
  await view.showsChanges([]);
  await view.press("Escape", "?");
  await view.page.getByRole("dialog", { name: "Keys" }).getByText("Rewind to it").waitFor();
  await view.press("k", "Escape");
  await view.shows("#detail-title", ["both"]);
  assert.equal(await view.focused(), "timeline");
});

pageTest("a narrow window shows the timeline or the diff, and nothing sticks out", async (repository, open) => {
  repository.checkpoint("x".repeat(200), { [`${"folder/".repeat(20)}file.txt`]: `${"y".repeat(300)}\n` });
  const view = await open({ viewport: { width: 380, height: 700 } });
  const visible = () => Promise.all(["#timeline", "#diff"].map((part) => view.page.locator(part).isVisible()));
  const stickingOut = () =>
    view.page
      .locator("body *")
      .evaluateAll((all) =>
        all.filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.outerHTML),
      );
  await view.showsChanges([`+${"y".repeat(300)}`]);
  await eventually(visible, [true, false]);
  await view.row("x".repeat(200)).click();
  await eventually(visible, [false, true]);
  assert.deepEqual(await stickingOut(), []);
  await view.button("‹ Timeline").click();
  await eventually(visible, [true, false]);
});

pageTest("a low window leaves the diff some height, and a rename keeps its destination", async (repository, open) => {
  const [source, text] = [`${"deep/".repeat(30)}old.txt`, "a line that stays\n".repeat(9)];
  repository.commit({ [source]: text });
  repository.agent("prompt", { prompt: "A long prompt, with many words. ".repeat(100) });
  repository.agent("before-tool", { tool_name: "Bash", tool_use_id: "1" });
  repository.write({ "kept/a.txt": "" });
  repository.git("mv", source, "kept/new.txt");
  repository.agent("after-tool", { tool_name: "Bash", tool_use_id: "1" });
  const view = await open({ viewport: { width: 683, height: 384 } });
  await view.choose("Prompts");
  await view.page.locator(".snapshot.prompt").click();
  await view.says("#message", /^(A long prompt, with many words\. ?){100}$/);
  assert.ok(((await view.page.locator("#diff").boundingBox())?.height ?? 0) >= 100);
  const destination = view.page.locator(".file .path:has(.source) .destination > *");
  await eventually(() => destination.allTextContents(), ["kept/", "new.txt"]);
  assert.ok(await destination.evaluateAll((all) => all.every((one) => one.scrollWidth <= one.clientWidth)));
});
