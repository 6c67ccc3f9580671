//! What stands at one path, and how that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A file larger than this is followed and merged, but its versions are not stored.
pub const LARGE_BYTES: u64 = 16 << 20;

/// Half of a SHA-256.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub [u8; 16]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        let mut id = Self::default();
        id.0.copy_from_slice(&Sha256::digest(bytes)[..16]);
        id
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(|number| Self(number.to_be_bytes()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    /// Known by its size, its time and its two ends.
    Large,
    /// Its content is its target.
    Link,
    Folder,
    /// A `.git` folder that a block made, taken as a whole.
    Repository,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u16,
    pub id: Id,
    pub size: u64,
    /// Nanoseconds since 1970. It travels with the entry, but does not make two entries differ.
    pub modified: i64,
}

impl Entry {
    /// The owner may always enter and write, or aish could not fill the folder.
    pub fn folder(mode: u16, modified: i64) -> Self {
        Self { kind: Kind::Folder, mode: mode | 0o700, id: Id::default(), size: 0, modified }
    }

    /// Whether a store holds this entry's content.
    pub fn is_stored(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    pub fn same_content(&self, other: &Self) -> bool {
        self.kind == other.kind && self.id == other.id
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.same_content(other) && self.mode == other.mode
    }
}

pub fn is_folder(entry: Option<Entry>) -> bool {
    entry.is_some_and(|entry| entry.kind == Kind::Folder)
}

/// The entry, unless it is a folder.
pub fn leaf(entry: Option<Entry>) -> Option<Entry> {
    entry.filter(|entry| entry.kind != Kind::Folder)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn entries(self) -> impl Iterator<Item = Entry> {
        self.before.into_iter().chain(self.after)
    }

    /// Whether it is about something other than folders.
    pub fn has_leaf(self) -> bool {
        self.entries().any(|entry| entry.kind != Kind::Folder)
    }

    pub fn involves(self, kind: Kind) -> bool {
        self.entries().any(|entry| entry.kind == kind)
    }
}

/// Paths sort by component, so a folder comes just before all that it holds.
pub type Changes = BTreeMap<PathBuf, Change>;
pub type Paths = BTreeSet<PathBuf>;

/// What a map holds below `folder`.
pub fn below<'a, T>(
    map: &'a BTreeMap<PathBuf, T>,
    folder: &'a Path,
) -> impl Iterator<Item = (&'a PathBuf, &'a T)> {
    let later = map.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    later.take_while(move |(path, _)| path.starts_with(folder))
}

/// The changes that a person would name: files, and folders with no change inside.
pub fn notable(changes: &Changes) -> impl Iterator<Item = (&PathBuf, &Change)> {
    changes.iter().filter(|(path, change)| change.has_leaf() || below(changes, path).next().is_none())
}
