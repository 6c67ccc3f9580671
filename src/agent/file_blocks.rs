//! `write`, `edit`, `read` and `find` blocks.

use super::event::Outcome;
use super::step::{Ask, Done, Next, Permit, Step};
use super::{Result, Session};
use crate::context::{Root, Scope};
use crate::edits::{self, Kind};
use crate::support::text;

const MAX_READ_BYTES: usize = 64_000;

impl Session {
    /// Waits for the worktree.
    pub(super) async fn scope(&self) -> Result<Scope> {
        let layout = self.desk.ready(&self.cancel).await?;
        let roots = layout.roots.into_iter().map(|(real, work)| Root { real, work }).collect();
        Ok(Scope { roots, cwd: self.shell().await?.directory() })
    }

    pub(super) async fn edit_block(&mut self, step: &mut Step<'_>, kind: Kind, path: &str) -> Result<Next> {
        let refused = |refusal: edits::Refusal| {
            let text = refusal.to_string();
            Next::Done(Done::new(Outcome::Failed, text.lines().next().unwrap_or_default(), &text))
        };
        let plan = match edits::plan(kind, path, &step.proposal.body, &self.scope().await?, &self.masker) {
            Ok(plan) => plan,
            Err(refusal) => {
                self.show(step);
                return Ok(refused(refusal));
            }
        };
        step.proposal.change = Some(plan.change.clone());
        let permit = match self.permit(step, Ask::Usually).await {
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
        let reading = edits::read(&step.proposal.body, &self.scope().await?, &self.masker, MAX_READ_BYTES);
        let outcome = if reading.failed { Outcome::Failed } else { Outcome::Ok };
        Ok(Next::Done(Done::new(outcome, text::count(reading.lines, "line"), reading.text)))
    }
}
