/** aish: Generate */

import { join, sep } from "node:path";
import * as vscode from "vscode";

import { failure, find, gen, rootOf } from "./aish";

export async function generate(chosen?: vscode.Uri): Promise<void> {
  const target = chosen ?? vscode.window.activeTextEditor?.document.uri ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  if (target?.scheme !== "file") throw new Error("open a saved prompt, or a folder of prompts, first");
  const root = rootOf(target);
  // History, replies and .aillyrc files all count, so aish must see what the editor shows.
  const unsaved = vscode.workspace.textDocuments.filter((it) => it.isDirty && it.uri.fsPath.startsWith(root + sep));
  const saved = await Promise.all(unsaved.map(async (document) => document.save()));
  if (saved.includes(false)) throw new Error("a file could not be saved, so nothing was sent");

  const summary = await gen({ title: "aish: reading the prompts", target, flags: ["--summary"] });
  const [plan] = find(summary, "plan");
  if (summary.cancelled) return;
  if (!plan) throw failure(summary);
  if (plan.requests === 0) {
    void vscode.window.showInformationMessage("aish: there is nothing to generate.");
    return;
  }
  const tokens = (plan.input_tokens + plan.output_tokens).toLocaleString("en");
  const cost = plan.cost === null ? "cost unknown" : `$${plan.cost.toFixed(3)}`;
  const question = `Generate ${replies(plan.requests)}? About ${tokens} tokens, ${cost}.`;
  if (!(await vscode.window.showInformationMessage(question, { modal: true }, "Generate"))) return;

  const run = await gen({ title: "aish: generating", target, flags: ["--yes"], requests: plan.requests });
  if (run.status !== 0 && !run.cancelled) throw failure(run);
  const [first, ...others] = find(run, "saved");
  if (first && others.length === 0) {
    const reply = vscode.Uri.file(join(root, first.reply));
    await vscode.window.showTextDocument(reply, { viewColumn: vscode.ViewColumn.Beside });
  } else {
    void vscode.window.showInformationMessage(`aish: generated ${replies(find(run, "saved").length)}.`);
  }
}

function replies(count: number): string {
  return count === 1 ? "1 reply" : `${count} replies`;
}
