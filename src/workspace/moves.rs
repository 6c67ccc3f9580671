//! Telling which added files are deleted ones under a new name.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::files::entry::{Changes, Entry, Kind, leaf};
use crate::support::files::is_binary;

/// Edited files are compared each with each only up to this many pairs; past it, only those of one name are.
const MAX_PAIRS: usize = 2_500;
const MAX_COMPARED_BYTES: u64 = 1 << 20;

/// Each new path, and the path that it was moved from.
pub type Moves = BTreeMap<PathBuf, PathBuf>;

type Side<'a> = Vec<(&'a Path, Entry)>;

/// Files that were moved and not changed.
pub fn exact(changes: &Changes) -> Moves {
    let (mut gone, mut arrived) = sides(changes);
    pair_exact(&mut gone, &mut arrived)
}

/// Also files that were moved and edited, if half of their lines remain.
pub fn similar(changes: &Changes, read: impl Fn(&Entry) -> Option<Vec<u8>>) -> Moves {
    let (mut gone, mut arrived) = sides(changes);
    let mut moves = pair_exact(&mut gone, &mut arrived);
    arrived.retain(|(path, _)| changes.get(*path).is_some_and(|change| change.before.is_none()));
    let by_name = gone.len() * arrived.len() > MAX_PAIRS;
    let mut groups: FxHashMap<_, (Side, Side)> = FxHashMap::default();
    for (path, entry) in gone {
        groups.entry(path.file_name().filter(|_| by_name)).or_default().0.push((path, entry));
    }
    for (path, entry) in arrived {
        groups.entry(path.file_name().filter(|_| by_name)).or_default().1.push((path, entry));
    }
    let lines = |entry: &Entry| {
        let text =
            (entry.kind == Kind::File && entry.size <= MAX_COMPARED_BYTES).then(|| read(entry)).flatten();
        text.filter(|text| !is_binary(text)).map_or_default(|text| line_hashes(&text))
    };
    for (gone, arrived) in
        groups.into_values().filter(|(gone, arrived)| (1..=MAX_PAIRS).contains(&(gone.len() * arrived.len())))
    {
        let mut gone: Vec<_> = gone.iter().map(|(path, entry)| (*path, lines(entry))).collect();
        for (to, entry) in arrived {
            let new = lines(&entry);
            let likeness = gone.iter().map(|(_, old)| percent_shared(old, &new)).enumerate();
            if let Some((best, 50..)) = likeness.max_by_key(|(_, percent)| *percent) {
                moves.insert(to.to_owned(), gone.swap_remove(best).0.to_owned());
            }
        }
    }
    moves
}

fn sides(changes: &Changes) -> (Side<'_>, Side<'_>) {
    let (mut gone, mut arrived) = (Side::new(), Side::new());
    for (path, change) in changes.iter().filter(|(_, change)| change.before != change.after) {
        match (leaf(change.before), leaf(change.after)) {
            (_, Some(new)) => arrived.push((path, new)),
            (Some(old), None) => gone.push((path, old)),
            (None, None) => {}
        }
    }
    (gone, arrived)
}

fn pair_exact<'a>(gone: &mut Side<'a>, arrived: &mut Side<'a>) -> Moves {
    // Among equal files, those that kept their name go together. Empty files have only their name to go by.
    let mut moves = pair_by(gone, arrived, |path, entry| Some((entry.id, path.file_name())));
    moves.append(&mut pair_by(gone, arrived, |_, entry| (entry.size > 0).then_some(entry.id)));
    moves
}

/// Pairs files with equal keys, and takes them off both sides.
fn pair_by<'a, K: Eq + Hash>(
    gone: &mut Side<'a>,
    arrived: &mut Side<'a>,
    key: impl Fn(&'a Path, &Entry) -> Option<K>,
) -> Moves {
    let mut waiting: FxHashMap<Option<K>, Side> = FxHashMap::default();
    for (path, entry) in gone.drain(..).rev() {
        waiting.entry(key(path, &entry)).or_default().push((path, entry));
    }
    let mut moves = Moves::new();
    arrived.retain(|(to, entry)| {
        let from = key(to, entry).and_then(|key| waiting.get_mut(&Some(key))?.pop());
        moves.extend(from.map(|(from, _)| (to.to_path_buf(), from.to_owned())));
        from.is_none()
    });
    gone.extend(waiting.into_values().flatten());
    gone.sort_by_key(|(path, _)| *path);
    moves
}

fn line_hashes(text: &[u8]) -> Vec<u64> {
    let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let mut hashes: Vec<u64> = lines.map(|line| FxBuildHasher.hash_one(line)).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

fn percent_shared(old: &[u64], new: &[u64]) -> usize {
    100 * new.iter().filter(|line| old.binary_search(line).is_ok()).count() / old.len().max(new.len()).max(1)
}
