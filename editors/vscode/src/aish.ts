/** Runs the aish program. Models, keys and settings are all its own. */

import { spawn } from "node:child_process";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";

/** The lines of `aish gen --json` that the extension reads. */
export type Event =
  | { type: "plan"; requests: number; input_tokens: number; output_tokens: number; cost: number | null }
  | { type: "saved"; path: string; reply: string }
  | { type: "failed"; path: string; error: string }
  | { type: "edit"; text: string }
  | { type: "notice"; level: string; text: string };

export interface Outcome {
  status: number | null;
  events: Event[];
  stderr: string;
  cancelled: boolean;
}

export function program(): string {
  return vscode.workspace.getConfiguration("aish").get("path", "aish");
}

/** Every `.aillyrc` from the workspace's folder down applies, as it would in a terminal there. */
export function rootOf(target: vscode.Uri): string {
  return vscode.workspace.getWorkspaceFolder(target)?.uri.fsPath ?? dirname(target.fsPath);
}

export function find<T extends Event["type"]>(outcome: Outcome, type: T): Extract<Event, { type: T }>[] {
  return outcome.events.filter((event): event is Extract<Event, { type: T }> => event.type === type);
}

/** What went wrong, in aish's own words. */
export function failure(outcome: Outcome): Error {
  const failed = find(outcome, "failed").map((event) => `${event.path}: ${event.error}`);
  const notices = find(outcome, "notice").filter((notice) => notice.level !== "info");
  const words = [...failed.slice(0, 3), ...notices.map((notice) => notice.text), outcome.stderr].join("\n").trim();
  return new Error(words || `aish ended with status ${String(outcome.status)}`);
}

interface Call {
  title: string;
  target: vscode.Uri;
  flags: string[];
  input?: string;
  /** How many replies to expect, for the progress bar. */
  requests?: number;
}

/** Runs `aish gen` on a file or folder, under a notification that can cancel it. */
export async function gen({ title, target, flags, input, requests }: Call): Promise<Outcome> {
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, (progress, cancel) => {
    // Detached from any terminal that started the editor, or aish would put its questions there.
    const where = { cwd: rootOf(target), detached: true };
    const child = spawn(program(), ["gen", "--json", ...flags, "--", target.fsPath], where);
    const outcome: Outcome = { status: null, events: [], stderr: "", cancelled: false };
    cancel.onCancellationRequested(() => {
      outcome.cancelled = true;
      child.kill("SIGINT");
    });
    // aish may refuse the call without reading its input. Its status then tells why.
    child.stdin.on("error", () => undefined).end(input);
    child.stderr.setEncoding("utf8").on("data", (text: string) => (outcome.stderr += text));
    createInterface({ input: child.stdout }).on("line", (line) => {
      const event = parse(line);
      if (event?.type === "saved" && requests) {
        progress.report({ message: plain(event.path), increment: 100 / requests });
      }
      if (event) outcome.events.push(event);
    });
    return new Promise<Outcome>((resolve, reject) => {
      child.on("error", (error) => {
        reject(new Error(`cannot run ${program()}: ${error.message}. Install aish, or set aish.path in Settings.`));
      });
      child.on("close", (status) => {
        resolve({ ...outcome, status });
      });
    });
  });
}

function parse(line: string): Event | undefined {
  try {
    const event = JSON.parse(line) as Event | { type: "text" };
    return event.type === "text" ? undefined : event;
  } catch {
    return undefined;
  }
}

/** Notifications turn `[words](command:...)` into a link, which a file's name or a reply must not become. */
export function plain(text: string): string {
  return text.replaceAll("](", "] (");
}
