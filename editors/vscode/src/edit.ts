/** aish: Edit selection */

import { basename } from "node:path";
import * as vscode from "vscode";

import { failure, find, gen } from "./aish";

export const PROPOSAL_SCHEME = "aish-proposal";

/** The right-hand sides of the diffs that are open. */
export const proposals = new Map<string, string>();

export async function editSelection(): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") throw new Error("select some lines of a saved file first");
  const { document } = editor;
  const prompt = editor.selection.isEmpty ? "What should go below this line?" : "How should these lines change?";
  const input = await vscode.window.showInputBox({ title: "aish", prompt, ignoreFocusOut: true });
  if (!input?.trim()) return;
  if (document.isDirty && !(await document.save())) throw new Error("the file could not be saved");

  // Read after saving, since a formatter may have moved the lines.
  const { version } = document;
  const flags = ["--edit", `--lines=${range(document, editor.selection)}`, "--prompt", "-"];
  const outcome = await gen({ title: "aish: writing the edit", target: document.uri, flags, input });
  const [edit] = find(outcome, "edit");
  if (outcome.cancelled) return;
  if (!edit) throw failure(outcome);

  const text = edit.text.replace(/^\uFEFF/, "");
  if (text === document.getText()) {
    void vscode.window.showInformationMessage("aish: the model changed nothing.");
    return;
  }
  if (!(await review(document, text))) return;
  if (document.version !== version) {
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content: text }));
    throw new Error("the file changed meanwhile and was left alone; the proposed version is in a new tab");
  }
  // Through the editor, so that Undo takes it back.
  const change = new vscode.WorkspaceEdit();
  change.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), text);
  if (!(await vscode.workspace.applyEdit(change))) throw new Error("the editor refused the edit");
}

/** Whole lines, as `--lines` counts them. With nothing selected, the place below the cursor. */
function range(document: vscode.TextDocument, { start, end, isEmpty }: vscode.Selection): string {
  if (isEmpty) {
    const isPastLastLine = start.line === document.lineCount - 1 && document.lineAt(start).text === "";
    return `:${start.line + (isPastLastLine ? 1 : 2)}`;
  }
  return `${start.line + 1}:${end.line + (end.character === 0 ? 1 : 2)}`;
}

async function review(document: vscode.TextDocument, text: string): Promise<boolean> {
  const proposal = document.uri.with({ scheme: PROPOSAL_SCHEME, query: String(Date.now()) });
  proposals.set(proposal.toString(), text);
  await vscode.commands.executeCommand("vscode.diff", document.uri, proposal, `${basename(document.fileName)} (aish)`);
  // A warning stays up until it is answered.
  const answer = await vscode.window.showWarningMessage("aish: apply this edit?", "Accept", "Discard");
  const shows = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputTextDiff && input.modified.toString() === proposal.toString();
  await vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(shows));
  proposals.delete(proposal.toString());
  return answer === "Accept";
}
