/** Uses each command as a person would, with the keyboard and mouse. */

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator } from "playwright-core";

import { type World, start } from "./world";

const CODE = "def total(items):\n    return 0\n\nprint(total([1]))\n";

let world: World;

before(async () => {
  world = await start({
    ".aillyrc": "Write briefly.\n",
    "chapters/1.md": "Open the story.\n",
    "chapters/2.md": "End the story.\n",
    "cart.py": CODE,
  });
  await inExplorer("cart.py").waitFor();
});

after(() => world.stop());

function inExplorer(name: string) {
  return world.page.locator(".explorer-folders-view").getByText(name, { exact: true });
}

async function open(name: string, firstWords: string): Promise<void> {
  await inExplorer(name).click();
  await world.page.locator(".view-line", { hasText: firstWords }).first().click();
}

/** Menus and the palette do not pick up commands that arrive while they are open, so this opens them until one has. */
async function choose(openIt: () => Promise<void>, item: Locator): Promise<void> {
  for (let triesLeft = 40; ; triesLeft--) {
    try {
      await openIt();
      // A menu ignores clicks for a moment after it opens.
      await item.click({ delay: 300, timeout: 3000 });
      return;
    } catch (error) {
      if (triesLeft === 0) throw error;
      await world.page.keyboard.press("Escape");
    }
  }
}

async function palette(typed: string, label: string): Promise<void> {
  const openIt = async () => {
    await world.page.keyboard.press("F1");
    await world.page.locator(".quick-input-box input").fill(typed, { timeout: 3000 });
  };
  await choose(openIt, world.page.locator(".quick-input-list .label-name", { hasText: label }).first());
}

async function command(title: string): Promise<void> {
  await palette(`>${title}`, title);
}

async function press(button: string): Promise<void> {
  await world.page.getByRole("button", { name: button, exact: true }).click();
}

async function sees(text: string | RegExp): Promise<void> {
  await world.page.locator(".monaco-workbench").getByText(text).filter({ visible: true }).first().waitFor();
}

async function generateFolder(): Promise<void> {
  const openIt = () => inExplorer("chapters").click({ button: "right" });
  await choose(openIt, world.page.getByRole("menuitem", { name: "aish: Generate" }));
}

async function proposeEdit(reply: string): Promise<void> {
  world.replies.push(reply);
  await open("cart.py", "def total");
  for (const key of ["Control+Home", "ArrowDown", "Shift+ArrowDown"]) await world.page.keyboard.press(key);
  await command("aish: Edit selection");
  await sees("How should these lines change?");
  await world.page.locator(".quick-input-box input").fill("add them up");
  await world.page.keyboard.press("Enter");
  await world.page.locator(".monaco-diff-editor").getByText("sum").first().waitFor();
}

void test("Generate runs a folder after showing its size, and then has nothing to do", async () => {
  world.replies.push("Once upon a time.", "The end.");
  await generateFolder();
  await sees(/Generate 2 replies\? About [\d,]+ tokens/);
  assert.deepEqual(world.asked, []);
  await press("Generate");
  await sees("generated 2 replies");
  assert.match(world.read("chapters/2.md.ailly.md"), /The end\.\n$/);
  await generateFolder();
  await sees("nothing to generate");
});

void test("Generate saves the open prompt, regenerates it and shows the reply", async () => {
  world.replies.push("They lived happily.");
  await palette("chapters/2.md", "2.md");
  await world.page.locator(".view-line", { hasText: "End the story" }).click();
  await world.page.keyboard.press("Control+End");
  await world.page.keyboard.insertText("Be kind.");
  await command("aish: Generate");
  await press("Generate");
  await sees("They lived happily.");
  assert.equal(world.asked.at(-1), "End the story.\nBe kind.");
});

void test("a failure is shown in aish's words", async () => {
  await world.page.locator(".view-line", { hasText: "End the story" }).click();
  await command("aish: Generate");
  await press("Generate");
  await sees("the script has no more replies");
  await command("Clear All Notifications");
  await command("Close All Editors");
});

void test("Edit selection changes the file only when the diff is accepted", async () => {
  await proposeEdit("```python\n    return sum(others)\n```");
  assert.match(world.asked.at(-1) ?? "", /<selection>\n {4}return 0\n<\/selection>[^]*add them up$/);
  await press("Discard");
  await world.page.locator(".monaco-diff-editor").waitFor({ state: "hidden" });
  assert.equal(await world.page.locator(".tab.dirty").count(), 0);

  await proposeEdit("```python\n    return sum(items)\n```");
  await press("Accept");
  await world.page.locator(".tab.dirty").waitFor();
  assert.equal(world.read("cart.py"), CODE);
  await command("File: Save All Files");
  for (let tries = 0; world.read("cart.py") === CODE && tries < 600; tries++) await sleep(100);
  assert.equal(world.read("cart.py"), CODE.replace("0", "sum(items)"));
});

void test("Open shell starts aish in the workspace", async () => {
  world.replies.push("Hello from the model.");
  await command("aish: Open shell");
  const screen = world.page.locator(".xterm-rows");
  await screen.getByText("❯").waitFor();
  assert.match(await screen.innerText(), /book/);
  await world.page.keyboard.type("hello\n");
  await screen.getByText("Hello from the model.").waitFor();
});
