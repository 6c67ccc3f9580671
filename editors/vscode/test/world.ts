/** code-server with the packaged extension and the real aish, in headless Chromium, against a scripted model. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { type Page, chromium } from "playwright-core";

const TOOLS = process.env.AISH_TEST_TOOLS ?? join(homedir(), ".cache/aish-test-tools");
const AISH = process.env.AISH_BINARY ?? resolve("../../target/debug/aish");

export interface World {
  page: Page;
  /** What the model says next. */
  replies: string[];
  /** The last message of each request that it got. */
  asked: string[];
  read(path: string): string;
  stop(): Promise<void>;
}

export async function start(files: Record<string, string>): Promise<World> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "aish-vscode-")));
  const project = join(root, "book");
  const settings = {
    "aish.path": AISH,
    "files.autoSave": "off",
    "chat.disableAIFeatures": true,
    "terminal.integrated.gpuAcceleration": "off",
    "workbench.startupEditor": "none",
  };
  write(join(root, "editor/Machine/settings.json"), JSON.stringify(settings));
  write(join(root, "editor/User/settings.json"), JSON.stringify(settings));
  for (const [path, text] of Object.entries(files)) write(join(project, path), text);

  const [replies, asked]: [string[], string[]] = [[], []];
  const model = await serveModel(replies, asked);
  const env = {
    PATH: `${join(TOOLS, "code-server/bin")}:${process.env.PATH ?? ""}`,
    HOME: root,
    AISH_HOME: join(root, "aish"),
    AISH_MODEL: "openai:scripted",
    OPENAI_API_KEY: "sk-scripted-0123456789abcdef",
    OPENAI_BASE_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`,
    // With no gallery, the editor asks no marketplace about the extension.
    EXTENSIONS_GALLERY: "{}",
  };
  const data = ["--user-data-dir", join(root, "editor")];
  execFileSync("code-server", [...data, "--install-extension", "out/aish.vsix"], { env });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy"];
  const listen = ["--auth", "none", "--bind-addr", "127.0.0.1:0"];
  const editor = spawn("code-server", [...data, ...quiet, ...listen], { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const stopEditor = () => {
    if (editor.pid) process.kill(-editor.pid, "SIGKILL");
    model.close();
    // An aish in the editor's terminal goes on writing here for a moment after the editor has gone.
    execFileSync("bash", ["-c", 'for _ in {1..30}; do rm -rf "$0" 2>/dev/null && exit; sleep 1; done; exit 1', root]);
  };
  try {
    const url = await address(editor.stdout);
    const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
    const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(120_000);
    await page.goto(`${url}?folder=${project}`);
    const read = (path: string) => readFileSync(join(project, path), "utf8");
    return { page, replies, asked, read, stop: () => browser.close().finally(stopEditor) };
  } catch (error) {
    stopEditor();
    throw error;
  }
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function address(log: NodeJS.ReadableStream): Promise<string> {
  for await (const line of createInterface({ input: log })) {
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (url) {
      setImmediate(() => log.resume());
      return url;
    }
  }
  throw new Error("code-server did not start");
}

async function serveModel(replies: string[], asked: string[]): Promise<ReturnType<typeof createServer>> {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      asked.push((body as { messages: { content: string }[] }).messages.at(-1)?.content ?? "");
      const content = replies.shift();
      if (content === undefined) {
        response.writeHead(400).end(JSON.stringify({ error: { message: "the script has no more replies" } }));
        return;
      }
      const chunk = { choices: [{ index: 0, delta: { content }, finish_reason: "stop" }] };
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}
