import * as vscode from "vscode";

import { plain, program } from "./aish";
import { PROPOSAL_SCHEME, editSelection, proposals } from "./edit";
import { generate } from "./generate";

export function activate(context: vscode.ExtensionContext): void {
  const provideTextDocumentContent = (uri: vscode.Uri) => proposals.get(uri.toString());
  context.subscriptions.push(
    command("aish.generate", generate),
    command("aish.editSelection", editSelection),
    command("aish.openShell", openShell),
    vscode.workspace.registerTextDocumentContentProvider(PROPOSAL_SCHEME, { provideTextDocumentContent }),
  );
}

function command(name: string, run: (target?: vscode.Uri) => Promise<void> | void): vscode.Disposable {
  return vscode.commands.registerCommand(name, async (target?: vscode.Uri) => {
    try {
      await run(target);
    } catch (error) {
      void vscode.window.showErrorMessage(plain(`aish: ${error instanceof Error ? error.message : String(error)}`));
    }
  });
}

function openShell(): void {
  const file = vscode.window.activeTextEditor?.document.uri;
  const folder = (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0];
  vscode.window.createTerminal({ name: "aish", shellPath: program(), cwd: folder?.uri }).show();
}
