//! The renames that make up one write to the user's folder, and how each is taken back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{AtFlags, RenameFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::files::entry::{Changes, Entry, Kind, is_folder, leaf};
use super::files::folder::{
    Folder, Meta, is_missing, make_folder, now, permissions, remove_all, set_modified, split,
};
use super::files::scan::STAGING;
use super::thread::Thread;
use super::{moves, stored};
use crate::support::files::At;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The history holds this number once the write is committed.
    pub number: u64,
    #[serde(with = "stored::path")]
    pub top: PathBuf,
    #[serde(with = "stored::paths")]
    roots: Vec<PathBuf>,
    pub operations: Vec<Operation>,
}

#[derive(Serialize, Deserialize)]
pub struct Operation {
    #[serde(with = "stored::path")]
    pub path: PathBuf,
    /// The name of its file in the staging folder. The two ends of a move share one.
    staged: usize,
    pub action: Action,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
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

impl Plan {
    pub fn new(changes: &Changes, top: &Path, roots: &[PathBuf]) -> Self {
        let root_of = |path: &Path| roots.iter().position(|root| path.starts_with(root));
        let mut moves = moves::exact(changes);
        moves.retain(|to, from| root_of(to) == root_of(from) && changes[to].after == changes[from].before);
        let numbers: BTreeMap<_, _> = changes.keys().zip(0..).collect();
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

    pub fn staged(&self, operation: &Operation) -> PathBuf {
        let root = self.roots.iter().find(|root| operation.path.starts_with(root));
        self.staging(root.map_or(Path::new(""), |root| root)).join(operation.staged.to_string())
    }

    /// Until this exists, staged files may be incomplete, and nothing else has been touched.
    pub fn sign_of_readiness(&self) -> PathBuf {
        self.top.join(self.staging(self.roots.first().map_or(Path::new(""), |root| root))).join("ready")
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

    pub fn apply(&self, thread: &Thread) -> Result<()> {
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
    pub fn finish(&self, thread: &Thread, journal: &Path) -> Result<bool> {
        let failed = thread.history.last_write != self.number;
        if failed && self.sign_of_readiness().exists() {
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

                Action::Swap { old, new } => !found.same_content(&new) && !found.same_content(&old),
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
