//! Work that the user's folder turns out to have already, and may lose again.
//!
//! On a visit to another branch, or after a stash, the user's file can hold the very change that a block made.
//! That part of the work is then no change at all. It is kept aside, and becomes work again when the file goes back.
//! A change that the user copied where they stand is simply theirs, and so is whatever they then do with it.

use std::path::{Path, PathBuf};

use super::Workspace;
use super::combine::Combined;
use super::error::Result;
use super::files::entry::{Change, Entry, Kind};
use crate::support::git::{self, GitDirs, GitState};
use crate::support::home::fingerprint;

impl Workspace {
    /// Whether the user has changed branch, stashed, or begun or ended a rebase since this was last asked.
    pub(super) fn user_has_switched(&mut self) -> bool {
        let stand = |top: &PathBuf| {
            let dirs = GitDirs::at(&self.real.top.join(top))?;
            let GitState { branch, commit, operation } = dirs.state();
            Some((branch.or(commit), operation, git::read(&dirs.common.join("refs/stash"))))
        };
        let now = fingerprint(
            format!("{:?}", self.slot.real.repositories().map(stand).collect::<Vec<_>>()).as_bytes(),
        );
        std::mem::replace(&mut self.thread.history.stand, now.clone()) != now
    }

    /// A block that takes such a part out again has the last word.
    pub(super) fn drop_absorbed_unless_in(&mut self, path: &Path, written: Option<Entry>) -> Result<()> {
        if let Some(part) = self.thread.history.absorbed.get(path).copied()
            && self.adding(part, written)?.is_some()
        {
            self.thread.history.set_absorbed(path, None);
        }
        Ok(())
    }

    /// `file` with `part`, if it lacks that and can take it.
    fn adding(&self, part: Change, file: Option<Entry>) -> Result<Option<Option<Entry>>> {
        Ok(match self.combine(part.before, part.after, file)? {
            Combined::Clean(whole) if whole != file => Some(whole),
            _ => None,
        })
    }

    /// Call this when `old` is about to become a change from `theirs` to `merged`.
    pub(super) fn keep_absorbed(
        &mut self,
        path: &Path,
        old: Change,
        theirs: Option<Entry>,
        merged: Option<Entry>,
    ) -> Result<()> {
        let is_stored = !old.involves(Kind::Large) && !old.involves(Kind::Repository);
        if old.before == old.after || !is_stored || self.slot.real.is_in_sealed(path) {
            return Ok(());
        }
        // What would be left of the work if the user's file went straight back.
        let left = match self.combine(theirs, merged, old.before)? {
            Combined::Clean(left) if left != old.after => left,
            _ => return Ok(()),
        };
        let mut part = Change { before: left, after: old.after };
        if let Some(earlier) = self.thread.history.absorbed.get(path)
            && let Combined::Clean(both) = self.combine(earlier.before, earlier.after, part.after)?
        {
            part.after = both;
        }
        part.entries().try_for_each(|entry| self.keep(&entry))?;
        self.thread.history.set_absorbed(path, Some(part));
        self.news.absorbed.extend(old.has_leaf().then(|| path.to_owned()));
        Ok(())
    }

    /// Makes work again of each part that the user's folder no longer has.
    pub(super) fn restore_absorbed(&mut self) -> Result<()> {
        for (path, part) in self.thread.history.absorbed.clone() {
            let (theirs, now) = (self.slot.real.get(&path), self.wanted(&path));
            let clashes = self.thread.history.work.get(&path).is_some_and(|work| work.before != theirs);
            if !clashes
                && self.adding(part, theirs)?.is_some()
                && let Some(whole) = self.adding(part, now)?
            {
                self.thread.history.set_absorbed(&path, None);
                self.rewrite(&path, theirs, whole)?;
                self.news.returned.extend(part.has_leaf().then_some(path));
            }
        }
        Ok(())
    }
}
