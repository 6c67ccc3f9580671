//! A conversation's unmerged work, and the steps that led to it.
//!
//! The worktree is always the user's folder plus `work`. Each change in `work` keeps the user's version that
//! it started from, so undo only has to put old changes back: following the user then carries their later
//! edits over. That is why undo cannot take back what the user wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::carry::Carried;
use super::files::entry::{Change, Changes, Entry, Paths};
use super::moves::Moves;
use super::stored;

/// Older steps than this many can no longer be undone.
const MAX_STEPS: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// The real folder that the paths below are relative to, and the projects in it.
    #[serde(with = "stored::path")]
    pub top: PathBuf,
    #[serde(with = "stored::paths")]
    pub roots: Vec<PathBuf>,
    pub in_place: bool,
    /// `before` is the user's version, `after` the worktree's.
    #[serde(with = "stored::by_path")]
    pub work: Changes,
    /// Parts of the work that the user's folder has too, for now.
    #[serde(default, with = "stored::by_path")]
    pub absorbed: Changes,
    /// Stands for the branches and stashes that the user was last seen with.
    #[serde(default)]
    pub stand: String,
    /// Paths that aish has yet to write in the worktree. What is there is no block's doing.
    #[serde(with = "stored::paths")]
    pub unsettled: Paths,
    pub done: Vec<Step>,
    pub undone: Vec<Step>,
    pub last_step: u64,
    /// The last write to the user's folder that was seen through. Saving this number commits that write.
    pub last_write: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Block,
    Discard,
    Merge,
    Commit,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub id: u64,
    pub kind: StepKind,
    pub label: String,
    /// What `work` holds on the other side of this step, wherever it differs.
    #[serde(with = "stored::by_path")]
    pub other_side: BTreeMap<PathBuf, Option<Change>>,
    /// The same for `absorbed`.
    #[serde(default, with = "stored::by_path")]
    absorbed: BTreeMap<PathBuf, Option<Change>>,
    /// What to do to the user's folder to get to the other side.
    #[serde(with = "stored::by_path")]
    pub real: Changes,
    /// The files that it moved: each one's new path, and at the same index its old one.
    #[serde(with = "stored::paths")]
    pub moved_to: Vec<PathBuf>,
    #[serde(with = "stored::paths")]
    pub moved_from: Vec<PathBuf>,
    /// What a merge took along with the user's folders, though checkpoints do not hold it.
    #[serde(default)]
    pub carried: Vec<Carried>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

impl History {
    /// Starts a step. `written` is what it did to the user's folder.
    pub fn begin(&mut self, kind: StepKind, label: &str, written: &Changes) -> &mut Step {
        self.last_step += 1;
        self.undone.clear();
        self.done.drain(..(self.done.len() + 1).saturating_sub(MAX_STEPS));
        self.done.push_mut(Step {
            id: self.last_step,
            kind,
            label: label.to_owned(),
            other_side: BTreeMap::new(),
            absorbed: BTreeMap::new(),
            real: reversed(written),
            moved_to: Vec::new(),
            moved_from: Vec::new(),
            carried: Vec::new(),
        })
    }

    /// Where each file of the user's that steps have moved came from, however much it has been edited since.
    pub fn origins(&self) -> Moves {
        let mut origins = Moves::new();
        for step in &self.done {
            match step.kind {
                StepKind::Discard => origins.clear(),
                _ => step.real.keys().for_each(|merged| drop(origins.remove(merged))),
            }
            let earlier: Vec<_> = step
                .moved_from
                .iter()
                .map(|from| origins.remove(from).unwrap_or_else(|| from.clone()))
                .collect();
            origins.extend(step.moved_to.iter().cloned().zip(earlier));
        }
        origins.retain(|to, from| {
            self.work.contains_key(to) && self.work.get(from).is_some_and(|change| change.before.is_some())
        });
        origins
    }

    /// For each file that merges have written: the last version, and those that it replaced, the oldest first.
    /// An edit of the user's between two merges starts the list again.
    pub fn merged(&self) -> BTreeMap<&Path, (Option<Entry>, Vec<Option<Entry>>)> {
        let mut merged = BTreeMap::<&Path, (_, Vec<_>)>::new();
        for (path, back) in self.done.iter().flat_map(|step| &step.real).filter(|(_, back)| back.has_leaf()) {
            let (last, replaced) = merged.entry(path).or_default();
            if std::mem::replace(last, back.before) != back.after {
                replaced.clear();
            }
            replaced.push(back.after);
        }
        merged
    }

    /// Changes `work` in a way that the steps on either side can take back.
    pub fn set(&mut self, path: &Path, change: Option<Change>) {
        let old = put(&mut self.work, path, change);
        for step in self.done.last_mut().into_iter().chain(self.undone.last_mut()) {
            step.other_side.entry(path.to_owned()).or_insert(old);
        }
    }

    /// The same for `absorbed`.
    pub fn set_absorbed(&mut self, path: &Path, part: Option<Change>) {
        let old = put(&mut self.absorbed, path, part);
        for step in self.done.last_mut().into_iter().chain(self.undone.last_mut()) {
            step.absorbed.entry(path.to_owned()).or_insert(old);
        }
    }

    /// Says whether there was any.
    pub fn forget_absorbed(&mut self) -> bool {
        let paths: Vec<PathBuf> = self.absorbed.keys().cloned().collect();
        paths.iter().for_each(|path| self.set_absorbed(path, None));
        !paths.is_empty()
    }

    pub fn next(&self, direction: Direction) -> Option<&Step> {
        match direction {
            Direction::Back => self.done.last(),
            Direction::Forward => self.undone.last(),
        }
    }

    /// Crosses one step. `written` is what was done to the user's folder for it.
    pub fn cross(&mut self, direction: Direction, written: &Changes) {
        let (from, to) = match direction {
            Direction::Back => (&mut self.done, &mut self.undone),
            Direction::Forward => (&mut self.undone, &mut self.done),
        };
        let Some(mut step) = from.pop() else { return };
        for (path, change) in &mut step.other_side {
            *change = put(&mut self.work, path, *change);

            self.unsettled.insert(path.clone());
        }
        for (path, part) in &mut step.absorbed {
            *part = put(&mut self.absorbed, path, *part);
        }
        step.real = reversed(written);
        to.push(step);
    }

    /// The last step that is in effect, or 0.
    pub fn position(&self) -> u64 {
        self.done.last().map_or(0, |step| step.id)
    }

    /// Every version that undo, redo or MERGE may need.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let steps = self.done.iter().chain(&self.undone);
        let in_steps = steps.flat_map(|step| {
            step.other_side.values().chain(step.absorbed.values()).flatten().chain(step.real.values())
        });
        self.work.values().chain(self.absorbed.values()).chain(in_steps).flat_map(|change| change.entries())
    }
}

fn reversed(changes: &Changes) -> Changes {
    changes
        .iter()
        .map(|(path, change)| (path.clone(), Change { before: change.after, after: change.before }))
        .collect()
}

fn put(work: &mut Changes, path: &Path, change: Option<Change>) -> Option<Change> {
    match change {
        Some(change) => work.insert(path.to_owned(), change),
        None => work.remove(path),
    }
}
