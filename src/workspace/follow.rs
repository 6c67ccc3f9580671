//! Following the user: carrying the conversation's work over onto their newer files.

use std::path::{Path, PathBuf};

use super::combine::Combined;
use super::error::Result;
use super::files::entry::{Change, Changes, Entry, Kind, Paths, is_folder, leaf, notable};
use super::files::snapshot::Seal;
use super::moves::{self, Moves};
use super::report::names;
use super::{Mode, Workspace};
use crate::support::user::Level;

impl Workspace {
    /// Brings the user's edits, commits and dependencies into the worktree; see [`Self::take_news`].
    ///
    /// In place, call this before each block too, so that the user's edits do not count as the block's.
    pub fn follow(&mut self) -> Result<()> {
        if self.slot.record.owner.is_some() && !self.in_place() && !self.is_intact() {
            self.slot.start_over()?;
            self.watcher
                .user
                .notice(Level::Warning, "The worktree was deleted; making it again from the checkpoints.");
        }
        if self.slot.record.owner.is_none() {
            self.take_stock()?;
            return self.claim();
        }
        if !self.in_place() {
            self.record_strays()?;
        }
        self.follow_user()
    }

    /// The worktree must just have been scanned.
    pub(super) fn follow_user(&mut self) -> Result<()> {
        if self.layout.mode == (Mode::InPlace { undo: false }) {
            return Ok(());
        }
        let left_out: Paths = self.slot.real.sealed(Seal::Bulk).collect();
        let theirs = self.scan_real()?;
        // A file in a build folder is listed from when a MERGE names it, though it is not new.
        let is_news = |(path, change): &(&PathBuf, &Change)| {
            change.before.is_some() || !self.slot.real.is_in_sealed(path)
        };
        self.news.changed.extend(notable(&theirs).filter(is_news).map(|(path, _)| path.clone()));
        if self.in_place() {
            return self.slot.save_real();
        }
        let newly: Vec<PathBuf> =
            self.slot.real.sealed(Seal::Bulk).filter(|path| !left_out.contains(path)).collect();
        if !newly.is_empty() {
            let text = format!(
                "Left out of the worktree, as ignored and large: {}. Name it in .worktreeinclude to bring it along.",
                names(&newly)
            );
            self.watcher.user.notice(Level::Info, &text);
        }
        self.bring_in_line(&theirs)?;
        self.follow_the_rest()
    }

    /// Follows the user's repositories and dependencies, and puts new clashes in the news.
    pub(super) fn follow_the_rest(&mut self) -> Result<()> {
        let before = self.slot.record.clone();
        self.follow_git(false)?;
        let mut clashes = self.follow_dependencies()?;
        if self.slot.record != before {
            self.slot.save_record()?;
        }
        clashes.extend(self.clashes());
        self.news.clashes.extend(clashes.difference(&self.reported).cloned());
        self.reported = clashes;
        Ok(())
    }

    /// Rebases the work on the user's folder as last seen, saves it, and writes the worktree to match.
    /// `theirs` is what the user has just been seen to change.
    pub(super) fn bring_in_line(&mut self, theirs: &Changes) -> Result<()> {
        let (old, has_switched) = (self.thread.history.work.clone(), self.user_has_switched());
        if !old.is_empty() || !self.thread.history.absorbed.is_empty() {
            if !has_switched {
                self.unstash_committed()?;
            }
            self.carry_across_moves(theirs)?;
            self.rebase(has_switched)?;
            self.restore_absorbed()?;
            self.mend_folders()?;
        }
        self.settle(old != self.thread.history.work)
    }

    /// Where the work cannot be carried over without losing something.
    pub(super) fn clashes(&self) -> Vec<PathBuf> {
        let clashes = |(path, change): &(&PathBuf, &Change)| {
            change.before != self.slot.real.get(path)
                || leaf(change.after).is_some() && self.user_has_more_in(path)
        };
        self.thread.history.work.iter().filter(clashes).map(|(path, _)| path.clone()).collect()
    }

    /// Whether the user's folder at `path` holds something that the work does not remove.
    fn user_has_more_in(&self, path: &Path) -> bool {
        let items = self.slot.real.folders.get(path).into_iter().flat_map(|listing| &listing.items);
        items.into_iter().any(|item| self.wanted(&path.join(&*item.name)).is_some())
    }

    /// Changes the work, and notes that the worktree has yet to show it.
    pub(super) fn rewrite(&mut self, path: &Path, before: Option<Entry>, after: Option<Entry>) -> Result<()> {
        self.thread.history.unsettled.insert(path.to_owned());
        self.set_work(path, Change { before, after })
    }

    fn outdated(&self) -> Vec<(PathBuf, Change, Option<Entry>)> {
        let work =
            self.thread.history.work.iter().map(|(path, change)| (path, *change, self.slot.real.get(path)));
        let outdated = work.filter(|(_, change, theirs)| change.before != *theirs);
        outdated.map(|(path, change, theirs)| (path.clone(), change, theirs)).collect()
    }

    /// When one side moved a file that the other edited, the edit goes where the file went.
    fn carry_across_moves(&mut self, theirs: &Changes) -> Result<()> {
        let mut outdated = self.outdated();
        outdated.retain(|(_, change, theirs)| {
            leaf(change.before).is_some() && change.after.is_none() != theirs.is_none()
        });
        if outdated.is_empty() {
            return Ok(());
        }
        let destinations = |changes: &Changes| -> Moves {
            let moves = moves::similar(changes, |entry| self.content(entry).ok().flatten());
            moves.into_iter().map(|(to, from)| (from, to)).collect()
        };
        let (our_moves, their_moves) = (destinations(&self.thread.history.work), destinations(theirs));
        for (from, change, now) in outdated {
            let moves = if now.is_none() { &their_moves } else { &our_moves };
            let Some(to) = moves.get(&from) else { continue };
            let (before, ours, theirs) = match (now, self.thread.history.work.get(to)) {
                (None, None) => (self.slot.real.get(to), change.after, self.slot.real.get(to)),
                (Some(_), Some(moved)) if !is_folder(now) => (moved.before, moved.after, now),
                _ => continue,
            };
            if let Combined::Clean(merged) = self.combine(change.before, ours, theirs)? {
                self.rewrite(to, before, merged)?;
                self.rewrite(&from, now, None)?;
            }
        }
        Ok(())
    }

    fn rebase(&mut self, has_switched: bool) -> Result<()> {
        for (path, change, theirs) in self.outdated() {
            if let Combined::Clean(merged) = self.combine(change.before, change.after, theirs)? {
                if has_switched {
                    self.keep_absorbed(&path, change, theirs, merged)?;
                }
                self.rewrite(&path, theirs, merged)?;
            }
        }
        // Where the user has a repository, theirs is the one that counts.
        let made = self.thread.history.work.iter().filter(|(_, change)| change.involves(Kind::Repository));
        let has_one = |path: &PathBuf| {
            path.parent()
                .and_then(|folder| self.slot.real.folders.get(folder))
                .is_some_and(|folder| folder.repository)
        };
        for path in made.map(|(path, _)| path.clone()).filter(has_one).collect::<Vec<_>>() {
            self.rewrite(&path, None, None)?;
        }
        Ok(())
    }

    /// Keeps every folder that either side still has something in.
    fn mend_folders(&mut self) -> Result<()> {
        let work: Vec<_> =
            self.thread.history.work.iter().rev().map(|(path, change)| (path.clone(), *change)).collect();
        for (path, change) in work {
            if change.after.is_none() && is_folder(change.before) && self.user_has_more_in(&path) {
                let theirs = self.slot.real.get(&path);
                self.rewrite(&path, theirs, theirs)?;
                self.news.kept.retain(|inner| !inner.starts_with(&path));
                self.news.kept.insert(path.clone());
            }
            for folder in path.ancestors().skip(1).filter(|_| change.after.is_some()) {
                if self.is_frame(folder) || is_folder(self.wanted(folder)) {
                    break;
                }
                let theirs = self.slot.real.get(folder).filter(|theirs| theirs.kind == Kind::Folder);
                let ours = self.slot.copy.get(folder).filter(|ours| ours.kind == Kind::Folder);
                self.rewrite(folder, theirs, theirs.or(ours).or(Some(Entry::folder(0o755, 0))))?;
            }
        }
        Ok(())
    }
}
