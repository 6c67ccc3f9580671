//! `find` blocks, and what is learned of the project in the background.

use std::thread::JoinHandle;

use super::event::Outcome;
use super::step::{Ask, Done, Next, Step};
use super::{Error, Result, Session};
use crate::context::search::{Amount, Passage, Search};
use crate::prompt;
use crate::support::text;
use crate::workspace::Mode;

const FOUND: Amount = Amount { files: 8, lines: 10 };

/// Maps the project and reads its git status, which the first request does not wait for.
#[derive(Default)]
pub(super) enum Survey {
    #[default]
    NotStarted,
    Running(JoinHandle<Vec<String>>),
    Over,
}

impl Session {
    /// Nothing ever waits for it, not even exit.
    pub(super) fn start_survey(&mut self) {
        // A folder too large for checkpoints is too large to index unasked.
        if matches!(self.survey, Survey::NotStarted) && self.projects.mode != (Mode::InPlace { undo: false })
        {
            let subject =
                self.subject(self.named_model().and_then(|spec| self.models.resolve(spec).ok()).as_ref());
            let running = std::thread::spawn(move || subject.survey());
            // A resumed conversation has heard it all before, and needs only the fresh map on disk.
            let is_new = self.thread.exchanges().first().is_none_or(|first| first.reply.is_none());
            self.survey = if is_new { Survey::Running(running) } else { Survey::Over };
        }
    }

    /// Passes on what the survey found too late for the system prompt.
    pub(super) fn note_survey(&mut self) -> Result<()> {
        let is_ready = matches!(&self.survey, Survey::Running(running) if running.is_finished());
        let Some(system) = self.thread.system().filter(|_| is_ready) else { return Ok(()) };
        let Survey::Running(running) = std::mem::replace(&mut self.survey, Survey::Over) else {
            return Ok(());
        };
        let mut parts = running.join().unwrap_or_default();
        parts.retain(|part| !part.lines().next().is_some_and(|heading| system.contains(heading)));
        if parts.is_empty() { Ok(()) } else { self.note(&parts.join("\n")) }
    }

    pub(super) async fn find_block(&mut self, step: &mut Step<'_>) -> Result<Next> {
        if let Err(next) = self.permit(step, Ask::Never).await {
            return Ok(next);
        }
        let (home, scope) = (self.launch.home.clone(), self.scope().await?);
        let opening = tokio::task::spawn_blocking(move || Search::open(&home, scope, &|_| true));
        let search = match self
            .cancel
            .run_until_cancelled(opening)
            .await
            .and_then(Result::ok)
            .ok_or(Error::Interrupted)?
        {
            Ok(search) => search,
            Err(error) => {
                return Ok(Next::Done(Done::new(Outcome::Failed, error.to_string(), error.to_string())));
            }
        };
        let passages = self.passages(&search, &step.proposal.body).await?;
        let text = match passages.is_empty() {
            true => prompt!("search/nothing"),
            false => passages.iter().map(Passage::numbered).collect::<Vec<_>>().join("\n\n"),
        };
        let summary = text::list(passages.iter().map(|passage| &passage.name), 3);
        Ok(Next::Done(Done::new(
            Outcome::Ok,
            if summary.is_empty() { "nothing found" } else { &summary },
            text,
        )))
    }

    async fn passages(&self, search: &Search, query: &str) -> Result<Vec<Passage>> {
        if let Some(spec) = &self.settings.embedding_model {
            let fused =
                async { search.by_meaning(query, FOUND, &self.masker, &self.models.endpoint(spec)?).await };
            match self.cancel.run_until_cancelled(fused).await.ok_or(Error::Interrupted)? {
                Ok(passages) => return Ok(passages),
                Err(error) => self.warn(&format!("Searching by words alone: {error}")),
            }
        }
        Ok(search.by_words(query, FOUND, &self.masker))
    }
}
