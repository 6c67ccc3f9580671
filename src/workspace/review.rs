//! The unmerged work, as a person sees it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::error::Result;
use super::files::entry::{Change, Changes, Entry, Id, Kind, Paths, is_folder, leaf, notable};
use super::files::ignores::{Ignores, is_build_file};
use super::files::store::Store;
use super::history::History;
use super::moves::{self, Moves};
use super::stored;
use crate::support::change::{DIFF_TIME, FileChange};
use crate::support::files::is_binary;
use crate::support::text::size;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unmerged {
    /// What MERGE would bring over. A moved file is here once, by its new name.
    #[serde(with = "stored::paths")]
    pub paths: Vec<PathBuf>,
    pub added: usize,
    pub removed: usize,
    /// Ignored or oversized files, which are merged only when named.
    #[serde(with = "stored::paths")]
    pub left_behind: Vec<PathBuf>,
    /// One for each of `paths`.
    details: Vec<Detail>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Detail {
    /// The path that it had before, which differs if it was moved.
    #[serde(with = "stored::path")]
    from: PathBuf,
    change: Change,
    /// Lines added and removed.
    lines: (usize, usize),
}

impl Unmerged {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// How many files, with those that are left behind.
    pub fn files(&self) -> usize {
        self.paths.len() + self.left_behind.len()
    }

    /// Whether `name` could be what a person types for one of the files, or for a folder of them.
    pub fn mentions(&self, name: &str) -> bool {
        let name = name.trim_start_matches("./");
        let mut paths = self.paths.iter().chain(&self.left_behind).flat_map(|path| path.ancestors());
        paths.any(|path| path.ends_with(name))
    }

    pub(super) fn diff(&self, store: &Store, mut show: impl FnMut(FileChange)) -> Result<()> {
        for (path, Detail { from, change, .. }) in self.paths.iter().zip(&self.details) {
            let (before, after) = sides(*change, store)?;
            let moved_from = (from != path).then(|| from.clone());
            show(FileChange { path: path.clone(), moved_from, before, after, remark: remark(*change) });
        }
        Ok(())
    }
}

/// The work, sorted into what a plain MERGE takes and what it leaves.
pub struct Review {
    pub moves: Moves,
    /// For each end of a move, the other ends. One is never merged without them.
    pub partners: BTreeMap<PathBuf, Vec<PathBuf>>,
    pub taken: Paths,
    pub held: Paths,
}

impl Review {
    pub fn new(history: &History, store: &Store, ignores: &Ignores) -> Self {
        let work = &history.work;
        let (mut taken, mut held, mut oversized) = (Paths::new(), Paths::new(), Vec::new());
        for (path, change) in notable(work).filter(|(_, change)| change.before != change.after) {
            let is_oversized = change.before.is_none() && change.involves(Kind::Large);
            let is_ignored = ignores.is_ignored(path, !change.has_leaf());
            if is_oversized || is_ignored { &mut held } else { &mut taken }.insert(path.clone());
            oversized.extend((is_oversized && !is_ignored).then_some(path));
        }
        let was_moved = |folder: &Path| {
            work.get(folder).is_some_and(|change| change.after.is_none()) && !ignores.is_ignored(folder, true)
        };
        let moves = moves::similar(work, |entry| store.get(entry.id).ok().flatten());
        // A folder that has been moved stays if the user has put more in it. Its other files tell where it went.
        let routes: FxHashSet<_> =
            moves.iter().filter(|(to, _)| taken.contains(*to)).map(|(to, from)| route(from, to)).collect();
        let (mut partners, mut pending) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (to, from) in moves.iter().chain(&history.origins()) {
            partners.entry(to.clone()).or_default().push(from.clone());
            partners.entry(from.clone()).or_default().push(to.clone());
            let went_along = from.ancestors().skip(1).any(was_moved) || routes.contains(&route(from, to));
            if taken.contains(to) || taken.contains(from) || went_along {
                pending.extend([to.clone(), from.clone()]);
            }
        }
        // A new large file may be all that is left of what the work deletes, as after `tar` and `rm`.
        let is_deleted = |path: &PathBuf| leaf(work[path].before).is_some() && work[path].after.is_none();
        if taken.iter().any(|path| is_deleted(path) && !partners.contains_key(path)) {
            pending.extend(oversized.into_iter().cloned());
        }
        while let Some(path) = pending.pop() {
            if held.remove(&path) {
                pending.extend(partners.get(&path).into_iter().flatten().cloned());
                taken.insert(path);
            }
        }
        Self { moves, partners, taken, held }
    }

    /// `earlier` spares counting the lines of files that have not changed since.
    pub fn summarize(self, work: &Changes, store: &Store, earlier: &Unmerged) -> Result<Unmerged> {
        let key =
            |change: &Change| [change.before, change.after].map(|entry| leaf(entry).map(|entry| entry.id));
        let counted: FxHashMap<[Option<Id>; 2], _> =
            earlier.details.iter().map(|detail| (key(&detail.change), detail.lines)).collect();
        let mut moves = self.moves;
        moves.retain(|to, _| work[to].before.is_none());
        let sources: FxHashSet<&PathBuf> = moves.values().collect();
        let mut unmerged = Unmerged::default();
        for path in self.taken.iter().filter(|path| !sources.contains(path)) {
            let from = moves.get(path).unwrap_or(path);
            let change = Change { before: work[from].before, after: work[path].after };
            let lines =
                counted.get(&key(&change)).map_or_else(|| count_lines(change, store), |lines| Ok(*lines))?;
            unmerged.added += lines.0;
            unmerged.removed += lines.1;
            unmerged.paths.push(path.clone());
            unmerged.details.push(Detail { from: from.clone(), change, lines });
        }
        unmerged.left_behind =
            self.held.into_iter().filter(|path| !is_build_file(path) && work[path].has_leaf()).collect();
        Ok(unmerged)
    }
}

/// The two ends of a move, without the names that they share: `src/a/x` to `lib/a/x` gives `src` and `lib`.
fn route<'a>(from: &'a Path, to: &'a Path) -> (&'a Path, &'a Path) {
    let mut ends = from.ancestors().zip(to.ancestors());
    ends.find(|(from, to)| from.file_name() != to.file_name()).unwrap_or((from, to))
}

type Side = Option<Vec<u8>>;

/// The bytes before and after. What has none to show, such as a large file, is empty.
fn sides(change: Change, store: &Store) -> Result<(Side, Side)> {
    let side = |entry: Option<Entry>| -> Result<Side> {
        Ok(match if change.has_leaf() { leaf(entry) } else { entry } {
            Some(entry) if entry.is_stored() && !change.involves(Kind::Large) => {
                Some(store.get(entry.id)?.unwrap_or_default())
            }
            entry => entry.map(|_| Vec::new()),
        })
    };
    Ok((side(change.before)?, side(change.after)?))
}

fn count_lines(change: Change, store: &Store) -> Result<(usize, usize)> {
    let (before, after) = sides(change, store)?;
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    if is_binary(&before) || is_binary(&after) {
        return Ok((0, 0));
    }
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before[..], &after[..]);
    let edits = diff.ops().iter().filter(|edit| edit.tag() != DiffTag::Equal);
    Ok(edits.fold((0, 0), |(added, removed), edit| {
        (added + edit.new_range().len(), removed + edit.old_range().len())
    }))
}

/// What the bytes of a change do not show.
fn remark(change: Change) -> Option<String> {
    let latest = change.after.or(change.before)?;
    let old_mode = change.before.filter(|before| before.kind == latest.kind).map(|before| before.mode);
    Some(match (latest.kind, old_mode) {
        (Kind::Repository, _) => "a new git repository".to_owned(),
        (Kind::Link, _) => "a symbolic link".to_owned(),
        (_, Some(old)) if (old ^ latest.mode) & 0o100 != 0 => {
            if latest.mode & 0o100 == 0 { "no longer executable" } else { "now executable" }.to_owned()
        }
        (_, Some(old)) if old != latest.mode => format!("mode {old:o} is now {:o}", latest.mode),
        (Kind::Folder, _) if change.has_leaf() => "now a folder".to_owned(),
        (Kind::Folder, _) => "an empty folder".to_owned(),
        _ if change.involves(Kind::Large) => format!("{}, too large to show", size(latest.size)),
        _ if is_folder(change.before) => "was a folder".to_owned(),
        (_, None) if change.before.is_none() && latest.mode & 0o100 != 0 => "executable".to_owned(),
        _ => return None,
    })
}
