//! Writing to the user's folder: everything or nothing, and never half a file.
//!
//! The plan is saved first. New files are then written in a staging folder inside the project, and renamed
//! into place; what they displace is renamed into that folder and checked there. So rolling back takes only
//! renames, and works on a full disk. Saving the history is the moment of commitment.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, RenameFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::files::entry::{Changes, Entry, Kind, is_folder, leaf};
use super::files::folder::{
    Folder, Meta, copy_file, is_missing, make_folder, now, permissions, remove_all, set_modified, split,
};
use super::files::scan::STAGING;
use super::history::History;
use super::thread::Thread;
use super::{Data, Workspace, git, moves, stored};
use crate::support::files::{At, private_dir};

#[derive(Serialize, Deserialize)]
struct Plan {
    /// The history holds this number once the write is committed.
    number: u64,
    #[serde(with = "stored::path")]
    top: PathBuf,
    #[serde(with = "stored::paths")]
    roots: Vec<PathBuf>,
    operations: Vec<Operation>,
}

#[derive(Serialize, Deserialize)]
struct Operation {
    #[serde(with = "stored::path")]
    path: PathBuf,
    /// The name of its file in the staging folder. The two ends of a move share one.
    staged: usize,
    action: Action,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Take(Entry),
    /// `moved` when a `Take` stages the file.
    Put {
        new: Entry,
        moved: bool,
    },
    Swap {
        old: Entry,
        new: Entry,
    },
    SetMode {
        old: u16,
        new: u16,
    },
    MakeFolder(Entry),
    RemoveFolder(Entry),
}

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
        changes.keys().try_for_each(|path| self.see_real(path))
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
        for operation in &plan.operations {
            let (staged, place) =
                (self.real.top.join(plan.staged(operation)), self.real.top.join(&operation.path));
            private_dir(split(&staged).0)?;
            let (Action::Put { new, moved: false } | Action::Swap { new, .. }) = operation.action else {
                continue;
            };
            let no_copy = || Error::NoCopy(operation.path.clone());
            if new.is_stored() {
                // A file that replaces another is new as of now, so that build tools notice.
                let modified = matches!(operation.action, Action::Put { .. }).then_some(new.modified);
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
        Ok(())
    }
}

impl Plan {
    fn new(changes: &Changes, top: &Path, roots: &[PathBuf]) -> Self {
        let root_of = |path: &Path| roots.iter().position(|root| path.starts_with(root));
        let mut moves = moves::exact(changes);
        moves.retain(|to, from| root_of(to) == root_of(from) && changes[to].after == changes[from].before);
        let numbers: std::collections::BTreeMap<_, _> = changes.keys().zip(0..).collect();
        let (mut removals, mut additions) = (Vec::new(), Vec::new());
        for (staged, (path, change)) in changes.iter().enumerate() {
            let operation = |staged, action| Operation { path: path.clone(), staged, action };
            let source = moves.get(path).map(|from| numbers[from]);
            match (change.before, change.after) {
                (Some(old), Some(new)) if old.same_content(&new) => {
                    additions.push(operation(staged, Action::SetMode { old: old.mode, new: new.mode }));
                }
                (Some(old), Some(new)) if old.is_stored() && new.is_stored() && source.is_none() => {
                    additions.push(operation(staged, Action::Swap { old, new }));
                }
                (old, new) => {
                    let remove = if is_folder(old) { Action::RemoveFolder } else { Action::Take };
                    removals.extend(old.map(|old| operation(staged, remove(old))));
                    // What is put in place of a file that was taken needs a name of its own.
                    let staged = source.unwrap_or(changes.len() + staged);
                    let put = leaf(new).map(|new| Action::Put { new, moved: source.is_some() });
                    additions
                        .extend(put.or(new.map(Action::MakeFolder)).map(|action| operation(staged, action)));
                }
            }
        }
        let operations = removals.into_iter().rev().chain(additions).collect();
        Self { number: now() as u64, top: top.to_owned(), roots: roots.to_vec(), operations }
    }

    fn folder(&self) -> Folder {
        Folder { top: self.top.clone(), roots: Vec::new() }
    }

    fn staging(&self, root: &Path) -> PathBuf {
        root.join(format!("{STAGING}{}", self.number))
    }

    fn staged(&self, operation: &Operation) -> PathBuf {
        let root = self.roots.iter().find(|root| operation.path.starts_with(root));
        self.staging(root.map_or(Path::new(""), |root| root)).join(operation.staged.to_string())
    }

    fn holds(&self, path: &Path, expected: &Entry) -> io::Result<bool> {
        Ok(self.folder().look(path)?.is_some_and(|(found, _)| found.same_content(expected)))
    }

    fn rename(&self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        let ((from_folder, from), (to_folder, to)) = (split(from), split(to));
        let (from_folder, to_folder) = (self.folder().open(from_folder)?, self.folder().open(to_folder)?);
        match rustix::fs::renameat_with(&from_folder, from, &to_folder, to, flags) {
            // This file system has only the plain kind of rename.
            Err(error) if [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&error) => {
                if flags == RenameFlags::NOREPLACE && Meta::at(&to_folder, to).is_ok() {
                    return Err(io::ErrorKind::AlreadyExists.into());
                }
                Ok(rustix::fs::renameat(&from_folder, from, &to_folder, to)?)
            }
            renamed => Ok(renamed?),
        }
    }

    fn set_mode(&self, path: &Path, mode: u16) -> io::Result<()> {
        let (parent, name) = (self.folder().open(split(path).0)?, split(path).1);
        if Meta::at(&parent, name)?.kind.is_symlink() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        Ok(rustix::fs::chmodat(parent, name, permissions(mode), AtFlags::empty())?)
    }

    fn make_folder(&self, path: &Path, entry: &Entry) -> io::Result<()> {
        let (parent, name) = (self.folder().open(split(path).0)?, split(path).1);
        match Meta::at(&parent, name) {
            // It may be one that the worktree was made without.
            Ok(there) if there.kind.is_dir() => Ok(()),
            _ => make_folder(&parent, name, entry.mode).map(drop),
        }
    }

    /// A folder that still holds something stays.
    fn remove_folder(&self, path: &Path) {
        let parent = self.folder().open(split(path).0);
        _ = parent.map(|parent| rustix::fs::unlinkat(parent, split(path).1, AtFlags::REMOVEDIR));
    }

    fn apply(&self, thread: &Thread) -> Result<()> {
        for operation in &self.operations {
            match self.perform(operation) {
                Ok(true) => {}
                Err(error) if !is_missing(&error) && error.kind() != io::ErrorKind::AlreadyExists => {
                    Err(error).at("write", &self.top.join(&operation.path))?;
                }
                _ => return Err(Error::InTheWay(operation.path.clone())),
            }
        }
        for operation in &self.operations {
            // A large file cannot be stored, so it is kept whole before its removal counts.
            let staged = self.top.join(self.staged(operation));
            if let Action::Take(old @ Entry { kind: Kind::Large, .. }) = operation.action
                && staged.exists()
            {
                thread.copy_aside(&staged, &old)?;
            }
        }
        Ok(())
    }

    /// False if the file is not the one that was merged against. It is checked before it is moved, and again
    /// after, when an editor that saves by name can no longer reach it.
    fn perform(&self, operation: &Operation) -> io::Result<bool> {
        let (path, staged) = (&operation.path, &self.staged(operation));
        match &operation.action {
            Action::Take(old) | Action::Swap { old, .. } if !self.holds(path, old)? => return Ok(false),
            Action::Take(old) => {
                self.rename(path, staged, RenameFlags::NOREPLACE)?;
                return self.holds(staged, old);
            }
            Action::Swap { old, .. } => {
                self.rename(staged, path, RenameFlags::EXCHANGE)?;
                return Ok(self.folder().look(staged)?.is_none_or(|(found, _)| found.same_content(old)));
            }
            Action::Put { .. } => self.rename(staged, path, RenameFlags::NOREPLACE)?,
            Action::SetMode { new, .. } => self.set_mode(path, *new)?,
            Action::MakeFolder(new) => self.make_folder(path, new)?,
            Action::RemoveFolder(_) => self.remove_folder(path),
        }
        Ok(true)
    }

    /// Takes an operation back, if it was done and the user has not changed its file since.
    fn revert(&self, operation: &Operation, thread: &Thread) -> Result<()> {
        let (path, staged) = (&operation.path, &self.staged(operation));
        let is_staged = Meta::of(&self.top.join(staged)).is_ok();
        let is_in_place = |new: &Entry| self.holds(path, new).unwrap_or(false);
        let reverted = match &operation.action {
            Action::Take(_) if is_staged => self.rename(staged, path, RenameFlags::NOREPLACE),
            Action::Put { new, .. } if !is_staged && is_in_place(new) => {
                self.rename(path, staged, RenameFlags::NOREPLACE)
            }
            Action::Swap { old, new } if is_in_place(new) => {
                if !is_staged && let Some(bytes) = thread.store.get(old.id)? {
                    let place = self.top.join(staged);
                    self.folder()
                        .create(rustix::fs::CWD, place.as_os_str(), old, &bytes, None)
                        .at("write", &place)?;
                }
                // Something may have been built from the new content meanwhile.
                _ = set_modified(rustix::fs::CWD, self.top.join(staged), now());
                self.rename(staged, path, RenameFlags::EXCHANGE)
            }
            Action::SetMode { old, .. } => self.set_mode(path, *old),
            Action::RemoveFolder(old) => self.make_folder(path, old),
            Action::MakeFolder(_) => {
                self.remove_folder(path);
                Ok(())
            }
            _ => Ok(()),
        };
        match reverted {
            Err(error) if is_missing(&error) || error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            reverted => Ok(reverted.at("restore", &self.top.join(path))?),
        }
    }

    /// Rolls back unless the write was committed, and clears up. True if it rolled back.
    fn finish(&self, thread: &Thread, journal: &Path) -> Result<bool> {
        let failed = thread.history.last_write != self.number;
        if failed {
            self.operations.iter().rev().try_for_each(|operation| self.revert(operation, thread))?;
            self.rescue()?;
        }
        for staging in self.roots.iter().map(|root| self.top.join(self.staging(root))) {
            remove_all(&staging).at("remove", &staging)?;
        }
        fs::remove_file(journal).at("remove", journal)?;
        Ok(failed)
    }

    /// A file of the user's that could not go back to its place is left at the project's root.
    fn rescue(&self) -> Result<()> {
        for operation in &self.operations {
            let staged = self.staged(operation);
            let Some((found, _)) = self.folder().look(&staged).ok().flatten() else { continue };
            let is_stranded = match operation.action {
                Action::Take(_) => true,
                // While the new file is being staged, half of it may be here.
                Action::Swap { old, new } => {
                    found.size >= new.size && !found.same_content(&new) && !found.same_content(&old)
                }
                _ => false,
            };
            if is_stranded {
                let mut name = split(&operation.path).1.to_owned();
                name.push(format!(".rescued-{}", self.number as usize % 100_000 + operation.staged));
                let place = split(split(&staged).0).0.join(name);
                self.rename(&staged, &place, RenameFlags::NOREPLACE).at("restore", &self.top.join(&place))?;
            }
        }
        Ok(())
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
