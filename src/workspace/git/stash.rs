//! A stash that a block has made, which does not merge and may hold the user's uncommitted changes.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::mirror::Mirror;
use super::status::{BATCH, can_ask_for, committed};
use crate::support::git::{GitDirs, read};
use crate::workspace::Workspace;
use crate::workspace::combine::Combined;
use crate::workspace::error::Result;
use crate::workspace::files::entry::{Change, Kind};

impl Workspace {
    pub(in crate::workspace) fn has_own_stash(&self) -> bool {
        self.slot.record.mirrors.keys().any(|top| self.has_own_stash_in(top))
    }

    /// Whether the latest stash in a private repository is one that the user does not have.
    fn has_own_stash_in(&self, top: &Path) -> bool {
        read(&self.private_repository(top).join("refs/stash")).is_some_and(|ours| {
            let theirs = GitDirs::at(&self.real.top.join(top));
            let theirs = theirs.and_then(|theirs| read(&theirs.common.join("logs/refs/stash")));
            !theirs.unwrap_or_default().contains_str(ours.trim())
        })
    }

    /// Gives the worktree back what a block has stashed and the user has since committed.
    /// `git stash pop` would find it in HEAD already, and leave the file without it.
    pub(in crate::workspace) fn unstash_committed(&mut self) -> Result<()> {
        let moved = |(top, old): (&PathBuf, &Mirror)| {
            let new = self.has_own_stash_in(top).then(|| GitDirs::at(&self.real.top.join(top)))??.state();
            let commits = [old.state.commit.clone()?, new.commit?];
            (commits[0] != commits[1]).then(|| (top.clone(), commits))
        };
        for (top, commits) in self.slot.record.mirrors.iter().filter_map(moved).collect::<Vec<_>>() {
            let work = self.thread.history.work.iter().filter(|(path, change)| {
                self.slot.real.repository_of(path) == Some(&top)
                    && change.entries().all(|entry| entry.kind == Kind::File)
                    && can_ask_for(path)
            });
            let work: Vec<(PathBuf, Change)> = work.map(|(path, change)| (path.clone(), *change)).collect();
            for batch in work.chunks(BATCH) {
                let names = batch.iter().map(|(path, _)| path.trim_prefix(&top));
                let [old, new] =
                    commits.each_ref().map(|at| committed(&self.real.top.join(&top), at, names.clone()));
                for ((path, change), (old, new)) in batch.iter().zip(old.into_iter().zip(new)) {
                    if old != new {
                        self.add_committed(path, *change, [old, new])?;
                    }
                }
            }
        }
        Ok(())
    }

    fn add_committed(&mut self, path: &Path, work: Change, versions: [Option<Vec<u8>>; 2]) -> Result<()> {
        let theirs = self.slot.real.get(path);
        let mode = theirs.or(work.after).map_or(0o644, |entry| entry.mode);
        let [old, new] = versions.map(|bytes| bytes.map(|bytes| self.add_file(&bytes, mode)).transpose());
        let (old, new) = (old?, new?);
        // `git reset` moves HEAD too, but without the user's file.
        if self.combine(old, theirs, new)? == Combined::Clean(theirs)
            && let Combined::Clean(whole) = self.combine(old, work.after, new)?
        {
            self.rewrite(path, work.before, whole)?;
        }
        Ok(())
    }
}
