//! A folder as it was last seen, with enough of each file's `lstat` to tell that it has not changed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Change, Changes, Entry, Id, Kind, below};
use super::folder::split;

/// Why a folder is not looked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seal {
    /// Build output, or something that `.worktreeinclude` leaves out. Each side has its own, or none.
    Cache,
    /// Installed packages. The worktree gets a private copy.
    Dependencies,
    /// Ignored, and too much to copy unasked.
    Bulk,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub name: Box<OsStr>,
    pub entry: Entry,
    /// 0 when the file has to be read again.
    pub stamp: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Sorted by name.
    pub items: Vec<Item>,
    pub sealed: Vec<(Box<OsStr>, Seal)>,
    /// The folder is sealed, and only files that were known, or asked for, are listed.
    pub partial: bool,
    /// The folder has a `.git`.
    pub repository: bool,
}

impl Listing {
    fn position(&self, name: &OsStr) -> Result<usize, usize> {
        self.items.binary_search_by(|item| (*item.name).cmp(name))
    }

    pub fn get(&self, name: &OsStr) -> Option<&Item> {
        self.position(name).ok().map(|at| &self.items[at])
    }

    pub fn seal(&self, name: &OsStr) -> Option<Seal> {
        self.sealed.iter().find(|(sealed, _)| **sealed == *name).map(|(_, seal)| *seal)
    }

    pub fn is_identical(&self, other: &Self) -> bool {
        let same = |(a, b): (&Item, &Item)| {
            let is_touched = a.entry.kind != Kind::Folder && a.entry.modified != b.entry.modified;
            a.stamp == b.stamp && a.entry == b.entry && a.name == b.name && !is_touched
        };
        (self.partial, self.repository, &self.sealed) == (other.partial, other.repository, &other.sealed)
            && self.items.len() == other.items.len()
            && self.items.iter().zip(&other.items).all(same)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// A scan shares the listings that have not changed with the snapshot before it.
    pub folders: BTreeMap<PathBuf, Arc<Listing>>,
    /// Whether it differs from its saved form.
    pub unsaved: bool,
}

impl Snapshot {
    pub fn get(&self, path: &Path) -> Option<Entry> {
        let (parent, name) = split(path);
        Some(self.folders.get(parent)?.get(name)?.entry)
    }

    pub fn seal(&self, path: &Path) -> Option<Seal> {
        let (parent, name) = split(path);
        self.folders.get(parent)?.seal(name)
    }

    /// Whether `path` is a sealed folder, or lies in one.
    pub fn is_in_sealed(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.seal(above).is_some())
    }

    /// Whether `path` is a folder whose every name is listed.
    pub fn lists_all_of(&self, path: &Path) -> bool {
        self.folders.get(path).is_some_and(|listing| !listing.partial)
    }

    pub fn sealed(&self, wanted: Seal) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(move |(folder, listing)| {
            let sealed = listing.sealed.iter().filter(move |(_, seal)| *seal == wanted);
            sealed.map(move |(name, _)| folder.join(&**name))
        })
    }

    pub fn repositories(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().filter(|(_, listing)| listing.repository).map(|(folder, _)| folder)
    }

    /// The top of the innermost repository that holds `path`.
    pub fn repository_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors()
            .skip(1)
            .find(|folder| self.folders.get(*folder).is_some_and(|listing| listing.repository))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Path, &Item)> {
        self.folders
            .iter()
            .flat_map(|(folder, listing)| listing.items.iter().map(|item| (folder.as_path(), item)))
    }

    /// Notes what aish itself has just written or removed.
    pub fn set(&mut self, path: &Path, entry: Option<Entry>, stamp: u64) {
        self.unsaved = true;
        if entry.is_some_and(|entry| entry.kind == Kind::Folder) {
            self.folders.entry(path.to_owned()).or_default();
        } else if self.folders.remove(path).is_some() {
            let inside: Vec<PathBuf> = below(&self.folders, path).map(|(folder, _)| folder.clone()).collect();
            inside.iter().for_each(|folder| drop(self.folders.remove(folder)));
        }
        let (parent, name) = split(path);
        let Some(listing) = self.folders.get_mut(parent).map(Arc::make_mut) else { return };
        match (listing.position(name), entry.map(|entry| Item { name: name.into(), entry, stamp })) {
            (Ok(at), Some(item)) => listing.items[at] = item,
            (Ok(at), None) => drop(listing.items.remove(at)),
            (Err(at), Some(item)) => listing.items.insert(at, item),
            (Err(_), None) => {}
        }
    }

    /// Calls `visit` with both sides of every name in the listings that the two do not share.
    pub fn pair_with(&self, other: &Self, mut visit: impl FnMut(&Path, &OsStr, Change)) {
        let empty = Arc::default();
        let only_there = other.folders.keys().filter(|folder| !self.folders.contains_key(*folder));
        for folder in self.folders.keys().chain(only_there) {
            let [here, there] = [self, other].map(|snapshot| snapshot.folders.get(folder).unwrap_or(&empty));
            if Arc::ptr_eq(here, there) {
                continue;
            }
            let mut there = there.items.iter().peekable();
            for item in &here.items {
                while let Some(new) = there.next_if(|new| new.name < item.name) {
                    visit(folder, &new.name, Change { before: None, after: Some(new.entry) });
                }
                let after = there.next_if(|new| new.name == item.name).map(|new| new.entry);
                visit(folder, &item.name, Change { before: Some(item.entry), after });
            }
            there.for_each(|new| visit(folder, &new.name, Change { before: None, after: Some(new.entry) }));
        }
    }

    pub fn changes_to(&self, other: &Self) -> Changes {
        let mut changes = Vec::new();
        self.pair_with(other, |folder, name, change| {
            if change.before != change.after {
                changes.push((folder.join(name), change));
            }
        });
        changes.into_iter().collect()
    }
}

const FORMAT: &[u8; 16] = b"aish snapshot 1\n";
const KINDS: [Kind; 5] = [Kind::File, Kind::Large, Kind::Link, Kind::Folder, Kind::Repository];
const SEALS: [Seal; 3] = [Seal::Cache, Seal::Dependencies, Seal::Bulk];

/// The saved form: little-endian numbers, and names that end with a NUL.
impl Snapshot {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = FORMAT.to_vec();
        let mut put = |parts: &[&[u8]]| parts.iter().for_each(|part| bytes.extend_from_slice(part));
        let count = |count: usize| (count as u32).to_le_bytes();
        put(&[&count(self.folders.len())]);
        for (folder, listing) in &self.folders {
            put(&[folder.as_os_str().as_bytes(), &[0, listing.partial.into(), listing.repository.into()]]);
            put(&[&count(listing.sealed.len()), &count(listing.items.len())]);
            for (name, seal) in &listing.sealed {
                put(&[name.as_bytes(), &[0, *seal as u8]]);
            }
            for Item { name, entry, stamp } in &listing.items {
                put(&[name.as_bytes(), &[0, entry.kind as u8], &entry.mode.to_le_bytes(), &entry.id.0]);
                put(&[&entry.size.to_le_bytes(), &entry.modified.to_le_bytes(), &stamp.to_le_bytes()]);
            }
        }
        bytes
    }

    /// `None` for bytes that this version did not write.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = Input(bytes.strip_prefix(FORMAT)?);
        let mut folders = Vec::new();
        for _ in 0..u32::from_le_bytes(input.take()?) {
            let folder = PathBuf::from(input.name()?);
            let [partial, repository] = input.take()?.map(|flag| flag != 0);
            let (sealed, items) = (u32::from_le_bytes(input.take()?), u32::from_le_bytes(input.take()?));
            let mut listing = Listing { partial, repository, ..Listing::default() };
            for _ in 0..sealed {
                listing.sealed.push((input.name()?.into(), input.one_of(&SEALS)?));
            }
            listing.items.reserve_exact(input.0.len().min(items as usize));
            for _ in 0..items {
                let name = input.name()?.into();
                let entry = Entry {
                    kind: input.one_of(&KINDS)?,
                    mode: u16::from_le_bytes(input.take()?),
                    id: Id(input.take()?),
                    size: u64::from_le_bytes(input.take()?),
                    modified: i64::from_le_bytes(input.take()?),
                };
                listing.items.push(Item { name, entry, stamp: u64::from_le_bytes(input.take()?) });
            }
            folders.push((folder, Arc::new(listing)));
        }
        Some(Self { folders: folders.into_iter().collect(), unsaved: false })
    }
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(usize::from(*self.0.split_off_first()?)).copied()
    }

    fn name(&mut self) -> Option<&'a OsStr> {
        let end = memchr::memchr(0, self.0)?;
        Some(OsStr::from_bytes(&self.0.split_off(..=end)?[..end]))
    }
}
