//! Reading and writing below one folder without ever following a symlink, which a block may have planted.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Timespec, Timestamps};

use super::entry::{Entry, Id, Kind, LARGE_BYTES};
use super::repoint::reroot;
use crate::support::root::Root;

pub const SECOND: i64 = 1_000_000_000;

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// What `lstat` says.
#[derive(Clone, Copy, Debug)]
pub struct Meta {
    pub kind: FileType,
    pub mode: u16,
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
    pub inode: u64,
}

impl Meta {
    #[allow(clippy::unnecessary_cast, reason = "the widths of these fields vary by platform")]
    pub fn at(folder: impl AsFd, name: impl rustix::path::Arg) -> io::Result<Self> {
        let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let time = |seconds: i64, nanos: i64| seconds.saturating_mul(SECOND).saturating_add(nanos);
        Ok(Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: (stat.st_mode & 0o777) as u16,
            size: stat.st_size as u64,
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
        })
    }

    pub fn of(path: &Path) -> io::Result<Self> {
        Self::at(rustix::fs::CWD, path)
    }

    /// A number that changes when the file does.
    pub fn stamp(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one((self.inode, self.size, self.mode, self.modified, self.changed))
            | 1
    }

    /// The stamp, or 0 if the file is so fresh that another write could leave its times as they are.
    pub fn settled_stamp(&self, now: i64) -> u64 {
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        if self.changed.saturating_add(tick) < now { self.stamp() } else { 0 }
    }
}

pub fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?)
}

pub fn open_file(parent: impl AsFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?.into())
}

pub fn names_in(folder: impl AsFd) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for found in rustix::fs::Dir::read_from(folder)? {
        match found?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsString::from_vec(name.to_vec())),
        }
    }
    Ok(names)
}

/// A path's folder and name.
pub fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(Path::new("")), path.file_name().unwrap_or_default())
}

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        || error.raw_os_error() == Some(libc::ELOOP)
}

/// The user's folder or the worktree. Paths are relative to `top`.
#[derive(Clone, Debug)]
pub struct Folder {
    pub top: PathBuf,
    /// An absolute symlink into a project is stored with its real root, and stands on disk with its root here.
    pub roots: Vec<Root>,
}

impl Folder {
    pub fn open(&self, path: &Path) -> io::Result<OwnedFd> {
        let top = open_folder(rustix::fs::CWD, &self.top)?;
        path.iter().try_fold(top, open_folder)
    }

    /// What is at `path` now.
    pub fn look(&self, path: &Path) -> io::Result<Option<(Entry, Vec<u8>)>> {
        let (parent, name) = split(path);
        match self.open(parent).and_then(|parent| self.read(&parent, name, &Meta::at(&parent, name)?)) {
            Err(error) if is_missing(&error) => Ok(None),
            found => found,
        }
    }

    /// An entry, with its content if that is to be stored. `None` for a socket, a pipe or a device.
    pub fn read(&self, parent: &OwnedFd, name: &OsStr, meta: &Meta) -> io::Result<Option<(Entry, Vec<u8>)>> {
        let entry = |kind, mode, bytes: &[u8], size| Entry {
            kind,
            mode,
            id: Id::of(bytes),
            size,
            modified: meta.modified,
        };
        Ok(Some(match meta.kind {
            FileType::Directory => (Entry::folder(meta.mode, meta.modified), Vec::new()),
            FileType::Symlink => {
                let target = rustix::fs::readlinkat(parent, name, Vec::new())?.into_bytes();
                let target = reroot(target, self.roots.iter().map(Root::outward));
                (entry(Kind::Link, 0o777, &target, target.len() as u64), target)
            }
            FileType::RegularFile if meta.size > LARGE_BYTES => {
                let (file, mut ends) = (open_file(parent, name)?, vec![0; 2 << 16]);
                file.read_exact_at(&mut ends[..1 << 16], 0)?;
                file.read_exact_at(&mut ends[1 << 16..], meta.size - (1 << 16))?;
                ends.extend(meta.size.to_le_bytes().into_iter().chain(meta.modified.to_le_bytes()));
                (entry(Kind::Large, meta.mode, &ends, meta.size), Vec::new())
            }
            FileType::RegularFile => {
                let mut bytes = Vec::with_capacity(meta.size as usize + 1);
                open_file(parent, name)?.take(LARGE_BYTES + 1).read_to_end(&mut bytes)?;
                if bytes.len() as u64 > LARGE_BYTES {
                    return Err(io::Error::other("it grew while it was being read"));
                }
                (entry(Kind::File, meta.mode, &bytes, bytes.len() as u64), bytes)
            }
            _ => return Ok(None),
        }))
    }

    /// Makes a file or a symlink where there is none. With no `modified`, its time is now.
    pub fn create(
        &self,
        parent: impl AsFd,
        name: &OsStr,
        entry: &Entry,
        bytes: &[u8],
        modified: Option<i64>,
    ) -> io::Result<()> {
        if entry.kind == Kind::Link {
            let target = reroot(bytes.to_vec(), self.roots.iter().map(Root::inward));
            rustix::fs::symlinkat(target, &parent, name)?;
        } else {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(rustix::fs::openat(&parent, name, flags, permissions(entry.mode))?);
            file.write_all(bytes)?;
            // Some file systems have no modes; the content is what matters there.
            _ = rustix::fs::fchmod(&file, permissions(entry.mode));
        }
        modified.map_or(Ok(()), |modified| set_modified(parent, name, modified))
    }
}

pub fn permissions(mode: u16) -> Mode {
    Mode::from_raw_mode(mode as rustix::fs::RawMode)
}

pub fn set_modified(parent: impl AsFd, name: impl rustix::path::Arg, modified: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: modified.div_euclid(SECOND), tv_nsec: modified.rem_euclid(SECOND) as _ };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Makes a folder with this mode, or gives the mode to the folder that is there. True if it was there.
pub fn make_folder(parent: impl AsFd, name: &OsStr, mode: u16) -> io::Result<bool> {
    let existed = match rustix::fs::mkdirat(&parent, name, permissions(mode)) {
        Err(rustix::io::Errno::EXIST) => true,
        made => made.map(|()| false)?,
    };
    let folder = File::from(open_folder(parent, name)?);
    let old = folder.metadata()?.mode();
    if old & 0o777 != u32::from(mode) {
        _ = folder.set_permissions(fs::Permissions::from_mode(old & 0o7000 | u32::from(mode)));
    }
    Ok(existed)
}

/// Copies a file to where there is none, by reflink if possible, with its mode and time.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let meta = Meta::of(from)?;
    if meta.kind != FileType::RegularFile {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Below this size, a failed attempt at a reflink costs more than the copy.
    if meta.size < 64 << 10 || reflink_copy::reflink(from, to).is_err() {
        io::copy(&mut File::open(from)?, &mut File::create_new(to)?)?;
    }
    _ = fs::set_permissions(to, fs::Permissions::from_mode(meta.mode.into()));
    set_modified(rustix::fs::CWD, to, meta.modified)
}

/// Removes whatever is at `path`, read-only folders included. Only for folders of aish's own.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match Meta::of(path) {
        Err(error) if is_missing(&error) => Ok(()),
        Ok(meta) if meta.kind == FileType::Directory => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|child| remove_all(&child?.path()))?;
            fs::remove_dir(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Tells [`walk`] how to go on.
#[derive(PartialEq)]
pub enum Next {
    Enter,
    Skip,
    Stop,
}

/// Visits all that is below `top`, shallow things first. False if the visitor stopped it.
pub fn walk(top: &Path, mut visit: impl FnMut(&Path, &Meta) -> Next) -> bool {
    let mut queue = std::collections::VecDeque::from([top.to_owned()]);
    while let Some(mut path) = queue.pop_front() {
        let Ok(folder) = open_folder(rustix::fs::CWD, &path) else { continue };
        let mut names = names_in(&folder).unwrap_or_default();
        names.sort_unstable();
        for name in names {
            let Ok(meta) = Meta::at(&folder, &name) else { continue };
            path.push(name);
            match visit(&path, &meta) {
                Next::Stop => return false,
                Next::Enter if meta.kind == FileType::Directory => queue.push_back(path.clone()),
                _ => {}
            }
            path.pop();
        }
    }
    true
}
