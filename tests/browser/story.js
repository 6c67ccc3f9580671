// Uses the page as a person would, mostly by keyboard. `tests/e2e/web/browser.rs` prepares the project and the model.
// Usage: node story.js ADDRESS CHROMIUM. With SCREENSHOTS set to a folder, it saves each view in light and dark.

import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [address = "", executablePath = ""] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
page.setDefaultTimeout(60_000);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
await page.route(
  (url) => url.origin !== new URL(address).origin && url.protocol !== "file:",
  (route) => (faults.push(`loaded ${route.request().url()}`), route.abort()),
);

/** @type {(name: string) => Promise<void>} */
async function picture(name) {
  if (!process.env.SCREENSHOTS) return;
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

/** @type {(selector: string, hasText: string) => Promise<void>} */
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
/** @type {(path: string, state: string) => Promise<void>} */
const marked = (path, state) => see(`#list a[data-path="${path}"] .badge`, state);
/** @type {(key: string) => Promise<void>} */
const press = (key) => page.keyboard.press(key);

/** @type {(key: string, text: string) => Promise<void>} */
async function append(key, text) {
  await press(key);
  await press("Control+End");
  await page.keyboard.type(text);
}

await page.goto(`${address}#prompt?path=book/01-harbour.md`);
await see("h1", "01-harbour.md");
await marked("book/02-storm.md", "fresh");
await marked("book/03-landfall.md", "missing");
await see(".rendered", "<img src=");
assert.equal(await page.locator("main img, main script").count(), 0);
await picture("prompt");

// Editing a prompt makes it stale, and the price comes before the run.
await press("j");
await see("h1", "02-storm.md");
await append("e", " Add a lighthouse.");
await press("Control+s");
await marked("book/02-storm.md", "stale");
await press("Escape");
await press("G");
await see("dialog[open]", "Generate 2 replies?");
await see("dialog[open]", "tokens");
await picture("question");
await press("Enter");
await see(".streaming", "The lighthouse");
await picture("streaming");
writeFileSync("../go-on", "");
await see(".rendered strong", "swept the water");
await marked("book/03-landfall.md", "fresh");

// A reply that changes on disk meanwhile is not overwritten until the user has seen it.
await append("r", " Mine.");
writeFileSync("book/02-storm.md.ailly.md", "Theirs.\n");
await press("Control+s");
await see(".conflict pre", "Theirs.");
assert.equal(readFileSync("book/02-storm.md.ailly.md", "utf8"), "Theirs.\n");
await picture("conflict");
await page.getByRole("button", { name: "Save mine over it" }).click();
await see(".rendered", "Mine.");
await marked("book/02-storm.md", "edited");

// Stopping a run keeps the reply that was there.
await page.getByRole("link", { name: "03-landfall.md" }).click();
await see("h1", "03-landfall.md");
await press("g");
await see("dialog[open]", "Generate 1 reply?");
await press("Enter");
await see(".streaming", "Never finished");
await page.locator("main").getByRole("button", { name: "Stop" }).click();
await see(".rendered", "She landed.");

// Unsaved text outlasts a look at another prompt, and the loss of its file.
await append("e", " Unsaved.");
await press("Escape");
await press("k");
await see("h1", "02-storm.md");
await press("j");
await see("h1", "03-landfall.md");
renameSync("book/03-landfall.md", "../away.md");
await press("Control+s");
await see("#notice", "not a prompt");
await page.getByRole("link", { name: "03-landfall.md" }).waitFor({ state: "detached" });
assert.equal(await page.getByLabel("prompt", { exact: true }).inputValue(), "Bring her ashore. Unsaved.");
renameSync("../away.md", "book/03-landfall.md");
await press("Control+s");
await see("#notice", "Saved.");

await press("?");
await see("dialog[open]", "Keys");
await picture("keys");
await press("Escape");

await press("2");
await see(".message", "off by a cent");
await page.locator(".result summary").first().click();
await picture("conversation");

const download = page.waitForEvent("download");
await press("x");
await (await download).saveAs("../export.html");

await press("c");
await see(".steps li", "edit cart.rs");
await picture("checkpoints");

await press("d");
await see(".diff .added", "round()");
await picture("changes");
await page.setViewportSize({ width: 420, height: 760 });
await picture("narrow");
await page.setViewportSize({ width: 1280, height: 760 });
await page.getByRole("button", { name: "MERGE cart.rs" }).press("Enter");
await see("#notice", "Merged");
await page.locator(".file", { hasText: "cart.rs" }).waitFor({ state: "detached" });
await see(".file", "NOTES.md");

await page.goto(`file://${process.cwd()}/../export.html`);
await see(".message", "off by a cent");
await picture("export");

assert.deepEqual(faults, []);
await browser.close();
