//! `/undo`, `/redo` and `/discard`.

use std::path::PathBuf;

use super::combine::Combined;
use super::error::{Error, Result};
use super::files::entry::{Change, Changes, Paths, is_folder, notable};
use super::files::folder::split;
use super::history::{Direction, StepKind};
use super::report::{Travel, Trip};
use super::{Mode, Workspace};

impl Workspace {
    /// Takes back up to `steps` steps. A merge is taken back only by itself.
    pub fn undo(&mut self, steps: usize) -> Result<Travel> {
        self.travel(Trip::Undo, |workspace, travel| {
            while travel.steps.len() < steps
                && let Some(step) = workspace.thread.history.next(Direction::Back)
            {
                let is_merge = matches!(step.kind, StepKind::Merge | StepKind::Commit);
                travel.stopped_at_merge = is_merge && steps > 1;
                if is_merge && !travel.steps.is_empty() {
                    break;
                }
                let (label, committed) = (step.label.clone(), step.kind == StepKind::Commit);
                match workspace.cross(Direction::Back) {
                    Err(Error::EditedSince(_)) if !travel.steps.is_empty() => break,
                    written => travel.paths.extend(written?),
                }
                travel.steps.push(label);
                travel.commit_stays = committed;
                if is_merge {
                    travel.trip = Trip::Unmerge;
                    break;
                }
            }
            Ok(())
        })
    }

    /// Brings back the last step that was undone, or the work that was just discarded.
    pub fn redo(&mut self) -> Result<Travel> {
        self.travel(Trip::Redo, |workspace, travel| {
            let history = &workspace.thread.history;
            if let Some(label) = history.next(Direction::Forward).map(|step| step.label.clone()) {
                travel.paths.extend(workspace.cross(Direction::Forward)?);
                travel.steps.push(label);
            } else if history.next(Direction::Back).is_some_and(|step| step.kind == StepKind::Discard) {
                workspace.cross(Direction::Back)?;
                workspace.thread.history.undone.clear();
                workspace.thread.save()?;
                travel.steps.push("the discarded work".to_owned());
            }
            Ok(())
        })
    }

    /// Drops all unmerged work, as a step.
    pub fn discard(&mut self) -> Result<Travel> {
        if self.in_place() {
            return Err(Error::InPlace);
        }
        self.travel(Trip::Discard, |workspace, travel| {
            let history = &mut workspace.thread.history;
            let paths: Vec<PathBuf> = history.work.keys().cloned().collect();

            if !paths.is_empty() {
                history.begin(StepKind::Discard, "/discard", &Changes::new());
                paths.iter().for_each(|path| history.set(path, None));
                history.unsettled.extend(paths);
                travel.steps.push("/discard".to_owned());
            }
            if history.forget_absorbed() || !travel.steps.is_empty() {
                workspace.bring_in_line(&Changes::new())?;
                workspace.thread.save()?;
            }
            workspace.follow_git(true)?;
            workspace.slot.save_record()
        })
    }

    /// Follows the user, makes the trip, and adds the files that it changed in the worktree to the report.
    fn travel(
        &mut self,
        trip: Trip,
        go: impl FnOnce(&mut Self, &mut Travel) -> Result<()>,
    ) -> Result<Travel> {
        if self.layout.mode == (Mode::InPlace { undo: false }) {
            return Err(Error::NoUndo);
        }
        self.follow()?;
        let (before, clashed) = (self.slot.copy.clone(), self.clashes());
        let mut travel = Travel {
            trip,
            steps: Vec::new(),
            paths: Paths::new(),
            lost: Paths::new(),
            commit_stays: false,
            stopped_at_merge: false,
        };
        self.news.lost.clear();
        go(self, &mut travel)?;
        travel.lost = std::mem::take(&mut self.news.lost);
        travel.paths.extend(notable(&before.changes_to(&self.slot.copy)).map(|(path, _)| path.clone()));
        if !self.in_place() && !travel.steps.is_empty() {
            // A folder that has come back needs its repository and its dependencies again.
            self.follow_the_rest()?;
            self.news.clashes.retain(|path| self.reported.contains(path) || !clashed.contains(path));
        }
        Ok(travel)
    }

    /// Crosses one step, and gives the files that this changed in the user's folder.
    pub(super) fn cross(&mut self, direction: Direction) -> Result<Vec<PathBuf>> {
        let Some(step) = self.thread.history.next(direction) else { return Ok(Vec::new()) };
        let (writes, carried) = (self.on_top_of_later_edits(&step.real)?, step.carried.clone());
        self.write_real(&writes, |history| history.cross(direction, &writes))?;
        if self.in_place() { self.slot.save_real() } else { self.bring_in_line(&Changes::new()) }?;
        self.carry(&carried, direction, &writes)?;
        Ok(notable(&writes).map(|(path, _)| path.clone()).collect())
    }

    /// What to write so that the user's folder gets `changes` and keeps the edits made since.
    fn on_top_of_later_edits(&self, changes: &Changes) -> Result<Changes> {
        let (mut writes, mut overlaps) = (Changes::new(), Vec::new());
        for (path, change) in changes {
            let now = self.slot.real.get(path);
            let folder = split(path).0;
            let folder_then =
                writes.get(folder).map_or_else(|| self.slot.real.get(folder), |it: &Change| it.after);
            match self.combine(change.before, change.after, now)? {
                Combined::Clean(merged) if merged == now => {}
                Combined::Clean(Some(merged)) if self.is_lost(path, &merged) => {
                    self.report_lost(std::slice::from_ref(path))
                }
                Combined::Clean(merged)
                    if merged.is_none() || self.is_frame(folder) || is_folder(folder_then) =>
                {
                    writes.insert(path.clone(), Change { before: now, after: merged });
                }
                _ => overlaps.push(path.clone()),
            }
        }
        if overlaps.is_empty() { Ok(writes) } else { Err(Error::EditedSince(overlaps)) }
    }
}
