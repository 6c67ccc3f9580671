//! The prompt: read a line, carry it out, and again.

use std::sync::Arc;
use std::time::Duration;

use super::signals::Signals;
use super::terminal::{Completions, Input, Reader, Terminal};
use super::voice::{self, Speaker};
use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::assistants;
use crate::commands::{self, Completer, Line};
use crate::support::user::{Level, User};
use crate::workspace::{MergeOptions, Mode};

/// Time for the prompt to appear before the worktree is prepared.
const HEAD_START: Duration = Duration::from_millis(2);

pub struct Repl<'a> {
    pub session: &'a mut Session,
    pub terminal: Arc<Terminal>,
    pub signals: &'a mut Signals,
}

impl Repl<'_> {
    pub async fn run(mut self, first: Option<Line>) {
        let mut speaker = Speaker::listen(self.session, &self.terminal);
        self.act(async |session| greet(session, first).await).await;
        let mut reader = Reader::new(self.terminal.clone(), self.session.launch.home.data.join("history"));
        while !self.signals.is_quitting() {
            let mut line = self.read(&mut reader, "").await;
            drop(speaker.take());
            while matches!(line, Line::Record) {
                line = self.dictate(&mut reader).await;
            }
            match line {
                Line::Exit if self.act(leave).await == Some(Ending::Done) => return,
                Line::Exit | Line::Empty => {}
                Line::Clear => self.terminal.clear(),
                line => {
                    speaker = Speaker::listen(self.session, &self.terminal);
                    let ending = self.act(async |session| commands::run(session, line).await).await;
                    speaker.take_if(|_| ending == Some(Ending::Interrupted));
                }
            }
        }
    }

    /// `/r`. Words that nobody has read are a message, whatever they look like.
    async fn dictate(&mut self, reader: &mut Reader) -> Line {
        let heard = self.signals.guard(self.session.begin(), voice::dictate(self.session)).await;
        match heard.and_then(Result::transpose) {
            Some(Ok(text)) if self.session.settings.voice_auto_send => {
                self.session.front.emit(Event::Recalled { from_user: true, text: text.clone() });
                return Line::Message(text);
            }
            Some(Ok(text)) => return self.read(reader, &text).await,
            Some(Err(error)) => self.terminal.notice(Level::Error, &error.to_string()),
            None => {}
        }
        Line::Empty
    }

    async fn read(&mut self, reader: &mut Reader, initial: &str) -> Line {
        let completer = Completer::new(self.session);
        let folder = self.session.projects.start.clone();
        let completions = Completions { folder, words: Box::new(move |before| completer.complete(before)) };
        let label = label(self.session);
        let prepare = async {
            tokio::time::sleep(HEAD_START).await;
            self.session.work_while_waiting();
            std::future::pending().await
        };
        let input = tokio::select! { input = reader.read(&label, initial, completions) => input, never = prepare => never,
            () = self.signals.must_quit() => Input::Interrupted,
        };
        match input {
            Input::Line { text, pasted } => {
                if !commands::holds_key(&text) && self.session.masker.mask(&text) == text {
                    reader.remember(&text);
                }
                commands::parse(&text, pasted, &self.session.launch)
            }
            Input::Interrupted => Line::Empty,
            Input::End => Line::Exit,
        }
    }

    /// Runs one action that Ctrl-C can stop. An error is shown, and the REPL goes on.
    async fn act(&mut self, action: impl AsyncFnOnce(&mut Session) -> Result<Ending>) -> Option<Ending> {
        match self.signals.guard(self.session.begin(), action(self.session)).await? {
            Ok(ending) => return Some(ending),
            Err(Error::Interrupted) => self.terminal.notice(Level::Info, "Interrupted."),
            Err(error) => self.terminal.notice(Level::Error, &error.to_string()),
        }
        None
    }
}

async fn greet(session: &mut Session, first: Option<Line>) -> Result<Ending> {
    let model = session.model().await;
    let name = model.as_ref().map_or("no model", |model| model.name());
    session.inform(&format!("aish · {name} · {} · -h for options", session.place()));
    session.mention_other_work();
    session.recall(3);
    session.mention_unmerged().await?;
    model?;
    match first {
        Some(line) => commands::run(session, line).await,
        None if session.awaits_answer() => {
            let question = "You stopped that message before its reply. Send it again?";
            match session.was_interrupted() && session.front.confirm(question).await != Some(true) {
                true => Ok(Ending::Done),
                false => session.recover().await,
            }
        }
        None => Ok(Ending::Done),
    }
}

/// Anything but `Done` keeps the REPL open.
async fn leave(session: &mut Session) -> Result<Ending> {
    if session.unmerged().await.is_ok_and(|unmerged| !unmerged.is_empty()) {
        if session.front.confirm("Merge your work before leaving? If not, it is kept.").await == Some(true) {
            return session.merge(MergeOptions::default()).await;
        }
        session.inform("Kept. aish -r resumes it, and aish MERGE merges it.");
    }
    Ok(Ending::Done)
}

/// What stands before `❯`: whatever makes this prompt differ from the usual one.
fn label(session: &Session) -> String {
    let (settings, name) = (&session.settings, &session.assistant().name);
    let assistant = format!("@{name}");
    let parts = [
        (name != assistants::DEFAULT, assistant.as_str()),
        (session.named_model().is_some_and(|model| model.starts_with("replay:")), "replay"),
        (session.projects.mode == Mode::InPlace { undo: true }, "in place"),
        (session.projects.mode == Mode::InPlace { undo: false }, "in place, no undo"),
        (settings.no_sandbox, "no sandbox"),
        (settings.plan, "plan"),
        (settings.dry_run, "-x"),
        (settings.yes, "-y"),
    ];
    parts.into_iter().filter_map(|(applies, part)| applies.then_some(part)).collect::<Vec<_>>().join(" · ")
}
