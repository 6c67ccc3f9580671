//! `aish gen` at the command line: its questions, progress and exit status.

mod arguments;
mod report;

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

pub use self::arguments::Args;
use self::report::Report;
use super::json::Json;
use super::signals::Signals;
use super::terminal::{self, Terminal};
use crate::agent::event::Event;
use crate::agent::frontend::Frontend;
use crate::batch::{Batch, Draft, Error, Estimate, LineEdit, Lines, Plugin, Services, Source};
use crate::conversation::{self, Finish, Reply};
use crate::model::Delta;
use crate::settings::{Assignment, Opt, Trust};
use crate::support::files::{self, At};
use crate::support::home::{Home, tilde};
use crate::support::user::Level;

const INTERRUPTED: u8 = 130;
const NEEDS_USER: u8 = 3;

/// Past either of these, a run at a terminal asks first.
const LARGE_REQUESTS: usize = 20;
const LARGE_DOLLARS: f64 = 1.0;

type Result<T, E = Error> = std::result::Result<T, E>;

/// `flags` are aish's own options, from before the word `gen`.
pub async fn run(args: Args, flags: &[Assignment]) -> io::Result<u8> {
    // Before signals are caught, so that Ctrl-C ends a wait for input.
    let prompt = read_prompt(&args);
    let terminal = Terminal::new(terminal::Mode::OneTurn);
    let front: Arc<dyn Frontend> =
        if args.json { Arc::new(Json { questions: terminal.clone() }) } else { terminal.clone() };
    let command =
        Command { report: Report::new(front.clone(), args.json), terminal: terminal.clone(), front, args };
    let (mut signals, cancel) = (Signals::listen(terminal)?, CancellationToken::new());
    let work = cancel.run_until_cancelled(async { command.run(prompt?, flags).await });
    let outcome = signals.guard(cancel.clone(), work).await.flatten();
    command.report.finish(outcome.is_none());
    let status = outcome.unwrap_or(Ok(INTERRUPTED)).unwrap_or_else(|error| {
        command.front.notice(Level::Error, &error.to_string());
        error.exit_status()
    });
    command.report.done();
    Ok(signals.exit_status(status))
}

fn read_prompt(args: &Args) -> Result<Option<String>> {
    let text = match args.prompt.as_deref() {
        None => return Ok(None),
        Some("-") => {
            let mut bytes = Vec::new();
            io::stdin()
                .take(files::MAX_TEXT_BYTES + 1)
                .read_to_end(&mut bytes)
                .at("read", "standard input".as_ref())?;
            let text = files::decode(&bytes).filter(|_| bytes.len() as u64 <= files::MAX_TEXT_BYTES);
            let limit = files::MAX_TEXT_BYTES >> 20;
            text.ok_or_else(|| {
                Error::Usage(format!("standard input must be UTF-8 text, of {limit} MiB at most"))
            })?
        }
        Some(text) => text.to_owned(),
    };
    match conversation::tidy(&text) {
        text if text.is_empty() => Err(Error::Usage("--prompt is empty".to_owned())),
        text => Ok(Some(text)),
    }
}

struct Command {
    args: Args,
    terminal: Arc<Terminal>,
    front: Arc<dyn Frontend>,
    report: Report,
}

/// What every step needs to read the tree.
#[derive(Clone)]
struct Setup {
    source: Source,
    plugin: Option<Plugin>,
    services: Services,
}

impl Command {
    async fn run(&self, prompt: Option<String>, flags: &[Assignment]) -> Result<u8> {
        let args = &self.args;
        let source = args.source()?;
        let plugin = arguments::or_variable(args.plugin.as_ref(), "AILLY_PLUGIN").filter(|_| !args.clean);
        let plugin = plugin.map_or(Ok(None), |name| Plugin::named(&name))?;
        let home = Home::locate().map_err(|error| Error::Usage(error.to_string()))?;
        let level = Opt::named("log-level").zip(args.log_level.clone());
        let flags = [flags, level.map(|(option, text)| Assignment { option, text }).as_slice()].concat();
        let trust = Trust::new(&home, args.trust);
        let services = Services::load(&home, &flags, trust, self.front.clone(), &source.root).await?;
        let setup = Setup { source, plugin, services };
        match (prompt, args.lines) {
            (None, _) => self.generate(setup).await,
            (Some(prompt), Some(lines)) => self.edit(setup, lines, &prompt).await,
            (Some(prompt), None) if args.paths.is_empty() => self.turn(setup, &prompt).await,
            (Some(prompt), None) => match self.generate(setup.clone()).await? {
                0 if !self.report.was_declined() => self.turn(setup, &prompt).await,
                status => Ok(status),
            },
        }
    }

    async fn generate(&self, Setup { source, plugin, services }: Setup) -> Result<u8> {
        let (args, mode) = (&self.args, self.args.mode());
        let mut batch = Batch::read(source, plugin, services).await?;
        if args.clean {
            return batch.clean(&|event| self.report.event(event)).map(|()| 0);
        }
        let items = batch.items(mode);
        self.report.plan(&items, args.summary);
        if args.print_prompt {
            return batch
                .drafts(mode)
                .try_for_each(|(path, draft)| draft.map(|draft| self.report.draft(path, &draft)))
                .map(|()| 0);
        }
        let estimate = Estimate::of(&items);
        if let Some(status) = self.refusal(&batch, estimate, batch.loose_folder()).await {
            return Ok(status);
        }
        self.report.start(estimate.requests);
        batch.run(mode, args.request_limit.into(), &|event| self.report.event(event)).await?;
        Ok(self.report.has_failures().into())
    }

    /// The exit status, if the user was asked about this much work and did not agree.
    /// `loose` is a folder whose files would be sent although nothing marks them as prompts.
    async fn refusal(&self, batch: &Batch, estimate: Estimate, loose: Option<&Path>) -> Option<u8> {
        if estimate.requests == 0 {
            return None;
        }
        // Run from inside a chapter, every reply is stale and would be made again without the book.
        let above = batch.unused_parent().filter(|_| self.args.root.is_none());
        if let Some(above) = above.map(tilde) {
            let text = format!(
                "The .aillyrc in {above} is left out, since this folder is the root. Run aish gen there to use it."
            );
            self.front.notice(Level::Warning, &text);
        }
        let is_large =
            estimate.requests > LARGE_REQUESTS || estimate.cost.is_some_and(|cost| cost > LARGE_DOLLARS);
        let is_watched = (io::stdin().is_terminal() || io::stderr().is_terminal()) && self.terminal.can_ask();
        if !(self.args.summary || is_watched && (is_large || loose.is_some() || above.is_some())) {
            return None;
        }
        if self.args.summary || !self.args.yes {
            self.report.estimate(estimate, loose);
        }
        self.ask("Generate?").await
    }

    /// `None` for yes, or else the exit status.
    async fn ask(&self, question: &str) -> Option<u8> {
        if self.args.yes {
            return None;
        }
        let status = match self.front.confirm(question).await {
            Some(true) => return None,
            Some(false) => 0,
            None if self.terminal.can_ask() => INTERRUPTED,
            None => {
                self.front.notice(Level::Info, "There is no terminal to ask at; pass --yes to go ahead.");
                NEEDS_USER
            }
        };
        self.report.decline();
        Some(status)
    }

    /// `--prompt`: one more turn in the root, or in the folder of the last path.
    async fn turn(&self, Setup { source, plugin, services }: Setup, prompt: &str) -> Result<u8> {
        let last = source.only.last().unwrap_or(&source.root);
        let folder = last.ancestors().find(|path| path.is_dir()).unwrap_or(last).to_owned();
        let batch = Batch::around(source, &folder, plugin, services).await?;
        let draft = batch.turn(prompt).await?;
        let loose = batch.loose_folder().filter(|_| batch.has_context());
        // What a pipe has taken cannot be taken back if the reply has to start again.
        let streams = io::stdout().is_terminal() || self.args.json;
        let reply = match self.send(&batch, &draft, loose, streams).await? {
            Ok(reply) => reply,
            Err(status) => return Ok(status),
        };
        if !streams {
            self.front.emit(Event::Text { text: reply.text });
            self.front.emit(Event::ReplyEnd);
        }
        if reply.record.finish == Finish::Length {
            self.front.notice(Level::Warning, "The token limit cut the reply short.");
        }
        Ok(0)
    }

    async fn edit(
        &self,
        Setup { source, plugin, services }: Setup,
        lines: Lines,
        prompt: &str,
    ) -> Result<u8> {
        let file = match &source.only[..] {
            [file] if file.is_file() => file.clone(),
            _ => return Err(Error::Usage("--edit takes exactly one file".to_owned())),
        };
        let edit = LineEdit::open(&file, lines)?;
        let batch = Batch::around(source, &file, plugin, services).await?;
        let reply = match self.send(&batch, &edit.draft(&batch, prompt).await?, None, false).await? {
            Ok(reply) => reply,
            Err(status) => return Ok(status),
        };
        let change = edit.change(&batch, &reply)?;
        self.report.json(&json!({"type": "edit", "text": String::from_utf8_lossy(change.sides().1)}));
        if change.before == change.after {
            self.front.notice(Level::Info, "The model changed nothing.");
            return Ok(0);
        }
        self.front.emit(Event::Diff(change.clone()));
        match self.ask("Apply?").await {
            None => edit.apply(&change).map(|()| 0),
            Some(status) => Ok(status),
        }
    }

    /// Sends a request whose reply is not saved. The inner error is the exit status when it was not sent.
    async fn send(
        &self,
        batch: &Batch,
        draft: &Draft,
        loose: Option<&Path>,
        streams: bool,
    ) -> Result<Result<Reply, u8>> {
        if self.args.print_prompt {
            self.report.draft(Path::new("--prompt"), draft);
            return Ok(Err(0));
        }
        if let Some(status) = self.refusal(batch, draft.estimate(), loose).await {
            return Ok(Err(status));
        }
        self.front
            .emit(Event::Request { model: draft.model.as_ref().map_or("", |model| model.name()).to_owned() });
        let show = |delta: Delta| match delta {
            Delta::Text(text) if streams => self.front.emit(Event::Text { text: text.to_owned() }),
            Delta::Restart if streams => self.front.emit(Event::Restart),
            _ => {}
        };
        let reply = batch.ask(draft, &show).await;
        self.front.emit(Event::ReplyEnd);
        Ok(Ok(reply.inspect(|reply| self.report.spend(&reply.record))?))
    }
}
