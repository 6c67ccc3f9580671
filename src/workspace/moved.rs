//! Recognising a project that has been moved or renamed, so that its conversations and their work follow it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::error::Result;
use super::files::folder::remove_all;
use super::slot::{Record, worktree_in};
use super::{Data, Projects, stored};
use crate::support::files::{At, private_dir};
use crate::support::home::Home;

/// The paths that one folder has been opened at, the latest last.
#[derive(Default, Serialize, Deserialize)]
struct Places(#[serde(with = "stored::paths")] Vec<PathBuf>);

/// A folder keeps its inode and its birth time when it is renamed.
fn places_of(data: &Data, root: &Path) -> Option<(PathBuf, Places)> {
    let meta = fs::metadata(root).ok()?;
    let born = meta.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let file = data.places().join(format!("{}-{}", meta.ino(), born.as_nanos()));
    let places = stored::load(&file).ok().flatten().unwrap_or_default();
    Some((file, places))
}

pub fn remember(data: &Data, root: &Path) -> Result<()> {
    match places_of(data, root) {
        Some((file, Places(mut places))) if places.last().is_none_or(|last| last != root) => {
            places.retain(|place| place != root);
            places.push(root.to_owned());
            private_dir(&data.places())?;
            stored::save(&file, &Places(places))
        }
        _ => Ok(()),
    }
}

/// Where the project at `root` used to be, the latest first.
pub fn former_roots(home: &Home, root: &Path) -> Vec<PathBuf> {
    let Places(places) = places_of(&Data::of(home), root).map_or_default(|(_, places)| places);
    places.into_iter().rev().filter(|place| !place.exists()).collect()
}

/// Whether the projects that were at `old` are now at `new`. One that went to another disk is known by its name.
pub fn were_moved(home: &Home, old: &[PathBuf], new: &[PathBuf]) -> bool {
    let is_same = |(old, new): (&PathBuf, &PathBuf)| {
        !old.exists() && (old.file_name() == new.file_name() || former_roots(home, new).contains(old))
    };
    old.len() == new.len() && old.iter().zip(new).all(is_same)
}

/// Takes a conversation's worktree along, since it may hold the only copy of a large file.
pub fn move_worktree(data: &Data, id: &str, old_top: &Path, projects: &Projects) -> Result<()> {
    let slots = data.slots(projects);
    for slot in data.all_slots() {
        let mut record = Record::read(&slot);
        if record.owner.as_deref() != Some(id) || slot.starts_with(&slots) {
            continue;
        }
        let Some(_lock) = stored::try_lock(&slot)? else { continue };
        // These name the old paths, and are made again.
        let (old, new) = (worktree_in(&slot, old_top), worktree_in(&slot, &projects.top()));
        for copied in std::mem::take(&mut record.dependencies).into_keys().map(|path| old.join(path)) {
            if copied.canonicalize().is_ok_and(|real| real == copied) {
                remove_all(&copied).at("remove", &copied)?;
            }
        }
        record.mirrors.clear();
        stored::save(&Record::path(&slot), &record)?;
        if old != new && old.exists() {
            remove_all(&new).and_then(|()| fs::rename(&old, &new)).at("move", &old)?;
        }
        private_dir(&slots)?;
        Data::unused_slots(&slots)
            .next()
            .map_or(Ok(()), |place| fs::rename(&slot, place))
            .at("move", &slot)?;
    }
    Ok(())
}
