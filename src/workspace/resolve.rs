//! Putting conflicts where the model can resolve them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::combine::{Combined, count_markers};
use super::error::{Error, Result};
use super::files::entry::{Change, Changes, Entry, Paths, below};
use super::history::StepKind;
use super::report::lines;
use crate::prompt;

/// Where lines cannot be mixed, the worktree's version is put beside the user's, with this after its name.
const ASIDE: &str = ".aish-conflict";

impl Workspace {
    /// Marks these conflicts in the worktree, as a step, and gives the message that asks the model to resolve them.
    /// MERGE refuses until the marks are gone.
    pub fn mark_conflicts(&mut self, conflicts: &[PathBuf]) -> Result<String> {
        self.follow()?;
        self.thread.history.begin(StepKind::Block, "marking conflicts", &Changes::new());
        let (mut marked, mut whole) = (Vec::new(), Vec::new());
        let conflicts: Paths = conflicts.iter().cloned().collect();
        for path in self.clashes().into_iter().filter(|path| conflicts.contains(path)) {
            let Some(change) = self.thread.history.work.get(&path).copied() else { continue };
            let theirs = self.slot.real.get(&path);
            if let Combined::Conflict(Some(text)) = self.combine(change.before, change.after, theirs)? {
                self.rewrite(&path, theirs, Some(text))?;
                marked.push(path);
            } else {
                self.put_beside(&path, change)?;
                whole.push(path);
            }
        }
        self.bring_in_line(&Changes::new())?;
        let marked =
            (!marked.is_empty()).then(|| prompt!("workspace/conflict-lines", files = lines(&marked)));
        let whole = (!whole.is_empty())
            .then(|| prompt!("workspace/conflict-files", files = lines(&whole), suffix = ASIDE));
        Ok(marked.into_iter().chain(whole).collect::<Vec<_>>().join("\n\n"))
    }

    /// Gives `path` back to the user's version, and moves the worktree's, with all inside it, aside.
    fn put_beside(&mut self, path: &Path, change: Change) -> Result<()> {
        let mut aside = path.as_os_str().to_owned();
        aside.push(ASIDE);
        let aside = PathBuf::from(aside);
        let inside: Vec<_> = below(&self.thread.history.work, path)
            .map(|(path, change)| (path.clone(), change.after))
            .collect();
        let ours = change.after.map_or_else(|| self.add_file(b"", 0o644), Ok)?;
        for (old, entry) in [(path.to_owned(), Some(ours))].into_iter().chain(inside) {
            let new: PathBuf = aside.iter().chain(old.trim_prefix(path)).collect();
            self.rewrite(&new, self.slot.real.get(&new), entry)?;
            let theirs = self.slot.real.get(&old);
            self.rewrite(&old, theirs, theirs)?;
        }
        Ok(())
    }

    pub(super) fn refuse_if_marked(&self, changes: &Changes) -> Result<()> {
        let markers = |entry: Option<Entry>| -> Result<usize> {
            Ok(entry.map_or(Ok(None), |entry| self.content(&entry))?.map_or(0, |text| count_markers(&text)))
        };
        let mut marked = Vec::new();
        for (path, change) in changes {
            let is_aside = change.after.is_some() && path.as_os_str().as_bytes().ends_with(ASIDE.as_bytes());
            let found = markers(change.after)?;
            if is_aside || found > 0 && found > markers(change.before)? {
                marked.push(path.clone());
            }
        }
        if marked.is_empty() { Ok(()) } else { Err(Error::StillMarked(marked)) }
    }
}
