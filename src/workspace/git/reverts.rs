//! Work that drops the user's uncommitted changes.
//!
//! A model that wants to be rid of its own attempt reaches for `git checkout FILE`, `git reset --hard` or
//! `git clean`. In a worktree that began with the user's uncommitted lines and files, those go too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::status::{BATCH, can_ask_for, committed, uncommitted};
use crate::workspace::Workspace;
use crate::workspace::combine::merge_text;
use crate::workspace::error::Result;
use crate::workspace::files::entry::{Change, Changes, Kind, Paths, leaf};
use crate::workspace::files::snapshot::Seal;

/// Changes by their names in one repository.
type Named<'a> = Vec<(&'a Path, Change)>;

impl Workspace {
    /// The files in which these changes drop something that the user has not committed. What is in `moved` lives
    /// on under another name.
    pub(in crate::workspace) fn reverts(&self, changes: &Changes, moved: &Paths) -> Result<Vec<PathBuf>> {
        let mut by_repository: BTreeMap<&Path, Named> = BTreeMap::new();
        for (path, change) in changes.iter().filter(|(path, _)| !moved.contains(*path)) {
            if let Some(top) = self.slot.real.repository_of(path) {
                by_repository.entry(top).or_default().push((path.trim_prefix(top), *change));
            }
        }
        let mut reverts = self.unreplaced(changes, moved);
        for (top, changes) in by_repository {
            let folder = self.real.top.join(top);
            let names = [deleted(&folder, &changes), self.put_back(&folder, changes)?].concat();
            reverts.extend(names.into_iter().map(|name| top.join(name)));
        }
        reverts.sort();
        Ok(reverts)
    }

    /// The files that these changes delete outside any repository, if something new stays in the worktree: it may be
    /// the archive that was to take their place.
    fn unreplaced(&self, changes: &Changes, moved: &Paths) -> Vec<PathBuf> {
        let work = &self.thread.history.work;
        let mut held = self.unmerged().left_behind.iter().filter(|path| !changes.contains_key(*path));
        let mut ignored = self
            .slot
            .copy
            .sealed(Seal::Cache)
            .filter(|path| ["build", "target"].iter().any(|name| path.ends_with(name)));
        let stays = held.any(|path| work.get(path).is_some_and(|change| change.before.is_none()))
            || ignored.any(|path| self.slot.real.seal(&path).is_none());
        let gone = changes.iter().filter(|(path, change)| {
            stays
                && leaf(change.before).is_some()
                && change.after.is_none()
                && !moved.contains(*path)
                && self.slot.real.repository_of(path).is_none()
        });
        gone.map(|(path, _)| path.clone()).collect()
    }

    /// The files in which the user's change, or their deletion, is put back as it is in HEAD.
    fn put_back<'a>(&self, top: &Path, mut changes: Named<'a>) -> Result<Vec<&'a Path>> {
        changes.retain(|(name, change)| {
            change.after.is_some()
                && change.entries().all(|entry| entry.kind == Kind::File)
                && can_ask_for(name)
        });
        let mut names = Vec::new();
        for batch in changes.chunks(BATCH) {
            let heads = committed(top, "HEAD", batch.iter().map(|(name, _)| *name));
            for ((name, change), head) in batch.iter().zip(heads) {
                let Some(head) = head else { continue };
                let [user, work] =
                    [change.before, change.after].map(|entry| entry.map_or(Ok(None), |it| self.content(&it)));
                if takes_back([&head, &user?.unwrap_or_default(), &work?.unwrap_or_default()]) {
                    names.push(*name);
                }
            }
        }
        Ok(names)
    }
}

/// The deleted files that git could not give back as they were. If it cannot tell, that is all of them.
fn deleted<'a>(top: &Path, changes: &Named<'a>) -> Vec<&'a Path> {
    let gone =
        changes.iter().filter(|(_, change)| leaf(change.before).is_some() && leaf(change.after).is_none());
    let mut gone: Vec<&Path> = gone.map(|(name, _)| *name).collect();
    if !gone.is_empty()
        && let Ok(dirty) = uncommitted(top, &gone.iter().map(PathBuf::from).collect())
    {
        gone.retain(|name| dirty.contains(*name));
    }
    gone
}

/// Whether the user's change can be made to the work once more, with effect. Lines that only moved do not count.
fn takes_back(versions: [&[u8]; 3]) -> bool {
    // Git may have converted the line endings on the way out.
    let [head, user, work] = versions.map(|text| text.replace("\r\n", "\n"));
    fn lines(text: &[u8]) -> FxHashSet<&[u8]> {
        text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
    }
    head != user
        && (head == work
            || merge_text(&head, &work, &user)
                .is_some_and(|(again, clean)| clean && lines(&again) != lines(&work)))
}
