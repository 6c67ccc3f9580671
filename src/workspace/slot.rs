//! A worktree on disk with its caches. Conversations take turns at it, which keeps builds warm.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dependencies::Copied;
use super::error::{Error, Result};
use super::files::snapshot::Snapshot;
use super::files::store::Store;
use super::git::mirror::Mirror;
use super::stored;
use crate::support::files::{At, Lock, write_private};

/// Where a slot holds its copy of the real folder `top`.
pub fn worktree_in(slot: &Path, top: &Path) -> PathBuf {
    slot.join("files").join(top.file_name().unwrap_or("root".as_ref()))
}

pub struct Slot {
    pub folder: PathBuf,
    pub record: Record,
    /// The user's folder as last followed: the version that a block's change starts from.
    pub real: Snapshot,
    /// The worktree as last seen. Only a cache.
    pub copy: Snapshot,
    /// The contents that those two name.
    pub store: Store,
    _lock: Lock,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The conversation whose work is here. With none, nothing here is anyone's work.
    pub owner: Option<String>,
    /// The owner left, and nothing here is the only copy.
    pub spare: bool,
    /// When the owner left. `None` while it is in use, and after a crash.
    pub closed: Option<i64>,
    #[serde(with = "stored::by_path")]
    pub mirrors: BTreeMap<PathBuf, Mirror>,
    #[serde(with = "stored::by_path")]
    pub dependencies: BTreeMap<PathBuf, Copied>,
}

impl Record {
    pub fn path(slot: &Path) -> PathBuf {
        slot.join("record.json")
    }

    pub fn read(slot: &Path) -> Self {
        stored::load(&Self::path(slot)).ok().flatten().unwrap_or_default()
    }

    pub fn is_free(&self) -> bool {
        self.spare || self.owner.is_none()
    }
}

impl Slot {
    pub fn load(folder: PathBuf, lock: Lock) -> Self {
        let read = |name: &str| {
            let bytes = folder.join("contents").exists().then(|| fs::read(folder.join(name)).ok()).flatten();
            bytes.and_then(|bytes| Snapshot::decode(&bytes)).unwrap_or_default()
        };
        let (real, copy) = match fs::metadata(folder.join("real")) {
            Ok(saved) if saved.len() > 100_000 => rayon::join(|| read("real"), || read("copy")),
            _ => (read("real"), read("copy")),
        };
        let mut record = Record::read(&folder);
        if real.folders.is_empty() {
            record.owner = None;
        }
        Self { record, real, copy, store: Store::new(folder.join("contents")), folder, _lock: lock }
    }

    /// Forgets everything, for a worktree that was deleted while in use.
    pub fn start_over(&mut self) -> Result<()> {
        if !self.folder.join("lock").exists() {
            self._lock = stored::try_lock(&self.folder)?.ok_or(Error::Busy)?;
        }
        (self.record, self.real, self.copy) = Default::default();
        self.store = Store::new(self.folder.join("contents"));
        self.save_record()
    }

    pub fn save_record(&self) -> Result<()> {
        stored::save(&Record::path(&self.folder), &self.record)
    }

    pub fn save_real(&mut self) -> Result<()> {
        save(&mut self.real, &self.store, &self.folder.join("real"))
    }

    pub fn save_copy(&mut self) -> Result<()> {
        save(&mut self.copy, &self.store, &self.folder.join("copy"))
    }

    /// Drops old versions once they outweigh the current ones. Both snapshots must have been saved.
    pub fn trim(&mut self) -> Result<()> {
        let entries = || self.real.entries().chain(self.copy.entries()).map(|(_, item)| item.entry);
        let stored = || entries().filter(|entry| entry.is_stored());
        if self.store.size() > stored().map(|entry| entry.size).sum::<u64>() + (64 << 20) {
            self.store.retain(stored().map(|entry| entry.id).collect())?;
        }
        Ok(())
    }
}

fn save(snapshot: &mut Snapshot, store: &Store, path: &Path) -> Result<()> {
    if snapshot.unsaved {
        store.flush()?;
        // A snapshot counts only beside a store, even an empty one.
        let contents = path.with_file_name("contents");
        File::options().append(true).create(true).open(&contents).at("create", &contents)?;
        write_private(path, &snapshot.encode())?;
        snapshot.unsaved = false;
    }
    Ok(())
}
