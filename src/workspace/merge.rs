//! MERGE: bringing the work, or part of it, into the user's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::error::{Error, Result};
use super::files::entry::{Changes, Entry, Kind, Paths, below, is_folder, leaf};
use super::files::folder::{Next, split, walk};
use super::files::repoint::{reclimb, repoint};
use super::git::commit::Commit;
use super::history::{Direction, StepKind};
use super::review::Review;
use crate::support::home::without_dots;
use crate::support::root::Root;

#[rustfmt::skip]
const LOCKFILES: &[&str] = &[
    "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "uv.lock", "poetry.lock", "pdm.lock",
    "Pipfile.lock", "requirements.txt", "Gemfile.lock", "composer.lock", "mix.lock", "Podfile.lock", "Cargo.lock", "go.sum",
];

#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// Files or folders: absolute, or relative to where aish started, or as `/diff` shows them. Empty for all.
    pub paths: Vec<PathBuf>,
    /// Files to leave unmerged, as [`Merge::Reverts`] names them.
    pub except: Vec<PathBuf>,
    /// The message to commit the work with.
    pub commit: Option<String>,
    /// Commit even if the work changed a git hook, which then runs unconfined.
    pub allow_hooks: bool,
    /// Merge even if a block has left a stash, which may hold the user's uncommitted changes.
    pub allow_stash: bool,
    /// Stop if the work drops uncommitted changes of the user's.
    pub check_reverts: bool,
    /// The caller has only just opened the workspace or followed the user, so that need not be done again.
    pub followed: bool,
}

#[derive(Debug, PartialEq)]
pub enum Merge {
    Nothing {
        left_behind: Vec<PathBuf>,
    },
    Done(Merged),
    /// Nothing was changed. See [`Workspace::mark_conflicts`].
    Conflicts(Vec<PathBuf>),
    /// Nothing was changed. Ask, then set [`MergeOptions::allow_hooks`].
    HooksChanged(Vec<PathBuf>),
    /// Nothing was changed. Ask, then set [`MergeOptions::allow_stash`].
    Stashed,
    /// Nothing was changed. Ask, then clear [`MergeOptions::check_reverts`], or leave these out if there are `others`.
    Reverts {
        paths: Vec<PathBuf>,
        others: bool,
    },
}

#[derive(Debug, Default, PartialEq)]
pub struct Merged {
    pub paths: Vec<PathBuf>,
    /// Those of `paths` that are now gone.
    pub deleted: Vec<PathBuf>,
    pub left_behind: Vec<PathBuf>,
    /// What is still in folders that the work removed.
    pub stayed: Vec<PathBuf>,
    /// Dependencies need installing in the user's folder.
    pub lockfiles: Vec<PathBuf>,
    /// Files that named the worktree, and now name the user's folder.
    pub repointed: Vec<PathBuf>,
    /// For each repository, its new commit's short id, or why it has none.
    pub commits: Vec<Result<String, String>>,
}

impl Workspace {
    /// Merges all that was asked for, or nothing.
    pub fn merge(&mut self, options: &MergeOptions) -> Result<Merge> {
        if self.in_place() {
            return Err(Error::InPlace);
        }
        if !options.followed {
            self.follow()?;
        }
        let named = options.paths.iter().map(|path| self.find_work(path)).collect::<Result<Vec<_>>>()?;
        let review = Review::new(&self.thread.history, &self.thread.store, &self.ignores(&self.copy));
        let mut changes = self.select(&review, &named, &options.except);
        if changes.is_empty() {
            return Ok(Merge::Nothing { left_behind: self.unmerged().left_behind.clone() });
        }
        let conflicts: Vec<PathBuf> =
            self.clashes().into_iter().filter(|path| changes.contains_key(path)).collect();
        if !conflicts.is_empty() {
            self.news.clashes.retain(|path| !conflicts.contains(path));
            return Ok(Merge::Conflicts(conflicts));
        }
        self.refuse_if_marked(&changes)?;
        self.refuse_moved_submodule(&changes, &review.moves)?;
        if !options.allow_stash && self.has_own_stash() {
            return Ok(Merge::Stashed);
        }
        let moved =
            review.moves.values().cloned().chain(self.thread.history.origins().into_values()).collect();
        let reverts = if options.check_reverts { self.reverts(&changes, &moved)? } else { Vec::new() };
        if !reverts.is_empty() {
            let others = options.except.is_empty()
                && changes.values().filter(|change| change.has_leaf()).count() > reverts.len();
            return Ok(Merge::Reverts { paths: reverts, others });
        }
        let repointed = self.point_home(&mut changes)?;
        let commits = if options.commit.is_some() {
            self.plan_commits(&changes, named.is_empty() && options.except.is_empty())?
        } else {
            Vec::new()
        };
        let hooks: Vec<PathBuf> =
            commits.iter().flat_map(|commit| commit.hooks_among(&self.real.top, &changes)).collect();
        if !hooks.is_empty() && !options.allow_hooks {
            return Ok(Merge::HooksChanged(hooks));
        }

        self.write_out(&changes)?;
        self.carry_along(&changes, &review.moves)?;
        let commits =
            options.commit.as_ref().map_or(Ok(Vec::new()), |message| self.commit(&commits, message))?;
        if self.unmerged().is_empty() {
            // What blocks staged or committed did not merge; git in the worktree should show what the user now sees.
            self.follow_git(true)?;
            self.slot.save_record()?;
        }
        let sources: Paths = review.moves.into_values().collect();
        let is_named = |path: &PathBuf| {
            (review.taken.contains(path) || review.held.contains(path)) && !sources.contains(path)
        };
        let paths: Vec<PathBuf> = changes.keys().filter(|path| is_named(path)).cloned().collect();
        let is_gone = |path: &&PathBuf| changes[*path].after.is_none() && self.slot.real.get(path).is_none();
        let deleted = paths.iter().filter(is_gone).cloned().collect();
        let lockfiles =
            paths.iter().filter(|path| LOCKFILES.iter().any(|name| path.ends_with(name))).cloned().collect();
        Ok(Merge::Done(Merged {
            paths,
            deleted,
            left_behind: self.unmerged().left_behind.clone(),
            stayed: self.stayed(&changes),
            lockfiles,
            repointed,
            commits,
        }))
    }

    /// A path that a block wrote with `$PWD` would lead the user's tools into a worktree that is about to be reused.
    fn point_home(&self, changes: &mut Changes) -> Result<Vec<PathBuf>> {
        let repointed = |path: &Path, entry: Option<Entry>| -> Result<Option<Vec<u8>>> {
            let text = entry
                .filter(|entry| entry.kind == Kind::File)
                .map_or(Ok(None), |entry| self.content(&entry))?;
            Ok(text.and_then(|text| {
                let absolute = repoint(&text, self.layout.roots.iter().map(Root::outward));
                let [work, real] = [&self.copy.top, &self.real.top].map(|top| top.join(split(path).0));
                let root = self.layout.roots.iter().find(|root| real.starts_with(&root.real));
                let beside = root.and_then(|root| root.real.parent());
                beside
                    .and_then(|beside| reclimb(absolute.as_deref().unwrap_or(&text), &work, &real, beside))
                    .or(absolute)
            }))
        };
        let mut paths = Vec::new();
        for (path, change) in changes {
            // If the user's own version names the worktree, it is meant.
            if let (Some(text), Some(after)) = (repointed(path, change.after)?, change.after)
                && repointed(path, change.before)?.is_none()
            {
                change.after = Some(self.add_file(&text, after.mode)?);
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    fn write_out(&mut self, changes: &Changes) -> Result<()> {
        // aish never removes a repository from the user's folder, so undo leaves a new one there.
        let mut undoable = changes.clone();
        undoable.retain(|_, change| !change.involves(Kind::Repository));
        self.write_real(changes, |history| {
            history.begin(StepKind::Merge, "MERGE", &undoable);
            changes.keys().for_each(|path| history.set(path, None));
        })?;
        if undoable.len() < changes.len() { self.follow_user() } else { self.bring_in_line(&Changes::new()) }
    }

    /// If the first commit fails, as when a hook refuses it, the merge is taken back so that it can be repeated.
    fn commit(&mut self, commits: &[Commit], message: &str) -> Result<Vec<Result<String, String>>> {
        let mut made = Vec::new();
        for commit in commits {
            let mut outcome = commit.run(message);
            // Hooks that mend files, as formatters do, refuse the first commit and take the second.
            if outcome.is_err() && self.follow().is_ok() && !self.news.changed.is_empty() {
                outcome = commit.run(message);
            }
            match outcome {
                Err(error)
                    if made.is_empty()
                        && self.follow().and_then(|()| self.cross(Direction::Back)).is_ok() =>
                {
                    self.thread.history.undone.clear();
                    self.thread.save()?;
                    return Err(Error::CannotCommit(error.to_string()));
                }
                outcome => made.push(outcome.map_err(|error| error.to_string())),
            }
        }
        if let Some(step) = self.thread.history.done.last_mut().filter(|_| made.iter().any(Result::is_ok)) {
            step.kind = StepKind::Commit;
            self.thread.save()?;
        }
        Ok(made)
    }

    /// The path, relative to the top, of the work that the user means.
    fn find_work(&mut self, typed: &Path) -> Result<PathBuf> {
        let start = self.layout.to_real(&self.layout.start);
        let meanings =
            [&start, &self.real.top].map(|from| without_dots(&self.layout.to_real(&from.join(typed))));
        let meanings: Vec<PathBuf> = meanings
            .iter()
            .filter_map(|path| Some(path.strip_prefix(&self.real.top).ok()?.to_owned()))
            .collect();
        for path in meanings {
            self.take_in_build_output(&path)?;
            let work = &self.thread.history.work;
            if work.contains_key(&path) || below(work, &path).next().is_some() {
                return Ok(path);
            }
        }
        Err(Error::NoWorkAt(typed.to_owned()))
    }

    /// Checkpoints pass over build folders, but a file in one can be merged by name.
    fn take_in_build_output(&mut self, path: &Path) -> Result<()> {
        if self.slot.copy.is_in_sealed(path) {
            let mut pinned = Paths::from([path.to_owned()]);
            walk(&self.copy.top.join(path), |found, _| {
                pinned.extend(found.strip_prefix(&self.copy.top).map(PathBuf::from));
                Next::Enter
            });
            self.record(None, pinned)?;
            self.follow_user()?;
        }
        Ok(())
    }

    /// The changes to merge: those asked for, and all that they cannot do without.
    fn select(&self, review: &Review, named: &[PathBuf], except: &[PathBuf]) -> Changes {
        let work = &self.thread.history.work;
        let mut pending: Vec<&PathBuf> = review.taken.iter().filter(|_| named.is_empty()).collect();
        for name in named {
            // Naming a folder takes its ignored files only if it has nothing else.
            let within = |paths| within(paths, name);
            let taken: Vec<_> = within(&review.taken).collect();
            pending.extend(if taken.is_empty() { within(&review.held).collect() } else { taken });
        }
        let except: BTreeSet<&PathBuf> = except.iter().collect();
        pending.retain(|path| !except.contains(path));
        let mut chosen = Changes::new();
        while let Some((path, change)) = pending.pop().and_then(|path| work.get_key_value(path)) {
            if chosen.insert(path.clone(), *change).is_some() {
                continue;
            }
            pending.extend(review.partners.get(path).into_iter().flatten());
            if change.after.is_some() {
                pending.extend(
                    path.ancestors().skip(1).filter_map(|folder| Some(work.get_key_value(folder)?.0)),
                );
            }
            if is_folder(change.before) && leaf(change.after).is_some() {
                pending.extend(below(work, path).map(|(inside, _)| inside));
            }
        }
        // A folder's own change goes along once all inside it has.
        for (path, change) in work.iter().rev().filter(|(_, change)| !change.has_leaf()) {
            let mut inside = below(work, path).peekable();
            if inside.peek().is_some() && inside.all(|(inside, _)| chosen.contains_key(inside)) {
                chosen.insert(path.clone(), *change);
            }
        }
        chosen
    }
}

fn within<'a>(paths: &'a Paths, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
    paths.range(folder.to_owned()..).take_while(move |path| path.starts_with(folder))
}
