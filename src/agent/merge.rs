//! Bringing the work into the user's folder.

use std::path::PathBuf;

use super::{Ending, Error, Result, Session};
use crate::prompt;
use crate::workspace::{self, Merge, MergeOptions, left_behind, names};

impl Session {
    /// Merges, and says what came of it. On a conflict, it offers to have the model resolve it.
    pub async fn merge(&mut self, options: MergeOptions) -> Result<Ending> {
        let Some(conflicts) = self.try_merge(options).await? else { return Ok(Ending::Done) };
        let conflict = describe(&conflicts);
        match self.ask(&format!("{conflict}.\nHave the model resolve it in the worktree?")).await? {
            Some(true) => {}
            Some(false) => return Ok(Ending::NeedsUser),
            None => {
                return Err(Error::NeedsUser(format!(
                    "{conflict}; MERGE at a terminal offers to resolve it"
                )));
            }
        }
        let request = self.desk.run(move |workspace| workspace.mark_conflicts(&conflicts)).await?;
        Ok(match self.send(&request).await? {
            // The resolution is the user's to look over and merge.
            Ending::Done => Ending::NeedsUser,
            ending => ending,
        })
    }

    /// Before a block runs in the real folder, so that "fix it, commit and push" ships the fix.
    pub(super) async fn offer_merge(&mut self) -> Result<()> {
        if self.settings.dry_run || self.unmerged().await?.is_empty() {
            return Ok(());
        }
        let question = "The next block runs in your real folder. MERGE the work there first?";
        if self.ask(question).await? != Some(true) {
            return self.note(&prompt!("workspace/not-merged"));
        }
        match self.try_merge(MergeOptions::default()).await? {
            Some(conflicts) => {
                Err(Error::NeedsUser(format!("{}; MERGE offers to resolve it", describe(&conflicts))))
            }
            None => Ok(()),
        }
    }

    /// Gives the conflicts, if there are any.
    async fn try_merge(&mut self, mut options: MergeOptions) -> Result<Option<Vec<PathBuf>>> {
        if !self.has_files() {
            self.report("Nothing to merge");
            self.mention_other_work();
            return Ok(None);
        }
        (options.followed, options.check_reverts) = (true, true);
        loop {
            self.desk.follow(&self.cancel).await?;
            let attempt = options.clone();
            let (apart, outcome) =
                self.desk.run(move |workspace| Ok((workspace.apart(), workspace.merge(&attempt)))).await?;
            self.pass_on_news().await?;
            if let Err(workspace::Error::CannotCommit(why)) = &outcome {
                self.note(&workspace::not_committed(why))?;
            }
            match outcome? {
                Merge::Conflicts(paths) => return Ok(Some(paths)),
                Merge::Nothing { left_behind: paths } => {
                    self.report("Nothing to merge");
                    left_behind(&paths)
                        .into_iter()
                        .chain(apart.for_user())
                        .for_each(|line| self.report(line));
                    self.mention_other_work();
                }
                Merge::Done(mut merged) => {
                    // The line about packages says the same.
                    merged.lockfiles.retain(|_| apart.packages.is_empty());
                    self.report(merged.for_user());
                    apart.for_user().for_each(|line| self.report(line));
                    self.note(&merged.for_model())?;
                    self.make_latest()?;
                    if !self.unmerged().await?.is_empty() {
                        self.mention_unmerged().await?;
                    }
                }
                Merge::Stashed => {
                    let risk = "A block left a git stash in the worktree. A stash does not merge, so any \
                        uncommitted changes of yours that it took would leave your folder";
                    self.insist(risk, "Merge", "run `:git stash pop` or `:git stash drop` first").await?;
                    (options.allow_stash, options.check_reverts) = (true, false);
                    continue;
                }
                Merge::Reverts { paths, others } => {
                    left_behind(&self.unmerged().await?.left_behind)
                        .into_iter()
                        .for_each(|line| self.inform(&line));
                    self.ask_about_reverts(paths, others, &mut options).await?;
                    continue;
                }
                Merge::HooksChanged(paths) => {
                    let change =
                        format!("The work changes {}, which git would run unconfined", names(&paths));
                    self.insist(&change, "Merge and commit", "look at /diff first").await?;
                    options.allow_hooks = true;
                    continue;
                }
            }
            return Ok(None);
        }
    }

    /// Stops the merge, unless the user takes the risk.
    async fn insist(&self, risk: &str, action: &str, next: &str) -> Result<()> {
        match self.ask(&format!("{risk}.\n{action} all the same?")).await? {
            Some(true) => Ok(()),
            Some(false) => Err(Error::NeedsUser(format!("nothing was merged; {next}"))),
            None => Err(Error::NeedsUser(format!("{risk}.\nNothing was merged; {next}"))),
        }
    }

    /// Changes `options` for another try, unless the merge is off.
    async fn ask_about_reverts(
        &self,
        paths: Vec<PathBuf>,
        others: bool,
        options: &mut MergeOptions,
    ) -> Result<()> {
        let risk = format!("The work drops uncommitted changes of yours in {}", names(&paths));
        let next = "look at /diff, then MERGE or /undo";
        match self.ask(&format!("{risk}.\nMerge all the same?")).await? {
            Some(true) => options.check_reverts = false,
            Some(false) if others && self.ask("Merge only the other files?").await? == Some(true) => {
                options.except = paths
            }
            Some(false) => return Err(Error::NeedsUser(format!("nothing was merged; {next}"))),
            None if self.always_test => {
                return Err(Error::NeedsUser(format!("{risk}, so nothing was merged; {next}")));
            }
            // Unlike `--merge`, a MERGE is given after the work could be seen.
            None => {
                self.warn(&format!("{risk}; /undo restores them."));
                options.check_reverts = false;
            }
        }
        Ok(())
    }

    /// Whether this conversation has had a worktree. If not, none need be made just to say that nothing has changed.
    pub fn has_files(&self) -> bool {
        self.desk.is_open() || workspace::exists(&self.launch.home, self.thread.id())
    }
}

fn describe(conflicts: &[PathBuf]) -> String {
    format!("Nothing was merged: the work conflicts with your own changes to {}", names(conflicts))
}
