//! Work that the user's folder turns out to have already, and may lose again.
//!
//! On a visit to another branch, or after a stash, the user's file can hold the very change that a block made.
//! That part of the work is then no change at all. It is kept aside, and becomes work again when the file goes back.

use std::path::Path;

use super::Workspace;
use super::combine::Combined;
use super::error::Result;
use super::files::entry::{Change, Entry, Kind};

impl Workspace {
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
            match self.combine(part.before, part.after, now)? {
                Combined::Clean(whole) if whole != now && !clashes => {
                    self.thread.history.set_absorbed(&path, None);
                    self.rewrite(&path, theirs, whole)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
