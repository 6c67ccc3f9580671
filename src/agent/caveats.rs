//! Where the worktree is not the user's folder, in ways that would mislead the model unless it is told.

use std::path::{Path, PathBuf};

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

    /// What a script is about to archive or copy. Ask before it runs, since it may change directory.
    pub(super) async fn copied_by(&self, script: &str) -> Result<Vec<PathBuf>> {
        let names: Vec<&str> = commands(script).flat_map(copied).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let folder = self.shell().await?.directory();
        Ok(names.into_iter().map(|name| folder.join(name)).collect())
    }

    /// What to add to the result of a script that went well.
    pub(super) fn git_caveat(&self, script: &str, copied: &[PathBuf]) -> Option<String> {
        if self.projects.mode != Mode::Worktree {
            None
        } else if commands(script).any(changes_repository) {
            Some(prompt!("workspace/private-git"))
        } else {
            // Such a `.git` only points at the history.
            copied.iter().any(|path| path.join(".git").is_file()).then(|| prompt!("workspace/copied-git"))
        }
    }
}

/// Whether the project uses Express, and only the worktree's path has a folder that its `send` refuses.
fn minds_hidden_folder(root: &Root) -> bool {
    let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    let uses = |package: &str| root.real.join("node_modules").join(package).exists();
    is_hidden(&root.work) && !is_hidden(&root.real) && (uses("express") || uses("send"))
}

fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.split(['\n', ';', '&', '|', '('])
}

/// The words that may name what a command archives or copies.
fn copied(command: &str) -> Vec<&str> {
    let creates = |flags: &str| {
        flags.trim_start_matches('-').starts_with('c') || flags.len() < 6 && flags.contains('c')
    };
    match &command.split_whitespace().map(unquoted).collect::<Vec<_>>()[..] {
        ["cp" | "rsync", sources @ .., _destination] => sources.to_vec(),
        ["zip", words @ ..] => words.to_vec(),
        ["tar", words @ ..] if words.first().is_some_and(|flags| creates(flags)) => words.to_vec(),
        _ => Vec::new(),
    }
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
