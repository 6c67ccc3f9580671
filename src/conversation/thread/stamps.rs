//! Enough about each file of a history to see that someone has changed it, without reading it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use crate::conversation::names;
use crate::support::files::{At, FileError};

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(file: io::Result<fs::Metadata>) -> Option<Self> {
        let file = file.ok().filter(fs::Metadata::is_file)?;
        Some(Self { inode: file.ino(), size: file.len(), modified: file.modified().ok()? })
    }
}

#[derive(Default, PartialEq)]
pub struct Stamps(HashMap<OsString, Stamp>);

impl Stamps {
    pub fn of(folder: &Path) -> Result<Self, FileError> {
        let counts = |name: &str| {
            names::is_prompt(name) || name.ends_with(names::REPLY_SUFFIX) || name == names::SYSTEM
        };
        let describe = |entry: fs::DirEntry| {
            let name = Some(entry.file_name()).filter(|name| counts(&name.to_string_lossy()))?;
            let is_link = entry.file_type().ok()?.is_symlink();
            Some((name, Stamp::of(if is_link { entry.path().metadata() } else { entry.metadata() })?))
        };
        Ok(Self(fs::read_dir(folder).at("read", folder)?.flatten().filter_map(describe).collect()))
    }

    /// Takes in a write of our own, so that it does not pass for someone's edit.
    pub fn note(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default();
        match Stamp::of(path.metadata()) {
            Some(stamp) => self.0.insert(name.to_owned(), stamp),
            None => self.0.remove(name),
        };
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.0.get(path.file_name().unwrap_or_default()).copied() == Stamp::of(path.metadata())
    }

    pub fn latest(&self) -> Option<SystemTime> {
        self.0.values().map(|stamp| stamp.modified).max()
    }

    pub fn prompts(&self) -> impl Iterator<Item = &OsStr> {
        self.0.keys().map(OsString::as_os_str).filter(|name| names::is_prompt(&name.to_string_lossy()))
    }
}
