//! One reply: streamed to the front end, cut where it invents a result, and saved.

use std::time::Instant;

use super::event::{BlockKind, Event};
use super::frontend::Frontend;
use super::turn::Turn;
use super::{Error, Result, Session};
use crate::blocks::{self, Action, Piece, Reader};
use crate::conversation::{Finish, Record, Reply};
use crate::model::{self, Delta, Flow, Request};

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
}

impl Relay<'_> {
    fn take(&mut self, delta: Delta<'_>) -> Flow {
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
    /// Answers the last message.
    pub(super) async fn ask_model(&mut self, turn: &mut Turn) -> Result<(blocks::Reply, Finish)> {
        let model = self.model().await?;
        let fallback = self.settings.fallback.as_deref().map(|spec| self.models.resolve(spec)).transpose()?;
        let (front, cancel) = (self.front.clone(), self.cancel.clone());
        cancel.run_until_cancelled(model.prepare(&*front)).await.ok_or(Error::Interrupted)??;
        let (system, messages) = self.context(&model).await?;
        let request = Request {
            system: &system,
            messages: &messages,
            temperature: self.assistant().temperature,
            max_output_tokens: self.settings.max_completion_tokens.map(u64::from),
            effort: self.effort(),
        };

        let started = Instant::now();
        front.emit(Event::Request { model: model.name().to_owned() });
        let mut relay = Relay { front: &*front, reader: Reader::default(), text: String::new() };
        let mut on_delta = |delta: Delta<'_>| relay.take(delta);
        let completion = model.complete(&request, fallback.as_ref(), &*front, &mut on_delta);
        let completion = cancel.run_until_cancelled(completion).await;
        let reply = relay.end();
        let seconds = started.elapsed().as_secs_f64();

        let Some(completion) = completion.transpose()? else {
            if !reply.text.trim().is_empty() {
                let (model, finish) = (model.name().to_owned(), Finish::Interrupted);
                self.save_reply(&reply, Record { model, seconds, finish, ..Record::default() })?;
            }
            return Err(Error::Interrupted);
        };
        let finish = match completion.finish {
            model::Finish::Stop | model::Finish::Cut => Finish::Complete,
            model::Finish::Length => Finish::Length,
            model::Finish::Filtered => Finish::Failed,
        };
        let record = Record {
            model: completion.model,
            input_tokens: completion.usage.input,
            cached_tokens: completion.usage.cached,
            output_tokens: completion.usage.output,
            cost: completion.cost,
            seconds,
            finish,
            ..Record::default()
        };
        turn.spent.add(&record);
        self.spent.add(&record);
        self.save_reply(&reply, record)?;
        if finish == Finish::Complete && reply.text.trim().is_empty() {
            self.warn("The model's reply was empty. /retry asks again.");
        }
        Ok((reply, finish))
    }

    fn save_reply(&mut self, reply: &blocks::Reply, record: Record) -> Result<()> {
        Ok(self.thread.set_reply(Reply { text: self.masker.mask(&reply.text).to_string(), record })?)
    }
}
