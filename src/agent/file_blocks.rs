//! `write`, `edit`, `read` and `find` blocks.

use std::path::Path;

use super::event::Outcome;
use super::step::{Ask, Done, Next, Permit, Step};
use super::{Result, Session};
use crate::context::Scope;
use crate::edits::{self, Files, Kind};
use crate::shell::{Access, Policy};
use crate::support::text;

const MAX_READ_BYTES: usize = 64_000;

impl Session {
    /// Waits for the worktree.
    pub(super) async fn scope(&self) -> Result<Scope> {
        let roots = self.desk.ready(&self.cancel).await?.roots;
        Ok(Scope { roots, cwd: self.shell().await?.directory() })
    }

    /// What the sandbox denies to a script, these blocks may not do either.
    async fn policy(&self) -> Result<Option<Policy>> {
        Ok(if self.settings.no_sandbox { None } else { Some(self.shell().await?.policy()) })
    }

    async fn with_files<T>(&self, job: impl FnOnce(&Files<'_>) -> T) -> Result<T> {
        let (scope, policy) = (self.scope().await?, self.policy().await?);
        let is_hidden =
            |path: &Path| policy.as_ref().is_some_and(|policy| policy.access(path) == Access::Hidden);
        Ok(job(&Files { scope, masker: &self.masker, is_hidden: &is_hidden }))
    }

    pub(super) async fn edit_block(&mut self, step: &mut Step<'_>, kind: Kind, path: &str) -> Result<Next> {
        let refused = |refusal: edits::Refusal| {
            let text = refusal.to_string();
            Next::Done(Done::new(Outcome::Failed, text.lines().next().unwrap_or_default(), &text))
        };
        let plan = match self.with_files(|files| edits::plan(kind, path, &step.proposal.body, files)).await? {
            Ok(plan) => plan,
            Err(refusal) => {
                self.show(step);
                return Ok(refused(refusal));
            }
        };
        step.proposal.change = Some(plan.change.clone());
        let mut ask = Ask::Usually;
        if self.policy().await?.is_some_and(|policy| policy.access(&plan.place.absolute()) != Access::Write) {
            step.proposal.warning = Some("Programs outside the sandbox run this file.".to_owned());
            ask = Ask::Always;
        }
        let permit = match self.permit(step, ask).await {
            Ok(permit) => permit,
            Err(next) => return Ok(next),
        };
        self.start_block(step).await?;
        let applied =
            if let Permit::Saved(content) = permit { plan.apply_saved(&content) } else { plan.apply() };
        Ok(applied.map_or_else(refused, |text| Next::Done(Done::new(Outcome::Ok, "applied", text))))
    }

    pub(super) async fn read_block(&mut self, step: &mut Step<'_>) -> Result<Next> {
        if let Err(next) = self.permit(step, Ask::Never).await {
            return Ok(next);
        }
        let reading =
            self.with_files(|files| edits::read(&step.proposal.body, files, MAX_READ_BYTES)).await?;
        Ok(Next::Done(match reading.problem {
            Some(problem) => {
                Done::new(Outcome::Failed, problem.lines().next().unwrap_or_default(), reading.text)
            }
            None => Done::new(Outcome::Ok, text::count(reading.lines, "line"), reading.text),
        }))
    }
}
