//! Where the worktree is not the user's folder, in ways that would mislead the model unless it is told.

use std::path::Path;

use super::{Result, Session};
use crate::prompt;
use crate::support::root::Root;
use crate::support::text::unquoted;
use crate::workspace::{Layout, Mode, names};

impl Session {
    /// Says each thing once in a conversation.
    pub(super) async fn note_caveats(&mut self, layout: &Layout) -> Result<()> {
        let left_out = self.desk.run(|workspace| Ok(workspace.left_out())).await?;
        let left_out =
            (!left_out.is_empty()).then(|| prompt!("workspace/left-out", folders = names(&left_out)));
        let hidden = layout.roots.iter().any(minds_hidden_folder).then(|| prompt!("workspace/hidden-path"));
        for note in left_out.into_iter().chain(hidden) {
            if !self.state.caveats.contains(&note) {
                self.state.caveats.push(note.clone());
                self.note(&note)?;
            }
        }
        Ok(())
    }

    /// What to add to the result of a script that went well.
    pub(super) fn git_caveat(&self, script: &str, folder: &Path) -> Option<String> {
        let commands = || script.split(['\n', ';', '&', '|', '(']);
        if self.projects.mode != Mode::Worktree {
            None
        } else if commands().any(changes_repository) {
            Some(prompt!("workspace/private-git"))
        } else {
            commands()
                .any(|command| copies_repository(command, folder))
                .then(|| prompt!("workspace/copied-git"))
        }
    }
}

/// Whether the project uses Express, and only the worktree's path has a folder that its `send` refuses.
fn minds_hidden_folder(root: &Root) -> bool {
    let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    let uses = |package: &str| root.real.join("node_modules").join(package).exists();
    is_hidden(&root.work) && !is_hidden(&root.real) && (uses("express") || uses("send"))
}

/// Whether a command archives or copies a folder whose `.git` only points at the history.
fn copies_repository(command: &str, folder: &Path) -> bool {
    let mut words = command.split_whitespace().map(unquoted);
    let program = words.next().unwrap_or_default();
    let mut named: Vec<&str> = words.collect();
    if ["cp", "rsync"].contains(&program) {
        // The last is where the copy goes.
        named.pop();
    }
    let creates = named.first().is_some_and(|flags| {
        flags.trim_start_matches('-').starts_with('c') || flags.len() < 6 && flags.contains('c')
    });
    (["cp", "rsync", "zip"].contains(&program) || program == "tar" && creates)
        && named.iter().any(|name| folder.join(name).join(".git").is_file())
}

/// Whether a command is there for what it does to git's own state, and not to files.
fn changes_repository(command: &str) -> bool {
    match command.split_whitespace().collect::<Vec<_>>()[..] {
        [
            "git",
            "commit" | "switch" | "rebase" | "merge" | "cherry-pick" | "revert" | "am" | "update-index",
            ..,
        ] => true,
        ["git", "tag" | "branch", first, ..] => {
            !first.starts_with('-') || ["-a", "-d", "-D", "-m"].contains(&first)
        }
        ["git", "remote", "add" | "remove" | "rename" | "set-url", ..] => true,
        ["git", "rm" | "checkout", ref rest @ ..] => {
            rest.iter().any(|word| ["--cached", "-b", "-B"].contains(word))
        }
        _ => false,
    }
}
