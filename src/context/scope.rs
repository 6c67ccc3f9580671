//! The folders that aish may read and write on the model's behalf.
//!
//! This code runs outside the sandbox while a block's processes may still be moving things about. So a
//! name is first resolved to a path free of symlinks, and that path is then opened one folder at a time
//! with `O_NOFOLLOW`: a link swapped in meanwhile makes the open fail instead of leading elsewhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use super::walk::Folder;
use crate::prompt;
use crate::support::files::MAX_TEXT_BYTES;
use crate::support::root::Root;
use crate::support::{home, text};

const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Scope {
    pub roots: Vec<Root>,
    /// The shell's current directory, where relative names start.
    pub cwd: PathBuf,
}

/// Each message is written for the model.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("{}", prompt!("context/outside", path = _0))]
    Outside(String),
    #[error("{}", prompt!("context/git-folder", path = _0))]
    GitFolder(String),
    #[error("{}", prompt!("context/missing", path = _0))]
    Missing(String),
    #[error("{}", prompt!("context/not-a-file", path = _0))]
    NotAFile(String),
    #[error("{}", prompt!("context/too-large", path = _0, limit = text::size(*_1)))]
    TooLarge(String, u64),
    #[error("{}", prompt!("context/cannot", path = _0, cause = _1))]
    Io(String, io::Error),
}

impl Scope {
    /// A single folder, used in place.
    pub fn of(folder: &Path) -> Self {
        Self { roots: vec![Root::in_place(folder)], cwd: folder.to_owned() }
    }

    /// Where `name` leads, if that is inside a project and outside `.git`. It need not exist.
    pub fn locate(&self, name: &str) -> Result<Place, PathError> {
        let mut pending = self.cwd.join(home::expand_tilde(name));
        'links: for _ in 0..MAX_LINKS {
            let mut reached = PathBuf::new();
            let mut parts = pending.components();
            while let Some(part) = parts.next() {
                if part == Component::ParentDir {
                    reached.pop();
                    continue;
                }
                reached.push(part);
                // Inside a real project, it is the worktree's links that count.
                let actual = self.place(&reached).map_or_else(|| reached.clone(), |place| place.absolute());
                if let Ok(target) = fs::read_link(actual) {
                    reached.pop();
                    pending = reached.join(target).join(parts.as_path());
                    continue 'links;
                }
            }
            let place = self.place(&reached).ok_or_else(|| PathError::Outside(name.to_owned()))?;
            if place.path.iter().any(is_git) {
                return Err(PathError::GitFolder(name.to_owned()));
            }
            return Ok(place);
        }
        Err(PathError::Io(name.to_owned(), Errno::LOOP.into()))
    }

    /// Like [`Self::locate`], for something that should exist.
    pub fn locate_existing(&self, name: &str) -> Result<Place, PathError> {
        self.that_has(name).as_ref().unwrap_or(self).locate(name)
    }

    /// Like [`Self::locate`], for a file that may be new. After `cd api`, `api/src/new.py` is not meant for
    /// `api/api/src` if `api/src` is there. One folder's name alone is no such sign, unless it is a project's.
    pub fn locate_new(&self, name: &str) -> Result<Place, PathError> {
        let folders: Vec<&str> = name.trim_prefix("./").split('/').collect();
        let is_project =
            |name: &str| self.roots.len() > 1 && self.roots.iter().any(|root| root.real.ends_with(name));
        let sign = match folders[..] {
            [first, ..] if self.has(first) => None,
            [first, _, ..] if is_project(first) => Some(first.to_owned()),
            [first, second, _, ..] => Some(format!("{first}/{second}")),
            _ => None,
        };
        sign.and_then(|sign| self.that_has(&sign)).as_ref().unwrap_or(self).locate(name)
    }

    fn has(&self, name: &str) -> bool {
        self.locate(name).is_ok_and(|place| place.absolute().symlink_metadata().is_ok())
    }

    /// Where `name` exists: from here, from the project's root, or from the folder that holds several projects.
    /// Wherever the shell is, models go on naming files as they were shown.
    fn that_has(&self, name: &str) -> Option<Self> {
        let first = self.roots.first()?;
        let root = self.place(&self.cwd).map_or_else(|| first.work.clone(), |place| place.root);
        let top = home::holding_all(&first.real, self.roots.iter().map(|root| &root.real));
        let scopes =
            [self.cwd.clone(), root, top.to_owned()].map(|cwd| Self { roots: self.roots.clone(), cwd });
        scopes.into_iter().find(|scope| scope.has(name))
    }

    /// Whether `.aishignore` lists a file that exists.
    pub fn is_withheld(&self, place: &Place) -> bool {
        let root = self.roots.iter().find(|root| root.work == place.root);
        root.and_then(Folder::root).is_some_and(|root| root.hides_file(&place.path))
    }

    /// The place at `path` in `root`. The caller knows `path` to be free of `..`.
    pub fn within(&self, root: &Root, path: &Path) -> Place {
        let is_first = self.roots.first() == Some(root);
        let name = if is_first { path.to_owned() } else { root.real.join(path) };
        Place { root: root.work.clone(), path: path.to_owned(), name }
    }

    /// The deepest root wins, since a worktree may lie below a project that is the home folder.
    fn place(&self, absolute: &Path) -> Option<Place> {
        let sides = self.roots.iter().flat_map(|root| [(root, &root.work), (root, &root.real)]);
        let inside = sides.filter_map(|(root, side)| Some((root, absolute.strip_prefix(side).ok()?)));
        inside.min_by_key(|(_, path)| path.as_os_str().len()).map(|(root, path)| self.within(root, path))
    }
}

/// Letter case is ignored, as it is by the usual file system of macOS.
pub(super) fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// A path inside a project.
#[derive(Clone, Debug)]
pub struct Place {
    root: PathBuf,
    path: PathBuf,
    /// From the first project's root, or absolute in the user's folder for the other projects.
    pub name: PathBuf,
}

impl Place {
    pub fn absolute(&self) -> PathBuf {
        self.root.join(&self.path).components().collect()
    }

    /// The folder of the project that it is in, and its path from there.
    pub(super) fn parts(&self) -> (&Path, &Path) {
        (&self.root, &self.path)
    }

    pub fn label(&self) -> String {
        self.name.to_string_lossy().into_owned()
    }

    /// The file's bytes, or `None` when there is no such file.
    pub fn read(&self) -> Result<Option<Vec<u8>>, PathError> {
        self.read_at_most(MAX_TEXT_BYTES)
    }

    pub fn read_at_most(&self, limit: u64) -> Result<Option<Vec<u8>>, PathError> {
        let name = self.path.file_name().ok_or_else(|| PathError::NotAFile(".".to_owned()))?;
        match self.open_parent(false).and_then(|folder| read_in(&folder, name, limit)) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound => Ok(None),
                io::ErrorKind::InvalidInput => Err(PathError::NotAFile(self.label())),
                io::ErrorKind::FileTooLarge => Err(PathError::TooLarge(self.label(), limit)),
                _ => Err(PathError::Io(self.label(), error)),
            },
        }
    }

    /// Replaces the file in one step, keeping its mode, or creates it and its folders.
    pub fn write(&self, bytes: &[u8]) -> Result<(), PathError> {
        let name = self.path.file_name().ok_or_else(|| PathError::NotAFile(".".to_owned()))?;
        let written = self.open_parent(true).and_then(|folder| replace_in(&folder, name, bytes));
        written.map_err(|error| PathError::Io(self.label(), error))
    }

    fn open_parent(&self, create: bool) -> io::Result<OwnedFd> {
        let mut folder = open_root(&self.root)?;
        for name in self.path.parent().into_iter().flatten() {
            folder = match open_folder(&folder, name) {
                Err(error) if create && error.kind() == io::ErrorKind::NotFound => {
                    rustix::fs::mkdirat(&folder, name, Mode::from_raw_mode(0o777))?;
                    open_folder(&folder, name)?
                }
                opened => opened?,
            };
        }
        Ok(folder)
    }
}

pub(super) fn open_root(root: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(root, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)
}

pub(super) fn open_folder(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?)
}

/// Reads a regular file. `O_NONBLOCK` keeps a named pipe from hanging the open.
pub(super) fn read_in(folder: &OwnedFd, name: &OsStr, limit: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut bytes = Vec::new();
    if metadata.len() <= limit {
        bytes.reserve(metadata.len() as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if metadata.len().max(bytes.len() as u64) > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

fn replace_in(folder: &OwnedFd, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
    let old = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
    let mode = old.map(|old| Mode::from_raw_mode(old.st_mode));
    let staged = format!(".aish-tmp{:016x}", fastrand::u64(..));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let created = rustix::fs::openat(folder, &staged, flags, mode.unwrap_or(Mode::from_raw_mode(0o666)))?;
    let mut file = File::from(created);
    let replaced = file.write_all(bytes).and_then(|()| {
        if let Some(old) = old {
            // Only root may give a file away; for anyone else the owner is right already.
            _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
            rustix::fs::fchmod(&file, Mode::from_raw_mode(old.st_mode))?;
        }
        Ok(rustix::fs::renameat(folder, &staged, folder, name)?)
    });
    replaced.inspect_err(|_| _ = rustix::fs::unlinkat(folder, &staged, AtFlags::empty()))
}
