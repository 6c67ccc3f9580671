//! Which event goes where on the screen, and what it closes before it starts.

use super::Mode;
use super::render::layout::{self, Flow};
use super::render::markdown::Markdown;
use super::render::output::Output;
use super::render::style::{self, Span, Style};
use super::render::{block, diff, table};
use super::screen::{Mark, Screen, To};
use crate::agent::event::{self, BlockKind, Event, Outcome, Proposal};
use crate::support::text;
use crate::support::user::Level;

/// How much of a diff is shown when it applies without a question.
const UNASKED_DIFF_ROWS: usize = 40;

/// Text that arrives in pieces.
enum Stream {
    Reasoning(Flow),
    Reply(Box<Markdown>),
    /// A reply on its way to a file or a pipe, as the model wrote it.
    Source,
    Output(Box<Output>),
}

/// The block that the model is writing.
struct Draft {
    header: String,
    lines: usize,
    /// Without one, the block only counts its lines.
    script: Option<block::Script>,
}

/// A block, or its start, as it stands on the screen.
struct Shown {
    header: String,
    body: String,
    /// The screen's marks before and after it.
    top: Mark,
    end: Mark,
}

pub struct View {
    pub screen: Screen,
    mode: Mode,
    stream: Option<Stream>,
    draft: Option<Draft>,
    /// The last block shown, unless something came between its lines.
    shown: Option<Shown>,
    /// The end of its diff, kept until it is known whether the user must see it.
    rest: Vec<String>,
    holders: usize,
    postponed: Vec<Event>,
}

impl View {
    pub fn new(mode: Mode) -> Self {
        let screen = Screen::new();
        Self {
            screen,
            mode,
            stream: None,
            draft: None,
            shown: None,
            rest: vec![],
            holders: 0,
            postponed: vec![],
        }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Notice { .. } if self.holders > 0 => self.postponed.push(event),
            Event::Progress(progress) => self.screen.set_progress(Some(progress)),
            Event::Reasoning { text } => self.reasoning(&text),
            Event::Text { text } => self.reply(&text),
            Event::DraftLine { text } => self.draft_line(&text),
            Event::Output { text, .. } => self.output(&text),
            event => {
                self.end_stream();
                self.item(event);
            }
        }
    }

    /// Shows an event that stands by itself.
    fn item(&mut self, event: Event) {
        let (answer, aside) = (self.screen.look(To::Stdout), self.screen.look(To::Stderr));
        match event {
            Event::Request { model } => {
                self.draft = None;
                self.screen.set_activity(Some(model));
            }
            Event::Draft { kind, header } => self.start_draft(kind, header),
            Event::Restart => {
                self.draft = None;
                self.aside(style::DIM, "(the reply starts again)");
            }
            Event::ReplyEnd | Event::Done { .. } => self.screen.set_activity(None),
            Event::Block(block) => self.block(&block),
            Event::Started { .. } => self.screen.set_activity(Some("running · Ctrl-C stops it".to_owned())),
            Event::Result { outcome, summary, .. } => self.result(outcome, &summary),
            Event::TurnEnd { seconds, usage, cost } => {
                self.screen.set_activity(None);
                self.screen.gap(To::Stderr);
                let facts = usage.facts(seconds, cost).map(|fact| Span::new(style::DIM, fact));
                self.screen.lines(To::Stderr, &layout::facts(aside, &facts));
            }
            Event::Unmerged { files, added, removed } => {
                let mut facts = vec![Span::new(style::WARNING, event::unmerged(files, added, removed))];
                let merge = if self.mode == Mode::Repl { "MERGE" } else { "aish MERGE" };
                facts.extend([merge, "/diff", "/undo"].map(|command| Span::new(style::DIM, command)));
                self.screen.lines(To::Stderr, &layout::facts(aside, &facts));
            }
            Event::Recalled { from_user: true, text } => {
                self.screen.gap(To::Stdout);
                let mut flow = Flow::hanging(vec![Span::new(style::ACCENT, "❯ ")]);
                let lines = flow.push(answer, style::BOLD, text.trim_end()) + &flow.finish(answer);
                self.screen.write(To::Stdout, &lines);
            }
            Event::Recalled { from_user: false, text } => {
                self.reply(&text);
                self.end_stream();
            }
            Event::Report { text } => {
                self.screen.lines(To::Stdout, &layout::prose(answer, style::PLAIN, &text))
            }
            Event::Table { header, rows } => {
                if !header.is_empty() {
                    self.screen.gap(To::Stdout);
                }
                self.screen.lines(To::Stdout, &table::plain(answer, &header, &rows));
            }
            Event::Diff(change) if self.screen.is_terminal(To::Stdout) => {
                self.screen.gap(To::Stdout);
                let rows = diff::title(answer, None, &change) + &diff::rows(answer, &change).concat();
                self.screen.write(To::Stdout, &rows);
            }
            Event::Diff(change) => self.screen.lines(To::Stdout, &diff::patch(&change)),
            Event::Notice { level: Level::Info, text } => self.aside(style::PLAIN, &text),
            Event::Notice { level: Level::Warning, text } => self.aside(style::WARNING, &text),
            Event::Notice { level: Level::Error, text } => {
                self.aside(style::ERROR, &format!("error: {text}"))
            }
            Event::Progress(_)
            | Event::Reasoning { .. }
            | Event::Text { .. }
            | Event::DraftLine { .. }
            | Event::Output { .. } => {}
        }
    }

    fn aside(&mut self, style: Style, text: &str) {
        self.screen.lines(To::Stderr, &layout::prose(self.screen.look(To::Stderr), style, text));
    }

    fn reasoning(&mut self, mut text: &str) {
        if !matches!(self.stream, Some(Stream::Reasoning(_))) {
            text = text.trim_start();
            if text.is_empty() {
                return;
            }
            self.start_stream(To::Stderr, Stream::Reasoning(Flow::quoted(Span::new(style::DIM, "┊ "))));
        }
        if let Some(Stream::Reasoning(flow)) = &mut self.stream {
            let shown = flow.push(self.screen.look(To::Stderr), style::REASONING, text);
            self.screen.write(To::Stderr, &shown);
        }
    }

    fn reply(&mut self, mut text: &str) {
        let on_terminal = self.screen.is_terminal(To::Stdout);
        if !matches!(self.stream, Some(Stream::Reply(_) | Stream::Source)) {
            text = text.trim_start_matches(['\r', '\n']);
            if text.is_empty() {
                return;
            }
            self.start_stream(
                To::Stdout,
                if on_terminal { Stream::Reply(Box::default()) } else { Stream::Source },
            );
        }
        if let Some(Stream::Reply(markdown)) = &mut self.stream {
            let shown = markdown.push(self.screen.look(To::Stdout), text);
            self.screen.write(To::Stdout, &shown);
        } else {
            // The pipe may lead to this same terminal, where a spinner would erase its text.
            self.screen.set_activity(None);
            self.screen.write(To::Stdout, &text::visible(&text.replace('\r', "")));
        }
    }

    fn output(&mut self, text: &str) {
        if !matches!(self.stream, Some(Stream::Output(_))) {
            self.end_stream();
            self.stream = Some(Stream::Output(Box::default()));
        }
        if let Some(Stream::Output(output)) = &mut self.stream {
            let shown = output.push(self.screen.look(To::Stderr), text);
            self.screen.write(To::Stderr, &shown);
        }
    }

    fn start_stream(&mut self, to: To, stream: Stream) {
        self.end_stream();
        self.screen.gap(to);
        self.stream = Some(stream);
    }

    fn end_stream(&mut self) {
        let (to, rest) = match self.stream.take() {
            None => return,
            Some(Stream::Source) => (To::Stdout, String::new()),
            Some(Stream::Reply(mut reply)) => (To::Stdout, reply.finish(self.screen.look(To::Stdout))),
            Some(Stream::Reasoning(mut flow)) => (To::Stderr, flow.finish(self.screen.look(To::Stderr))),
            Some(Stream::Output(_)) => (To::Stderr, String::new()),
        };
        self.screen.write(to, &rest);
        self.screen.end_line(to);
    }

    fn start_draft(&mut self, kind: BlockKind, header: String) {
        let is_script = matches!(kind, BlockKind::Shell | BlockKind::Host | BlockKind::Background);
        // Later blocks wait for their turn, so that the screen has them in the order that they run.
        let streams = is_script && self.draft.is_none() && self.screen.is_terminal(To::Stderr);
        if streams {
            self.start_block(To::Stderr, &header, "");
        }
        let script = streams.then(|| block::Script::new(kind, &header));
        self.draft = Some(Draft { header, lines: 0, script });
    }

    fn draft_line(&mut self, line: &str) {
        let Some(draft) = &mut self.draft else { return };
        draft.lines += 1;
        let Some(script) = &mut draft.script else {
            let label = format!("{} · {}", draft.header, text::count(draft.lines, "line"));
            return self.screen.set_activity(Some(label));
        };
        let rows = script.line(self.screen.look(To::Stderr), line);
        self.continue_block(To::Stderr, &rows);
        self.shown.iter_mut().for_each(|shown| shown.body.extend([line, "\n"]));
    }

    fn start_block(&mut self, to: To, header: &str, body: &str) {
        self.screen.gap(to);
        let (header, body, top) = (header.to_owned(), body.to_owned(), self.screen.mark());
        self.shown = self.screen.is_terminal(to).then_some(Shown { header, body, top, end: top });
    }

    fn continue_block(&mut self, to: To, rows: &str) {
        let unbroken = self.shown.take().filter(|shown| shown.end == self.screen.mark());
        self.screen.lines(to, rows);
        self.shown = unbroken.map(|shown| Shown { end: self.screen.mark(), ..shown });
    }

    fn is_last_on_terminal(&self, block: &Proposal) -> bool {
        self.shown.as_ref().is_some_and(|shown| {
            shown.end == self.screen.mark()
                && shown.header == block.header
                && shown.body.trim_end_matches('\n') == block.body.trim_end_matches('\n')
        })
    }

    fn block(&mut self, block: &Proposal) {
        let look = self.screen.look(To::Stderr);
        self.rest.clear();
        if self.draft.take().is_none() || !self.is_last_on_terminal(block) {
            let mut rows = block::rows(look, block);
            if block.change.is_some() && block.warning.is_none() && rows.len() > UNASKED_DIFF_ROWS * 3 / 2 {
                self.rest = rows.split_off(UNASKED_DIFF_ROWS);
            }
            self.start_block(To::Stderr, &block.header, &block.body);
            self.continue_block(To::Stderr, &rows.concat());
        }
        self.continue_block(To::Stderr, &block::warning(look, block));
    }

    /// Makes sure that all of `block` is the last thing on the terminal.
    pub fn present(&mut self, block: &Proposal) {
        let look = self.screen.look(To::Tty);
        let mut rest = std::mem::take(&mut self.rest).concat();
        if !self.is_last_on_terminal(block) {
            self.start_block(To::Tty, &block.header, &block.body);
            rest = block::rows(look, block).concat() + &block::warning(look, block);
        }
        self.continue_block(To::Tty, &rest);
        if self.shown.take().is_some_and(|shown| self.screen.has_scrolled_past(shown.top)) {
            let note = "  This starts above the top of the screen; scroll up to read it all.";
            self.screen.lines(To::Tty, &layout::prose(look, style::WARNING, note));
        }
    }

    fn result(&mut self, outcome: Outcome, summary: &str) {
        self.screen.set_activity(None);
        let look = self.screen.look(To::Stderr);
        let rest = std::mem::take(&mut self.rest);
        if outcome != Outcome::Ok {
            self.screen.lines(To::Stderr, &rest.concat());
        } else if !rest.is_empty() {
            let more = format!("  … and {} · /diff shows all", text::count(rest.len(), "more line"));
            self.aside(style::DIM, &more);
        }
        let style = match outcome {
            Outcome::Ok | Outcome::Declined => style::DIM,
            Outcome::Failed => style::ERROR,
            Outcome::Skipped | Outcome::Interrupted => style::WARNING,
        };
        let mut flow = Flow::hanging(vec![Span::new(style::PLAIN, "  ")]);
        self.screen.lines(To::Stderr, &(flow.push(look, style, summary) + &flow.finish(look)));
    }

    pub fn hold(&mut self) {
        self.end_stream();
        self.screen.erase_spinner();
        self.holders += 1;
    }

    pub fn release(&mut self) {
        self.holders -= 1;
        for event in std::mem::take(&mut self.postponed) {
            self.show(event);
        }
    }

    /// Whether [`Self::tick`] may have something to do.
    pub fn is_busy(&self) -> bool {
        self.screen.has_spinner()
    }

    /// In a pause, shows the word that was held back for wrapping, and turns the spinner.
    pub fn tick(&mut self) -> bool {
        if self.holders == 0 && self.screen.is_idle() {
            let (to, held) = match &mut self.stream {
                Some(Stream::Reply(reply)) => (To::Stdout, reply.flush(self.screen.look(To::Stdout))),
                Some(Stream::Reasoning(flow)) => (To::Stderr, flow.flush(self.screen.look(To::Stderr))),
                Some(Stream::Source | Stream::Output(_)) | None => (To::Stderr, String::new()),
            };
            self.screen.write(to, &held);
            self.screen.draw_spinner();
        }
        self.is_busy()
    }
}
