//! Brings a snapshot up to date, in parallel, reading only the files whose `lstat` has changed.
//!
//! Ignore rules decide only which *new* things are noticed. A file that is known stays known until it is
//! really gone, so a change of rules, or a file that cannot be read, never looks like a deletion.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustix::fs::FileType;

use super::entry::{Entry, Id, Kind, LARGE_BYTES, Paths, below};
use super::folder::{Folder, Meta, Next, is_missing, names_in, now, open_folder, walk};
use super::ignores::{Ignores, seal_for};
use super::snapshot::{Item, Listing, Seal, Snapshot};
use super::store::Store;
use crate::support::files::At;
use crate::workspace::error::Result;
use crate::workspace::job::Job;

/// How the folders in which a MERGE stages its files are named.
pub const STAGING: &str = ".aish-merge-";

/// An ignored folder with more than this is left out of the worktree.
const BULK_FILES: usize = 10_000;
const BULK_BYTES: u64 = 256 << 20;

/// Folders nested deeper than this are not looked into.
const MAX_DEPTH: usize = 128;

pub struct Scan<'a> {
    pub folder: &'a Folder,
    pub roots: &'a [PathBuf],
    pub old: &'a Snapshot,
    /// When the worktree is scanned, the user's folder: what is listed there is listed here.
    pub real: Option<&'a Snapshot>,
    /// Paths to look at whatever the rules say.
    pub pinned: &'a Paths,
    /// Whether known files are judged by the rules as new ones are. Only for a worktree that holds nobody's work.
    pub afresh: bool,
    /// aish's own folders, should they lie inside a project.
    pub hidden: &'a [PathBuf],
    pub ignores: Ignores<'a>,
    pub store: &'a Store,
    pub job: &'a Job,
}

type Listings = Vec<(PathBuf, Arc<Listing>)>;

/// What a folder inherits from those above it.
#[derive(Clone, Copy)]
struct Above {
    started: i64,
    depth: usize,
    ignored: bool,
    sealed: bool,
}

/// What came of looking at a subfolder.
#[derive(Default)]
struct Visit {
    seal: Option<Seal>,
    /// Empty when the folder is not listed.
    listings: Listings,
}

impl Scan<'_> {
    pub fn run(&self) -> Result<Snapshot> {
        let above = Above { started: now(), depth: 0, ignored: false, sealed: false };
        let mut listings = Listings::new();
        for root in self.roots {
            let path = self.folder.top.join(root);
            let handle = self.folder.open(root).at("read", &path)?;
            listings.extend(self.list(&handle, root, names_in(&handle).at("read", &path)?, above)?);
        }
        let is_old = |(path, listing): &(PathBuf, Arc<Listing>)| {
            self.old.folders.get(path).is_some_and(|old| Arc::ptr_eq(old, listing))
        };
        let unchanged = listings.len() == self.old.folders.len() && listings.iter().all(is_old);
        Ok(Snapshot { folders: listings.into_iter().collect(), unsaved: self.old.unsaved || !unchanged })
    }

    fn list(
        &self,
        handle: &OwnedFd,
        path: &Path,
        mut names: Vec<OsString>,
        above: Above,
    ) -> Result<Listings> {
        self.job.advance(names.len())?;
        names.sort_unstable();
        names.dedup();
        let old = self.old.folders.get(path);
        let mut listing =
            Listing { partial: above.sealed, items: Vec::with_capacity(names.len()), ..Listing::default() };
        let mut subfolders = Vec::new();
        for name in names.into_iter().filter(|name| !name.as_bytes().starts_with(STAGING.as_bytes())) {
            let known = old.and_then(|old| old.get(&name));
            let meta = match Meta::at(handle, &name) {
                Ok(meta) => meta,
                Err(error) => {
                    listing.items.extend(
                        known
                            .filter(|known| known.entry.kind != Kind::Folder && !is_missing(&error))
                            .cloned(),
                    );
                    continue;
                }
            };
            if name.eq_ignore_ascii_case(".git") {
                listing.repository = true;
                // aish gives the worktree a `.git` file, so a `.git` folder there is a block's doing.
                if self.real.is_some() && meta.kind == FileType::Directory && name == ".git" {
                    let id = Id::of(&meta.inode.to_le_bytes());
                    let entry = Entry { kind: Kind::Repository, mode: 0o755, id, size: 0, modified: 0 };
                    listing.items.push(Item { name: name.into(), entry, stamp: 0 });
                }
            } else if meta.kind == FileType::Directory {
                subfolders.push((name, meta));
            } else if (known.is_none() || self.afresh) && self.leaves_out(&path.join(&name), &meta, above) {
                continue;
            } else if let Some(known) = known.filter(|known| known.stamp == meta.stamp()) {
                listing.items.push(Item { name: name.into(), ..*known });
            } else {
                listing.items.extend(self.read(handle, name, &meta, known, above)?);
            }
        }

        let visit = |(name, _): &(OsString, Meta)| self.visit(handle, name, path.join(name), above);
        let visits: Vec<Visit> = match subfolders.len() {
            0 | 1 => subfolders.iter().map(visit).collect::<Result<_>>()?,
            _ => subfolders.par_iter().map(visit).collect::<Result<_>>()?,
        };
        let mut listings = Listings::new();
        for ((name, meta), visit) in subfolders.into_iter().zip(visits) {
            listing.sealed.extend(visit.seal.map(|seal| (name.as_os_str().into(), seal)));
            if !visit.listings.is_empty() {
                listing.items.push(Item {
                    name: name.into(),
                    entry: Entry::folder(meta.mode, meta.modified),
                    stamp: 0,
                });
                listings.extend(visit.listings);
            }
        }
        listing.items.sort_by(|a, b| a.name.cmp(&b.name));
        let listing =
            old.filter(|old| old.is_identical(&listing)).cloned().unwrap_or_else(|| Arc::new(listing));
        listings.push((path.to_owned(), listing));
        Ok(listings)
    }

    fn read(
        &self,
        parent: &OwnedFd,
        name: OsString,
        meta: &Meta,
        known: Option<&Item>,
        above: Above,
    ) -> Result<Option<Item>> {
        match self.folder.read(parent, &name, meta) {
            Ok(Some((entry, bytes))) => {
                if entry.is_stored() && known.is_none_or(|known| !known.entry.same_content(&entry)) {
                    self.store.put(entry.id, &bytes)?;
                }
                Ok(Some(Item { name: name.into(), entry, stamp: meta.settled_stamp(above.started) }))
            }
            Err(error) if !is_missing(&error) => {
                Ok(known.filter(|known| known.entry.kind != Kind::Folder).cloned())
            }
            _ => Ok(None),
        }
    }

    /// Whether a file of the user's stays out of the worktree.
    fn leaves_out(&self, path: &Path, meta: &Meta, above: Above) -> bool {
        self.real.is_none()
            && !self.ignores.is_included(path, false).unwrap_or(meta.size <= LARGE_BYTES)
            && (above.ignored || self.ignores.matches(path, false))
            && !self.pinned.contains(path)
            && !self.ignores.is_tracked(path)
    }

    fn visit(&self, parent: &OwnedFd, name: &OsStr, path: PathBuf, above: Above) -> Result<Visit> {
        if self.hidden.contains(&path) || above.depth == MAX_DEPTH {
            return Ok(Visit::default());
        }
        let (names, handle) = match open_folder(parent, name)
            .and_then(|handle| Ok((names_in(&handle)?, handle)))
        {
            Ok(opened) => opened,
            Err(error) if is_missing(&error) => return Ok(Visit::default()),
            Err(_) => {
                let known =
                    self.old.folders.get_key_value(&path).into_iter().chain(below(&self.old.folders, &path));
                let listings = known.map(|(path, listing)| (path.clone(), listing.clone())).collect();
                return Ok(Visit { seal: None, listings });
            }
        };
        let ignored = above.ignored || self.real.is_none() && self.ignores.matches(&path, true);
        let seal =
            if above.sealed { None } else { self.seal(&path, &names, ignored && !above.ignored, ignored) };
        let inside =
            Above { depth: above.depth + 1, ignored, sealed: above.sealed || seal.is_some(), ..above };
        let names = if inside.sealed { self.names_to_keep(&path) } else { Some(names) };
        let listings = names.map(|names| self.list(&handle, &path, names, inside)).transpose()?;
        Ok(Visit { seal, listings: listings.unwrap_or_default() })
    }

    fn seal(&self, path: &Path, names: &[OsString], first_ignored: bool, ignored: bool) -> Option<Seal> {
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        if let Some(real) = self.real {
            return match real.seal(path) {
                _ if real.lists_all_of(path) => None,
                Some(Seal::Dependencies) => Some(Seal::Dependencies),
                _ => seal_for(path, has, || self.ignores.is_ignored(path, true)),
            };
        }
        let was = self.old.seal(path);
        let seal = match (seal_for(path, has, || ignored), self.ignores.is_included(path, true)) {
            (Some(Seal::Dependencies), Some(false)) => Seal::Cache,
            (Some(Seal::Cache) | None, Some(true)) => return None,
            (Some(seal), _) => seal,
            (None, _) if first_ignored && (was == Some(Seal::Bulk) || self.is_bulky(path)) => Seal::Bulk,
            (None, _) => return None,
        };
        (was.is_some() || !self.ignores.is_tracked(path)).then_some(seal)
    }

    fn is_bulky(&self, path: &Path) -> bool {
        let (mut files, mut bytes) = (0, 0);
        !walk(&self.folder.top.join(path), |found, meta| {
            files += 1;
            bytes += if meta.size > LARGE_BYTES { 0 } else { meta.size };
            match seal_for(found, |_| false, || true) {
                _ if files > BULK_FILES || bytes > BULK_BYTES => Next::Stop,
                Some(_) => Next::Skip,
                None => Next::Enter,
            }
        })
    }

    /// The names to look at in a sealed folder. `None` if the folder itself is of no interest.
    fn names_to_keep(&self, path: &Path) -> Option<Vec<OsString>> {
        let known: Vec<_> =
            [Some(self.old), self.real].into_iter().filter_map(|side| side?.folders.get(path)).collect();
        let pinned: Vec<_> =
            self.pinned.range(path.to_owned()..).map_while(|pin| pin.strip_prefix(path).ok()).collect();
        let listed = known.iter().flat_map(|listing| &listing.items).map(|item| &*item.name);
        let names = listed.chain(pinned.iter().filter_map(|rest| rest.iter().next())).map(OsStr::to_owned);
        (!known.is_empty() || !pinned.is_empty()).then(|| names.collect())
    }
}
