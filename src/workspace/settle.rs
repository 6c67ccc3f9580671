//! Writing the worktree so that it is the user's folder plus the work.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use super::Workspace;
use super::error::Result;
use super::files::entry::{Change, Changes, Entry, Kind, is_folder};
use super::files::folder::{
    Meta, copy_file, is_missing, make_folder, now, permissions, remove_all, set_modified, split,
};
use super::job::Job;
use super::report::names;
use crate::support::files::At;
use crate::support::user::Level;

/// A file to write, and whether it takes the place of another.
type Pending<'a> = (&'a Path, Entry, bool);

impl Workspace {
    /// What will be written is saved first, so that after a crash it is not taken for a block's change.
    pub(super) fn settle(&mut self, work_changed: bool) -> Result<()> {
        let work_changed = self.drop_lost_work()? || work_changed;
        let differences = self.differences();
        if differences.is_empty() && self.thread.history.unsettled.is_empty() && !work_changed {
            return self.slot.save_real();
        }
        let is_ours = self.slot.record.owner.is_some();
        self.thread.history.unsettled = differences.keys().filter(|_| is_ours).cloned().collect();
        self.save_work()?;
        self.slot.save_real()?;
        if !differences.is_empty() {
            self.write(&differences)?;
            // Something stays unsettled when, say, a file of the work stands where the user has a folder.
            self.thread.history.unsettled = self.differences().into_keys().collect();
            self.save_work()?;
        }
        self.thread.trim()
    }

    /// Work that is too large to have been stored, and whose only copy a block has destroyed, cannot come back.
    fn drop_lost_work(&mut self) -> Result<bool> {
        let is_lost = |(path, change): &(&PathBuf, &Change)| {
            change.after.is_some_and(|entry| self.is_lost(path, &entry))
        };
        let lost: Vec<PathBuf> =
            self.thread.history.work.iter().filter(is_lost).map(|(path, _)| path.clone()).collect();
        for path in &lost {
            let theirs = self.slot.real.get(path);
            self.rewrite(path, theirs, theirs)?;
        }
        self.report_lost(&lost);
        self.news.lost.extend(lost.iter().cloned());
        Ok(!lost.is_empty())
    }

    pub(super) fn is_lost(&self, path: &Path, entry: &Entry) -> bool {
        matches!(entry.kind, Kind::Large | Kind::Repository) && self.locate(path, entry).is_none()
    }

    pub(super) fn report_lost(&self, paths: &[PathBuf]) {
        if !paths.is_empty() {
            let text = format!(
                "Checkpoints hold no large files or repositories, so this cannot come back: {}",
                names(paths)
            );
            self.watcher.user.notice(Level::Warning, &text);
        }
    }

    /// `before` is what is wanted, and `after` what is there.
    fn write(&mut self, differences: &Changes) -> Result<()> {
        let job = self.watcher.start("Preparing the worktree", Some(differences.len()));
        for (path, change) in differences.iter().rev() {
            if let Some(old) = change.after.filter(|_| !is_folder(change.before) || !is_folder(change.after))
            {
                self.clear(path, &old)?;
            }
        }
        let mut files: BTreeMap<&Path, Vec<Pending>> = BTreeMap::new();
        let mut folders = Vec::new();
        for (path, change) in differences {
            let (parent, name) = split(path);
            let Some(entry) = change.before.filter(|_| self.slot.copy.folders.contains_key(parent)) else {
                continue;
            };
            if entry.kind == Kind::Folder {
                let make =
                    |parent: OwnedFd| self.in_the_clear(path, || make_folder(&parent, name, entry.mode));
                self.copy.open(parent).and_then(make).at("create", &self.copy.top.join(path))?;
                self.slot.copy.set(path, Some(entry), 0);
                folders.push((path, entry.modified));
            } else if entry.is_stored() {
                files.entry(parent).or_default().push((path, entry, change.after.is_some()));
            } else {
                job.advance(1)?;
                self.write_unstored(path, &entry)?;
            }
        }
        let written: Vec<_> = files
            .par_iter()
            .map(|(folder, files)| self.write_files(folder, files, &job))
            .collect::<Result<_>>()?;
        let finished = now();
        for ((path, entry, _), meta) in files.values().flatten().zip(written.into_iter().flatten()) {
            if let Some(meta) = meta {
                self.slot.copy.set(
                    path,
                    Some(Entry { modified: meta.modified, ..*entry }),
                    meta.settled_stamp(finished),
                );
            }
        }
        for (path, modified) in folders {
            _ = set_modified(rustix::fs::CWD, self.copy.top.join(path), modified);
        }
        Ok(())
    }

    fn clear(&mut self, path: &Path, old: &Entry) -> Result<()> {
        let place = self.copy.top.join(path);
        // Opening the parent shows that no symlink has taken a folder's place.
        match self.copy.open(split(path).0).and_then(|parent| Meta::at(parent, split(path).1)) {
            Err(error) if is_missing(&error) => {}
            Err(error) => Err(error).at("remove", &place)?,
            Ok(_) if matches!(old.kind, Kind::Large | Kind::Repository) => {
                self.thread.put_aside(&place, old)?
            }
            Ok(_) => remove_all(&place).at("remove", &place)?,
        }
        self.slot.copy.set(path, None, 0);
        Ok(())
    }

    /// Runs `make`, again if something that is not listed, such as a build folder, was in its way.
    fn in_the_clear<T>(&self, path: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
        make().or_else(|error| match error.kind() == io::ErrorKind::AlreadyExists || is_missing(&error) {
            true => remove_all(&self.copy.top.join(path)).and_then(|()| make()),
            false => Err(error),
        })
    }

    /// Gives each file's `lstat`, or `None` if there is no copy of its content.
    fn write_files(&self, folder: &Path, files: &[Pending], job: &Job) -> Result<Vec<Option<Meta>>> {
        let parent = self.copy.open(folder).at("write in", &self.copy.top.join(folder))?;
        let write = |(path, entry, replaces): &Pending| {
            job.advance(1)?;
            let Some(bytes) = self.content(entry)? else { return Ok(None) };
            // Build tools go by time, so new content must look newer than anything built from the old.
            let is_newer = self.slot.record.closed.is_some_and(|closed| entry.modified > closed);
            let modified = (!replaces || is_newer).then_some(entry.modified);
            let name: &OsStr = split(path).1;
            let written =
                self.in_the_clear(path, || self.copy.create(&parent, name, entry, &bytes, modified));
            Ok(Some(written.and_then(|()| Meta::at(&parent, name)).at("write", &self.copy.top.join(path))?))
        };
        files.iter().map(write).collect()
    }

    fn write_unstored(&mut self, path: &Path, entry: &Entry) -> Result<()> {
        let Some(source) = self.locate(path, entry) else { return Ok(()) };
        let place = self.copy.top.join(path);
        let placed = self.copy.open(split(path).0).and_then(|parent| {
            remove_all(&place)?;
            // A file that came from the user's folder may have other names there, so it must be copied.
            let is_shared = fs::metadata(&source).is_ok_and(|source| source.is_file() && source.nlink() > 1);
            let may_move = source == self.thread.vault(entry) && !is_shared;
            if may_move { fs::rename(&source, &place) } else { copy_file(&source, &place) }?;
            Ok(rustix::fs::chmodat(
                parent,
                split(path).1,
                permissions(entry.mode),
                rustix::fs::AtFlags::empty(),
            )?)
        });
        placed.at("write", &place)?;
        // The user may have changed a large file since it was seen.
        let found = match entry.kind {
            Kind::Large => self.copy.look(path).at("read", &place)?.map(|(found, _)| found),
            _ => Some(*entry),
        };
        self.slot.copy.set(path, found, 0);
        Ok(())
    }
}
