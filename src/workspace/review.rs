//! The unmerged work, as a person sees it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::error::Result;
use super::files::entry::{Change, Entry, Kind, Paths, is_folder, leaf, notable};
use super::files::ignores::is_build_file;
use super::moves::{self, Moves};
use super::{Workspace, stored};
use crate::support::change::{DIFF_TIME, FileChange};
use crate::support::files::is_binary;
use crate::support::text::size;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unmerged {
    /// What MERGE would bring over. A moved file is here once, by its new name.
    #[serde(with = "stored::paths")]
    pub paths: Vec<PathBuf>,
    pub added: usize,
    pub removed: usize,
    /// Ignored or oversized files, which are merged only when named.
    #[serde(with = "stored::paths")]
    pub left_behind: Vec<PathBuf>,
}

impl Unmerged {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }
}

pub struct Review {
    pub moves: Moves,
    /// What a plain MERGE takes, both ends of each move included.
    pub taken: Paths,
    pub held: Paths,
}

/// One line of a diff's table of contents.
struct Shown<'a> {
    path: &'a PathBuf,
    from: Option<&'a PathBuf>,
    change: Change,
}

impl Workspace {
    /// Passes each file that MERGE would change to `show`, as of the last checkpoint.
    pub fn diff(&self, mut show: impl FnMut(FileChange)) -> Result<()> {
        for Shown { path, from, change } in self.shown(&self.review()) {
            let whole = change.entries().all(|entry| entry.kind != Kind::Large);
            let side = |entry: Option<Entry>| -> Result<_> {
                let entry = if change.has_leaf() { leaf(entry) } else { entry };
                let Some(entry) = entry else { return Ok(None) };
                Ok(Some(if whole { self.content(&entry)?.unwrap_or_default() } else { Vec::new() }))
            };
            let (before, after) = (side(change.before)?, side(change.after)?);
            show(FileChange {
                path: path.clone(),
                moved_from: from.cloned(),
                before,
                after,
                remark: remark(change),
            });
        }
        Ok(())
    }

    pub(super) fn review(&self) -> Review {
        let work = &self.thread.history.work;
        let moves = moves::similar(work, |entry| self.content(entry).ok().flatten());
        let ignores = self.ignores(&self.copy);
        let (mut taken, mut held) = (Paths::new(), Paths::new());
        for (path, change) in notable(work).filter(|(_, change)| change.before != change.after) {
            let is_oversized = change.before.is_none() && change.involves(Kind::Large);
            let is_held = is_oversized || ignores.is_ignored(path, !change.has_leaf());
            if is_held { &mut held } else { &mut taken }.insert(path.clone());
        }
        for (to, from) in &moves {
            let went_with_its_folder = || {
                let mut above = from.ancestors().skip(1);
                above.any(|folder| {
                    work.get(folder).is_some_and(|it| it.after.is_none()) && !ignores.is_ignored(folder, true)
                })
            };
            if taken.contains(to) || taken.contains(from) || went_with_its_folder() {
                taken.extend([to, from].into_iter().filter_map(|end| held.take(end)));
            }
        }
        Review { moves, taken, held }
    }

    pub(super) fn summarize(&mut self) -> Result<Unmerged> {
        let review = self.review();
        let mut counts = std::mem::take(&mut self.line_counts);
        let mut unmerged = Unmerged::default();
        for Shown { path, change, .. } in self.shown(&review) {
            let key = [change.before, change.after].map(|entry| leaf(entry).map(|entry| entry.id));
            let (added, removed) = match counts.get(&key) {
                Some(known) => *known,
                None => *counts.entry(key).or_insert(self.count_lines(change)?),
            };
            unmerged.added += added;
            unmerged.removed += removed;
            unmerged.paths.push(path.clone());
        }
        self.line_counts = counts;
        let is_worth_naming = |path: &PathBuf| {
            !is_build_file(path) && self.thread.history.work.get(path).is_some_and(|change| change.has_leaf())
        };
        unmerged.left_behind = review.held.into_iter().filter(is_worth_naming).collect();
        Ok(unmerged)
    }

    fn shown<'a>(&self, review: &'a Review) -> Vec<Shown<'a>> {
        let work = &self.thread.history.work;
        let is_plain = |to: &Path| work.get(to).is_some_and(|change| change.before.is_none());
        let moved = || review.moves.iter().filter(|(to, _)| is_plain(to));
        let sources: rustc_hash::FxHashSet<_> = moved().map(|(_, from)| from).collect();
        let show = |path: &'a PathBuf| {
            let from = review.moves.get(path).filter(|_| is_plain(path));
            let change =
                Change { before: work.get(from.unwrap_or(path))?.before, after: work.get(path)?.after };
            Some(Shown { path, from, change })
        };
        review.taken.iter().filter(|path| !sources.contains(path)).filter_map(show).collect()
    }

    fn count_lines(&self, change: Change) -> Result<(usize, usize)> {
        let text = |entry: Option<Entry>| {
            entry.map_or(Ok(None), |entry| self.content(&entry)).map(Option::unwrap_or_default)
        };
        let (before, after) = (text(change.before)?, text(change.after)?);
        if change.involves(Kind::Large) || is_binary(&before) || is_binary(&after) {
            return Ok((0, 0));
        }
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before[..], &after[..]);
        let edits = diff.ops().iter().filter(|edit| edit.tag() != DiffTag::Equal);
        Ok(edits.fold((0, 0), |(added, removed), edit| {
            (added + edit.new_range().len(), removed + edit.old_range().len())
        }))
    }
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
