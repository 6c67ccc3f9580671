//! What checkpoints do not hold, such as `.git` and `node_modules`, goes along when a merge moves its folder.
//!
//! Each is one rename after the merge has been committed, so a crash leaves it whole, in one place or the other.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::files::entry::{Changes, is_folder};
use super::files::folder::split;
use super::files::snapshot::Seal;
use super::history::Direction;
use super::moves::Moves;
use super::{Workspace, stored};

#[derive(Clone, Serialize, Deserialize)]
pub struct Carried {
    #[serde(with = "stored::path")]
    from: PathBuf,
    #[serde(with = "stored::path")]
    to: PathBuf,
}

impl Workspace {
    /// The `.git` of a submodule or a linked worktree is a file, which git's own records must agree with.
    pub(super) fn refuse_moved_submodule(&self, changes: &Changes, moves: &Moves) -> Result<()> {
        let has_pointer = |folder: &&Path| {
            self.slot.real.folders.get(*folder).is_some_and(|listing| listing.repository)
                && self.real.top.join(folder).join(".git").is_file()
        };
        destinations(changes, moves)
            .into_keys()
            .find(has_pointer)
            .map_or(Ok(()), |folder| Err(Error::MovesSubmodule(folder.to_owned())))
    }

    /// Call this straight after writing `changes`, as the last step.
    pub(super) fn carry_along(&mut self, changes: &Changes, moves: &Moves) -> Result<()> {
        let destinations = destinations(changes, moves);
        let mut carried = Vec::new();
        for from in self.leftovers(changes) {
            let (folder, name) = split(&from);
            if let Some(to) = destinations.get(folder).map(|to| to.join(name)) {
                carried.push(Carried { from, to });
            }
        }
        if let Some(step) = self.thread.history.done.last_mut().filter(|_| !carried.is_empty()) {
            step.carried.clone_from(&carried);
            self.thread.save()?;
        }
        self.carry(&carried, Direction::Forward, changes)
    }

    /// Then removes the folders that `changes` could not, as they were not yet empty.
    pub(super) fn carry(
        &mut self,
        carried: &[Carried],
        direction: Direction,
        changes: &Changes,
    ) -> Result<()> {
        if carried.is_empty() {
            return Ok(());
        }
        for Carried { from, to } in carried {
            let (from, to) = if direction == Direction::Forward { (from, to) } else { (to, from) };
            // What is in the way, or cannot be moved, stays.
            if self.real.top.join(to).symlink_metadata().is_err() {
                _ = fs::rename(self.real.top.join(from), self.real.top.join(to));
            }
        }
        removed_folders(changes).rev().for_each(|folder| _ = fs::remove_dir(self.real.top.join(folder)));
        // None of this is the user's doing.
        let changed = self.news.changed.clone();
        self.follow_user()?;
        self.news.changed = changed;
        Ok(())
    }

    /// What is still in the folders that `changes` removed, other than build output.
    pub(super) fn stayed(&self, changes: &Changes) -> Vec<PathBuf> {
        let mut stayed = self.leftovers(changes);
        stayed.retain(|path| self.slot.real.seal(path) != Some(Seal::Cache));
        stayed
    }

    fn leftovers(&self, changes: &Changes) -> Vec<PathBuf> {
        let inside =
            removed_folders(changes).flat_map(|folder| stored::children(&self.real.top.join(folder)));
        let inside = inside.filter_map(|path| Some(path.strip_prefix(&self.real.top).ok()?.to_owned()));
        inside.filter(|path| !changes.contains_key(path)).collect()
    }
}

fn removed_folders(changes: &Changes) -> impl DoubleEndedIterator<Item = &Path> {
    let removed = changes.iter().filter(|(_, change)| is_folder(change.before) && change.after.is_none());
    removed.map(|(folder, _)| folder.as_path())
}

/// For each removed folder, the new one that holds most of its files under their old names.
fn destinations<'a>(changes: &'a Changes, moves: &Moves) -> BTreeMap<&'a Path, PathBuf> {
    let is_new =
        |folder: &Path| changes.get(folder).is_some_and(|it| it.before.is_none() && is_folder(it.after));
    let mut votes = BTreeMap::<&Path, BTreeMap<&Path, usize>>::new();
    for (to, from) in moves {
        let ends =
            from.ancestors().zip(to.ancestors()).take_while(|(from, to)| from.file_name() == to.file_name());
        for (old, new) in ends.map(|(from, to)| (split(from).0, split(to).0)).filter(|(_, new)| is_new(new)) {
            *votes.entry(old).or_default().entry(new).or_default() += 1;
        }
    }
    let mut destinations = BTreeMap::<&Path, PathBuf>::new();
    for folder in removed_folders(changes) {
        let voted = votes.get(folder).and_then(|votes| {
            let all: usize = votes.values().sum();
            votes.iter().find(|(_, count)| 2 * **count > all).map(|(new, _)| new.to_path_buf())
        });
        // A folder with no file of its own goes where its parent went.
        let (parent, name) = split(folder);
        let inherited = || Some(destinations.get(parent)?.join(name)).filter(|new| is_new(new));
        if let Some(new) = voted.or_else(inherited) {
            destinations.insert(folder, new);
        }
    }
    destinations
}
