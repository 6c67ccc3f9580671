//! Recording what blocks have changed.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashSet;

use super::error::{Error, Result};
use super::files::entry::{Change, Changes, Paths, leaf};
use super::files::folder::{Folder, Next, walk};
use super::files::ignores::{INCLUDE, Ignores};
use super::files::scan::Scan;
use super::files::snapshot::{Seal, Snapshot};
use super::history::StepKind;
use super::{Mode, Workspace, moves};
use crate::support::root::Root;

/// How far to search build folders for a file that a block may have moved into one.
const SEARCH_LIMIT: usize = 20_000;

impl Workspace {
    /// Records the changes since the last checkpoint as one step, and gives its number. `None` if there are none.
    pub fn checkpoint(&mut self, label: &str) -> Result<Option<u64>> {
        match self.layout.mode {
            Mode::InPlace { undo: false } => Ok(None),
            Mode::InPlace { undo: true } => self.checkpoint_in_place(label),
            Mode::Worktree if !self.is_intact() => self.follow().map(|()| None),
            Mode::Worktree => self.record(Some(label), Paths::new()),
        }
    }

    /// Records changes that no checkpoint was taken of: a background job's, an editor's, or a block's before a crash.
    pub(super) fn record_strays(&mut self) -> Result<()> {
        self.record(None, Paths::new()).map(drop)
    }

    /// `pinned` names files to take in although they lie in a build folder.
    pub(super) fn record(&mut self, label: Option<&str>, pinned: Paths) -> Result<Option<u64>> {
        let old = self.scan_copy(pinned)?;
        let mut changes = self.departures();
        let moved = self.moved_out_of_sight(&changes, &old);
        if !moved.is_empty() {
            self.scan_copy(moved)?;
            changes = self.departures();
        }
        if changes.is_empty() {
            return Ok(None);
        }
        // A server's log is no step: it would stand between the user and the step that they mean to undo.
        let ignores = self.ignores(&self.copy);
        let is_noise = || changes.iter().all(|(path, change)| ignores.is_ignored(path, !change.has_leaf()));
        let label = label.or_else(|| (!is_noise()).then_some("changes made between steps"));
        // What a change of ignore rules merely brought to light is work, but not this step's.
        let (uncovered, made): (Changes, Changes) = changes.into_iter().partition(|(path, change)| {
            change.before.is_none()
                && path
                    .ancestors()
                    .any(|above| old.seal(above).is_some() && self.slot.copy.lists_all_of(above))
        });
        let mut step = None;
        for (changes, label) in [(uncovered, None), (made, label)] {
            if let Some(label) = label.filter(|_| !changes.is_empty()) {
                changes
                    .values()
                    .flat_map(|change| change.entries())
                    .try_for_each(|entry| self.keep(&entry))?;
                let moves = moves::similar(&changes, |entry| self.content(entry).ok().flatten());
                let new = self.thread.history.begin(StepKind::Block, label, &Changes::new());
                (new.moved_to, new.moved_from) = moves.into_iter().unzip();
                step = Some(new.id);
            }
            for (path, change) in changes {
                self.drop_absorbed_unless_in(&path, change.after)?;
                let before = self.thread.history.work.get(&path).map_or(change.before, |work| work.before);
                self.set_work(&path, Change { before, after: change.after })?;
            }
        }
        self.save_work()?;
        self.thread.trim()?;
        Ok(step)
    }

    fn checkpoint_in_place(&mut self, label: &str) -> Result<Option<u64>> {
        let since = self.looked;
        let mut changes = self.scan_real()?;
        // Undo may delete only what the step made, not what it moved in from a build folder or stopped ignoring.
        let moves = moves::similar(&changes, |entry| self.content(entry).ok().flatten());
        changes.retain(|path, change| {
            change.before.is_some()
                || moves.contains_key(path)
                || !existed_before(&self.real.top.join(path), since)
        });
        if changes.is_empty() {
            return Ok(None);
        }
        changes.values().flat_map(|change| change.entries()).try_for_each(|entry| self.keep(&entry))?;
        let step = self.thread.history.begin(StepKind::Block, label, &changes).id;
        self.thread.save()?;
        self.slot.save_real()?;
        self.thread.trim()?;
        Ok(Some(step))
    }

    /// Sets the work at `path`. It is dropped if both sides have come to agree.
    pub(super) fn set_work(&mut self, path: &Path, change: Change) -> Result<()> {
        change.entries().try_for_each(|entry| self.keep(&entry))?;
        let is_nothing = change.before == change.after && change.before == self.slot.real.get(path);
        self.thread.history.set(path, (!is_nothing).then_some(change));
        Ok(())
    }

    pub(super) fn save_work(&mut self) -> Result<()> {
        self.thread.save_work(&Ignores::new(&self.copy, &self.real.top, &self.roots))
    }

    /// Where the worktree is not as wanted: `before` is what was wanted, `after` what is there.
    pub(super) fn differences(&self) -> Changes {
        let mut changes = self.slot.real.changes_to(&self.slot.copy);
        for (path, work) in &self.thread.history.work {
            match self.slot.copy.get(path) {
                found if found == work.after => changes.remove(path),
                found => changes.insert(path.clone(), Change { before: work.after, after: found }),
            };
        }
        changes
    }

    fn departures(&self) -> Changes {
        let mut changes = self.differences();
        changes.retain(|path, _| !self.thread.history.unsettled.contains(path));
        changes
    }

    /// Files in build folders with the size and time of one that has vanished.
    fn moved_out_of_sight(&self, changes: &Changes, old: &Snapshot) -> Paths {
        let gone = changes.iter().filter(|(_, change)| change.after.is_none());
        let gone = gone.filter_map(|(path, change)| leaf(old.get(path).or(change.before)));
        let mut gone: FxHashSet<_> = gone.map(|entry| (entry.size, entry.modified)).collect();
        for arrived in changes.values().filter_map(|change| change.after) {
            gone.remove(&(arrived.size, arrived.modified));
        }
        let (mut found, mut seen) = (Paths::new(), 0);
        for sealed in self.slot.copy.sealed(Seal::Cache).take_while(|_| !gone.is_empty()) {
            walk(&self.copy.top.join(sealed), |path, meta| {
                if !meta.kind.is_dir() && gone.contains(&(meta.size, meta.modified)) {
                    found.extend(path.strip_prefix(&self.copy.top).map(PathBuf::from));
                }
                seen += 1;
                if seen > SEARCH_LIMIT { Next::Stop } else { Next::Enter }
            });
        }
        found
    }

    pub(super) fn ignores<'a>(&'a self, side: &'a Folder) -> Ignores<'a> {
        Ignores::new(side, &self.real.top, &self.roots)
    }

    /// Looks at the worktree again, and gives back the snapshot that this replaces.
    pub(super) fn scan_copy(&mut self, pinned: Paths) -> Result<Snapshot> {
        let new = self.scan(&self.copy, &self.slot.copy, Some(&self.slot.real), pinned)?;
        Ok(std::mem::replace(&mut self.slot.copy, new))
    }

    /// Looks at the user's folder again, and says what has changed there.
    pub(super) fn scan_real(&mut self) -> Result<Changes> {
        if let Some(gone) = self.layout.roots.iter().find(|root| !root.real.is_dir()) {
            return Err(Error::NotAFolder(gone.real.clone()));
        }
        self.looked = SystemTime::now();
        let new = self.scan(&self.real, &self.slot.real, None, Paths::new())?;
        let old = std::mem::replace(&mut self.slot.real, new);
        if self.slot.record.owner.is_none() && self.thread.history.work.is_empty() {
            return Ok(Changes::new());
        }
        let changes = old.changes_to(&self.slot.real);
        if !self.in_place() {
            self.thread.history.unsettled.extend(changes.keys().cloned());
        }
        Ok(changes)
    }

    fn scan(
        &self,
        folder: &Folder,
        old: &Snapshot,
        real: Option<&Snapshot>,
        mut pinned: Paths,
    ) -> Result<Snapshot> {
        pinned.extend(self.thread.history.work.keys().cloned());
        let Self { roots, hidden, slot, .. } = self;
        let job = self.watcher.start("Reading the project", None);
        let ignores = self.ignores(folder);
        let chooses = |root: &Root| root.real.join(INCLUDE).exists();
        let is_unused = slot.record.owner.is_none() && self.thread.history.last_step == 0;
        let afresh = is_unused && self.layout.roots.iter().any(chooses);
        Scan {
            folder,
            roots,
            old,
            real,
            pinned: &pinned,
            afresh,
            hidden,
            ignores,
            store: &slot.store,
            job: &job,
        }
        .run()
    }
}

fn existed_before(path: &Path, moment: SystemTime) -> bool {
    // The clock that dates files runs up to a tick behind.
    let made = path.symlink_metadata().and_then(|meta| meta.created().or_else(|_| meta.modified()));
    made.is_ok_and(|made| made + Duration::from_millis(20) < moment)
}
