//! Making room in a conversation: first by shortening what is old, then by summarising it.

use std::time::Instant;

use super::event::Event;
use super::turn::Turn;
use super::{Error, Result, Session};
use crate::context::history::History;
use crate::conversation::Record;
use crate::model::{Finish, Flow, Message, Model, Request};
use crate::prompt;
use crate::support::text::{self, tokens};

/// How many of the latest messages stay whole. If the first leaves too little room, the second is tried.
const RECENT: [usize; 2] = [6, 2];
const LONGEST_SUMMARY: usize = 3000;
/// A summary with less room than this is not worth a request.
const SHORTEST_SUMMARY: usize = 100;

impl Session {
    /// `/compact`. Returns the tokens of the history before and after.
    pub async fn compact_now(&mut self) -> Result<(usize, usize)> {
        self.reread()?;
        let model = self.ready_model().await?;
        if model.is_replay() {
            return Err(Error::Usage("a replay is never compacted; choose a model with -m".to_owned()));
        }
        let (started, mut turn) = (Instant::now(), Turn::default());
        let before = self.history(&model, &mut turn).tokens();
        let room =
            self.prompt_limit(&model).saturating_sub(tokens(&self.thread.system().unwrap_or_default()));
        self.summarise(&model, &mut turn, room, 0).await?;
        self.state.system_fingerprint.clear();
        self.save_state()?;
        if turn.spent.usage.input > 0 {
            let (seconds, usage) = (started.elapsed().as_secs_f64(), turn.spent.usage);
            self.front.emit(Event::TurnEnd { seconds, usage, cost: turn.spent.cost() });
        }
        Ok((before, self.history(&model, &mut turn).tokens()))
    }

    /// Brings the history well under `room` tokens, so that the next compaction is many steps away.
    pub(super) async fn compact(&mut self, model: &Model, turn: &mut Turn, room: usize) -> Result<()> {
        let history = self.history(model, turn);
        let (before, request) = (history.tokens(), history.request_tokens());
        let free = room.saturating_sub(request);
        let mut is_enough = false;
        for recent in RECENT {
            if !is_enough {
                self.state.compaction.shorten(self.thread.exchanges(), recent);
                turn.history = Some(History::default());
                is_enough = self.history(model, turn).tokens() <= request + free * 2 / 3;
            }
        }
        if !is_enough {
            self.summarise(model, turn, room, free / 4).await?;
        }
        let after = self.history(model, turn).tokens();
        if after < before {
            let [before, after] = [before, after].map(|tokens| text::thousands(tokens as u64));
            self.inform(&format!("Compacted the conversation from about {before} tokens to {after}."));
        }
        self.save_state()
    }

    /// Summarises all but the latest request and the last `keep` tokens.
    async fn summarise(&mut self, model: &Model, turn: &mut Turn, room: usize, keep: usize) -> Result<()> {
        let history = self.history(model, turn);
        let Some(cut) = history.cut(keep) else { return Ok(()) };
        let length = (room.saturating_sub(history.request_tokens()) / 4).min(LONGEST_SUMMARY);
        let (transcript, digest) =
            (history.transcript(cut, room), history.digest(cut, length.max(SHORTEST_SUMMARY)));
        let written = match length {
            ..SHORTEST_SUMMARY => None,
            _ => self.ask_for_summary(model, turn, transcript, length).await?,
        };
        self.state.compaction.summarise(self.thread.exchanges(), cut, written.unwrap_or(digest));
        turn.history = Some(History::default());
        Ok(())
    }

    /// `None` when the model gave none.
    async fn ask_for_summary(
        &mut self,
        model: &Model,
        turn: &mut Turn,
        transcript: String,
        length: usize,
    ) -> Result<Option<String>> {
        let system = prompt!("history/summarise", words = length / 3);
        let messages = [Message::user(transcript)];
        let request = Request { system: &system, messages: &messages, ..Request::default() };
        let (started, fallback) = (Instant::now(), self.fallback()?);
        self.inform("Summarising the conversation so far.");
        let mut unseen = |_: crate::model::Delta<'_>| Flow::Continue(());
        let completion = model.complete(&request, fallback.as_ref(), &*self.front, &mut unseen);
        let problem = match self.cancel.run_until_cancelled(completion).await.ok_or(Error::Interrupted)? {
            Ok(completion) => {
                let record = self.count(&completion, started, turn);
                self.state.unrecorded.get_or_insert_with(Record::default).add(&record);
                if completion.finish != Finish::Filtered && !completion.text.trim().is_empty() {
                    return Ok(Some(History::fit_summary(&self.masker.mask(&completion.text), length)));
                }
                "its reply was empty".to_owned()
            }
            Err(error) => text::list(error.to_string().lines().take(1), 1),
        };
        self.warn(&format!(
            "The model gave no summary ({problem}), so it gets a list of the requests and steps."
        ));
        Ok(None)
    }
}
