//! One reply: streamed to the front end, cut where it invents a result, and saved.

use std::pin::pin;
use std::time::{Duration, Instant};

use super::event::{BlockKind, Event};
use super::frontend::Frontend;
use super::request::Prompt;
use super::turn::Turn;
use super::{Error, Result, Session};
use crate::blocks::{self, Action, Piece, Reader};
use crate::conversation::{Finish, Record, Reply};
use crate::model::{self, Completion, Delta, Effort, Fault, Flow, Model, Request};

/// Each compaction leaves about a third, so this many reach any window.
const MAX_OVERFLOWS: u32 = 4;
/// Time for a request to leave before other work starts.
const HEAD_START: Duration = Duration::from_millis(1);

impl From<&Action> for BlockKind {
    fn from(action: &Action) -> Self {
        match action {
            Action::Shell => Self::Shell,
            Action::Host => Self::Host,
            Action::Background => Self::Background,
            Action::Write(_) => Self::Write,
            Action::Edit(_) => Self::Edit,
            Action::Read => Self::Read,
            Action::Find => Self::Find,
            Action::Tool(_) => Self::Tool,
        }
    }
}

/// Turns a model's deltas into events.
struct Relay<'a> {
    front: &'a dyn Frontend,
    reader: Reader,
    text: String,
    /// Of text and reasoning, in all tries.
    bytes: usize,
}

impl Relay<'_> {
    fn take(&mut self, delta: Delta<'_>) -> Flow {
        if let Delta::Text(text) | Delta::Reasoning(text) = delta {
            self.bytes += text.len();
        }
        match delta {
            Delta::Text(text) => {
                self.text.push_str(text);
                self.reader.push(text, &mut |piece| show(self.front, piece));
            }
            Delta::Reasoning(text) => self.front.emit(Event::Reasoning { text: text.to_owned() }),
            Delta::Restart => {
                (self.reader, self.text) = Default::default();
                self.front.emit(Event::Restart);
            }
        }
        if self.reader.invented() { Flow::Break(()) } else { Flow::Continue(()) }
    }

    fn end(mut self) -> blocks::Reply {
        self.reader.flush(&mut |piece| show(self.front, piece));
        self.front.emit(Event::ReplyEnd);
        blocks::parse(&self.text)
    }
}

fn show(front: &dyn Frontend, piece: Piece) {
    front.emit(match piece {
        Piece::Text(text) => Event::Text { text },
        Piece::Open(action) => Event::Draft { kind: (&action).into(), header: action.header() },
        Piece::Line(text) => Event::DraftLine { text },
    });
}

impl Session {
    /// Answers the last message. If the server finds the request too long, it is compacted and sent again.
    pub(super) async fn ask_model(&mut self, turn: &mut Turn) -> Result<(blocks::Reply, Finish)> {
        let model = self.ready_model().await?;
        let (mut prompt, mut overflows) = (self.prompt(&model, turn, None).await?, 0);
        loop {
            let error = match self.stream_reply(&model, &prompt, turn).await {
                Err(Error::Model(error)) => error,
                answer => return answer,
            };
            if matches!(error.fault(), Some(Fault::Overflow { .. })) && overflows < MAX_OVERFLOWS {
                let smaller = self.prompt(&model, turn, Some(&prompt)).await?;
                if smaller != prompt {
                    (prompt, overflows) = (smaller, overflows + 1);
                    continue;
                }
            }
            let is_refused = matches!(error.fault(), Some(Fault::Overflow { .. } | Fault::Rejected));
            if is_refused && self.history(&model, turn).attached_tokens() > 0 {
                self.inform("If an attachment is the cause, /drop removes it and /retry asks again.");
            }
            return Err(error.into());
        }
    }

    /// The model, once its window is known.
    pub(super) async fn ready_model(&mut self) -> Result<Model> {
        let model = self.model().await?;
        self.cancel.run_until_cancelled(model.prepare(&*self.front)).await.ok_or(Error::Interrupted)??;
        Ok(model)
    }

    pub(super) fn fallback(&self) -> Result<Option<Model>> {
        Ok(self.settings.fallback.as_deref().map(|spec| self.models.resolve(spec)).transpose()?)
    }

    async fn stream_reply(
        &mut self,
        model: &Model,
        prompt: &Prompt,
        turn: &mut Turn,
    ) -> Result<(blocks::Reply, Finish)> {
        let (front, cancel, fallback) = (self.front.clone(), self.cancel.clone(), self.fallback()?);
        let request = Request {
            system: &prompt.system,
            messages: &prompt.messages,
            temperature: self.assistant().temperature,
            max_output_tokens: prompt.max_output_tokens,
            effort: Effort::chosen(self.settings.effort.as_deref(), self.settings.think),
        };

        let started = Instant::now();
        front.emit(Event::Request { model: model.name().to_owned() });
        let mut relay = Relay { front: &*front, reader: Reader::default(), text: String::new(), bytes: 0 };
        let mut on_delta = |delta: Delta<'_>| relay.take(delta);
        let completion = model.complete(&request, fallback.as_ref(), &*front, &mut on_delta);
        let completion = self.work_during(cancel.run_until_cancelled(completion)).await;
        let (bytes, reply) = (relay.bytes, relay.end());
        let completion = match completion {
            Some(Ok(completion)) => completion,
            broken => {
                let error = broken.and_then(Result::err).map_or(Error::Interrupted, Error::from);
                let record = self.count(&model.unfinished(&request, bytes), started, turn);
                if matches!(error, Error::Interrupted) && !reply.text.trim().is_empty() {
                    self.save_reply(&reply, Record { finish: Finish::Interrupted, ..record })?;
                } else if bytes > 0 {
                    self.state.unrecorded.get_or_insert_with(Record::default).add(&record);
                    self.save_state()?;
                }
                return Err(error);
            }
        };
        let mut record = self.count(&completion, started, turn);
        let finish = record.finish;
        if let Some(earlier) = self.state.unrecorded.take() {
            record.add(&earlier);
            self.save_state()?;
        }
        self.save_reply(&reply, record)?;
        if finish == Finish::Complete && reply.text.trim().is_empty() {
            self.warn("The model's reply was empty. /retry asks again.");
        }
        Ok((reply, finish))
    }

    async fn work_during<T>(&mut self, request: impl Future<Output = T>) -> T {
        let mut request = pin!(request);
        let early = tokio::time::timeout(HEAD_START, &mut request).await;
        self.work_while_waiting();
        match early {
            Ok(answer) => answer,
            Err(_) => request.await,
        }
    }

    /// Adds a completion to what the turn and the session have spent.
    pub(super) fn count(&mut self, completion: &Completion, started: Instant, turn: &mut Turn) -> Record {
        let record = Record {
            model: completion.model.clone(),
            input_tokens: completion.usage.input,
            cached_tokens: completion.usage.cached,
            output_tokens: completion.usage.output,
            cost: completion.cost,
            seconds: started.elapsed().as_secs_f64(),
            finish: match completion.finish {
                model::Finish::Stop | model::Finish::Cut => Finish::Complete,
                model::Finish::Length => Finish::Length,
                model::Finish::Filtered => Finish::Failed,
            },
            ..Record::default()
        };
        turn.spent.add(&record);
        self.spent.add(&record);
        record
    }

    fn save_reply(&mut self, reply: &blocks::Reply, record: Record) -> Result<()> {
        Ok(self.thread.set_reply(Reply { text: self.masker.mask(&reply.text).to_string(), record })?)
    }
}
