//! Writing to the user's folder: everything or nothing, and never half a file.
//!
//! The plan is saved first. New files are then written in a staging folder inside the project, and renamed
//! into place; what they displace is renamed into that folder and checked there. So rolling back takes only
//! renames, and works on a full disk. Saving the history is the moment of commitment.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::error::{Error, Result};
use super::files::entry::{Change, Changes, Kind, is_folder};
use super::files::folder::{copy_file, permissions, split};
use super::history::History;
use super::plan::{Action, Plan};
use super::thread::Thread;
use super::{Data, Workspace, git, in_use, stored};
use crate::support::files::{At, private_dir};

impl Workspace {
    /// Makes `changes` in the user's folder, and `update` in the history: both or neither.
    pub(super) fn write_real(&mut self, changes: &Changes, update: impl FnOnce(&mut History)) -> Result<()> {
        if changes.is_empty() {
            update(&mut self.thread.history);
            return if self.in_place() { self.thread.save() } else { Ok(()) };
        }
        changes.values().flat_map(|change| change.entries()).try_for_each(|entry| self.keep(&entry))?;
        self.thread.store.sync()?;
        let _turn = take_turn(&self.data)?;
        let journal = self.data.journal(&self.thread.id);
        // An earlier write may have failed even to roll back.
        recover(&self.data, &self.thread)?;
        in_use::refuse(&self.real.top, changes)?;
        let plan = Plan::new(changes, &self.real.top, &self.roots);
        stored::save_durably(&journal, &plan)?;

        let old = self.thread.history.clone();
        let outcome = self.stage(&plan).and_then(|()| plan.apply(&self.thread)).and_then(|()| {
            update(&mut self.thread.history);
            let History { last_write, unsettled, in_place, .. } = &mut self.thread.history;
            *last_write = plan.number;
            unsettled.extend(changes.keys().filter(|_| !*in_place).cloned());
            self.thread.save()
        });
        if outcome.is_err() {
            self.thread.history = old;
        }
        plan.finish(&self.thread, &journal)?;
        outcome?;
        // Where letter case is ignored, a look at the old name of a file would find it under its new one.
        let is_gone = |(_, change): &(&PathBuf, &Change)| change.after.is_none() && !is_folder(change.before);
        changes.iter().rev().filter(is_gone).for_each(|(path, _)| self.slot.real.set(path, None, 0));
        changes.iter().filter(|change| !is_gone(change)).try_for_each(|(path, _)| self.see_real(path))
    }

    fn see_real(&mut self, path: &Path) -> Result<()> {
        let found =
            self.real.look(path).at("read", &self.real.top.join(path))?.filter(|_| !path.ends_with(".git"));
        if let Some((entry, bytes)) = found.as_ref().filter(|(entry, _)| entry.is_stored()) {
            self.slot.store.put(entry.id, bytes)?;
        }
        self.slot.real.set(path, found.map(|(entry, _)| entry), 0);
        if let (Some(theirs), Some(ours)) =
            (self.slot.real.folders.get_mut(path), self.slot.copy.folders.get(path))
        {
            std::sync::Arc::make_mut(theirs).partial |= ours.partial;
        }
        Ok(())
    }

    fn stage(&self, plan: &Plan) -> Result<()> {
        let displaced = plan.operations.iter().filter_map(|operation| match operation.action {
            Action::Take(old) | Action::Swap { old, .. } => Some((old.id, old.modified)),
            _ => None,
        });
        let displaced: FxHashSet<_> = displaced.collect();
        for operation in &plan.operations {
            let (staged, place) =
                (self.real.top.join(plan.staged(operation)), self.real.top.join(&operation.path));
            private_dir(split(&staged).0)?;
            let (Action::Put { new, moved: false } | Action::Swap { new, .. }) = operation.action else {
                continue;
            };
            let no_copy = || Error::NoCopy(operation.path.clone());
            if new.is_stored() {
                // A file that replaces another is new as of now, so that build tools notice, unless it was only renamed.
                let keeps_time = matches!(operation.action, Action::Put { .. })
                    || displaced.contains(&(new.id, new.modified));
                let modified = keeps_time.then_some(new.modified);
                let bytes = self.content(&new)?.ok_or_else(no_copy)?;
                self.real
                    .create(rustix::fs::CWD, staged.as_os_str(), &new, &bytes, modified)
                    .at("write", &place)?;
            } else {
                let source = self.locate(&operation.path, &new).ok_or_else(no_copy)?;
                if new.kind == Kind::Repository {
                    git::adopt::copy_without_commands(&source, &staged)?;
                    continue;
                }
                copy_file(&source, &staged).at("write", &place)?;
                _ = rustix::fs::chmod(&staged, permissions(new.mode));
            }
            if let Ok(old) = fs::symlink_metadata(&place) {
                _ = std::os::unix::fs::lchown(&staged, Some(old.uid()), Some(old.gid()));
            }
        }
        Ok(private_dir(&plan.sign_of_readiness())?)
    }
}

/// One aish at a time writes to the user's folders.
fn take_turn(data: &Data) -> Result<fs::File> {
    let lock = stored::lock_file(&data.journals())?;
    lock.lock().at("lock", &data.journals())?;
    Ok(lock)
}

/// Deals with a write of this conversation's that was cut off. True if it had to be rolled back.
pub fn recover(data: &Data, thread: &Thread) -> Result<bool> {
    let journal = data.journal(&thread.id);
    match stored::load::<Plan>(&journal)? {
        // A project on a disk that is not plugged in can wait.
        Some(plan) if plan.top.is_dir() => plan.finish(thread, &journal),
        _ => Ok(false),
    }
}

/// The same for every conversation that is not open elsewhere, since any of them may have been at this project.
pub fn recover_all(data: &Data, own: &Thread) -> Result<bool> {
    let ids: Vec<String> =
        stored::children(&data.journals()).iter().filter_map(|path| Data::id_of(path)).collect();
    if ids.is_empty() {
        return Ok(false);
    }
    let _turn = take_turn(data)?;
    let mut rolled_back = recover(data, own)?;
    for id in ids.iter().filter(|id| **id != own.id) {
        match Thread::try_open(data, id)
            .and_then(|other| other.map_or(Ok(false), |other| recover(data, &other)))
        {
            Ok(done) => rolled_back |= done,
            Err(error) => tracing::warn!("rolling back a MERGE of conversation {id}: {error}"),
        }
    }
    Ok(rolled_back)
}
