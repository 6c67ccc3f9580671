//! The input prompt: line editing, history, pastes and long messages.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{
    Behavior, Cmd, CompletionType, ConditionalEventHandler, Config, Context, Editor, Event, EventContext,
    EventHandler, KeyCode, KeyEvent, Modifiers, RepeatCount,
};

use super::Terminal;
use super::complete::Completions;
use super::render::style;
use super::screen::To;
use super::tty::{self, Setting, Tty};
use crate::agent::frontend::Frontend;
use crate::support::sync::lock;
use crate::support::user::{Level, User};
use crate::support::{files, text};

const HISTORY_LINES: usize = 2000;
/// Longer messages are pastes, which would only slow the next start.
const LONGEST_REMEMBERED: usize = 8 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Input {
    Line {
        text: String,
        /// Whether the line starts with a paste. Pasting an argument after a typed command does not count.
        pasted: bool,
    },
    Interrupted,
    End,
}

type LineEditor = Editor<Helper, FileHistory>;

pub struct Reader {
    terminal: Arc<Terminal>,
    history: PathBuf,
    editor: Option<LineEditor>,
    line: Arc<Mutex<LineState>>,
    /// How many prompts in a row ended in Ctrl-C.
    interruptions: usize,
}

impl Reader {
    pub fn new(terminal: Arc<Terminal>, history: PathBuf) -> Self {
        Self { terminal, history, editor: None, line: Arc::default(), interruptions: 0 }
    }

    /// Reads a message at `LABEL ❯ `, starting from `initial` and whatever was typed ahead of a question.
    pub async fn read(&mut self, label: &str, initial: &str, completions: Completions) -> Input {
        let aside = lock(&self.terminal.keyboard).take_aside();
        let said_yes = std::mem::take(&mut lock(&self.terminal.keyboard).said_yes);
        let ends_yes = |line: &str| said_yes && super::keys::ends_yes(line);
        let typed: Vec<&str> = aside.text.lines().filter(|line| !ends_yes(line)).collect();
        let mut text = format!("{initial}{}", typed.join("\n").trim_end_matches('\n'));
        *lock(&self.line) = LineState { pasted: aside.pasted && initial.is_empty(), ..LineState::default() };
        let Some(mut editor) = self.editor.take().or_else(|| self.open()) else { return Input::End };
        editor.set_helper(Some(Helper(Some(completions))));
        let input = loop {
            let prompt = self.prompt(label);
            let held = self.terminal.hold();
            let Some((returned, line)) = read_line(editor, prompt, text).await else { return Input::End };
            self.terminal.view().screen.after_input();
            drop(held);
            editor = returned;
            let state = std::mem::take(&mut *lock(&self.line));
            match line {
                Ok(line) if state.wants_editor => {
                    let line = state.join(line);
                    text = self.terminal.edit(&line, "md").await.unwrap_or(line).trim_end().to_owned();
                }
                Ok(line) if ends_yes(&line) => text = String::new(),
                Ok(line) => break Input::Line { pasted: state.pasted, text: state.join(line) },
                Err(ReadlineError::Interrupted) => break Input::Interrupted,
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    self.terminal
                        .notice(Level::Warning, "That was not UTF-8; check the terminal's encoding.");
                    break Input::Interrupted;
                }
                Err(_) => break Input::End,
            }
        };
        self.editor = Some(editor);
        self.interruptions = if input == Input::Interrupted { self.interruptions + 1 } else { 0 };
        if self.interruptions == 2 {
            self.terminal.notice(Level::Info, "Ctrl-D or /exit leaves.");
        }
        input
    }

    /// Adds a line to the history, unless it starts with a space.
    pub fn remember(&mut self, line: &str) {
        let Some(editor) = &mut self.editor else { return };
        if line.len() > LONGEST_REMEMBERED || !editor.add_history_entry(line).unwrap_or(false) {
            return;
        }
        // Left to make the file, rustyline would change the umask under every other thread.
        if !self.history.exists() {
            let made = self.history.parent().map_or(Ok(()), files::private_dir);
            _ = made.and_then(|()| files::write_private(&self.history, b"#V2\n"));
        }
        if let Err(error) = editor.append_history(&self.history) {
            tracing::debug!("cannot save the history: {error}");
        }
    }

    fn open(&self) -> Option<LineEditor> {
        let mut editor = new_editor(&self.line)?;
        if let Err(error) = editor.load_history(&self.history) {
            tracing::debug!("cannot load the history: {error}");
        }
        Some(editor)
    }

    /// As measured, and as shown.
    fn prompt(&self, label: &str) -> (String, String) {
        let screen = &mut self.terminal.view().screen;
        screen.end_line(To::Tty);
        let look = screen.look(To::Tty);
        let label = if label.is_empty() { String::new() } else { format!("{} ", text::visible(label)) };
        (format!("{label}❯ "), look.paint(style::DIM, &label) + &look.paint(style::ACCENT, "❯ "))
    }
}

/// A line with no history or completion. `None` is an interruption.
pub async fn short_answer(prompt: String, initial: String) -> Option<String> {
    match read_line(new_editor(&Arc::default())?, (prompt.clone(), prompt), initial).await?.1 {
        Ok(line) => Some(line),
        Err(ReadlineError::Eof) => Some(String::new()),
        Err(_) => None,
    }
}

fn new_editor(line: &Arc<Mutex<LineState>>) -> Option<LineEditor> {
    let config = Config::builder()
        .behavior(Behavior::PreferTerm)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .bell_style(rustyline::config::BellStyle::None)
        .history_ignore_space(true)
        // Pastes are marked for the whole session, not only at the prompt.
        .bracketed_paste(false)
        .max_history_size(HISTORY_LINES);
    let mut editor = LineEditor::with_config(config.ok()?.build()).ok()?;
    editor.set_helper(Some(Helper(None)));
    for event in [Event::Any, Event::KeySeq(vec![KeyEvent::ctrl('X'), KeyEvent::ctrl('E')])] {
        editor.bind_sequence(event, EventHandler::Conditional(Box::new(Bindings(line.clone()))));
    }
    Some(editor)
}

/// Reads on a thread of its own, which unlike one of the runtime's does not hold up an exit.
async fn read_line(
    mut editor: LineEditor,
    prompt: (String, String),
    initial: String,
) -> Option<(LineEditor, rustyline::Result<String>)> {
    // On these, rustyline leaves the echo and the editing to the kernel.
    let unsupported = std::env::var("TERM").is_ok_and(|name| ["dumb", "cons25", "emacs"].contains(&&*name));
    let _ordinary = Tty::get().filter(|_| unsupported).map(|tty| tty.set(Setting::Ordinary));
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let read = move || {
        let line = match unsupported {
            true => editor.readline(&(prompt.0 + &initial)).map(|rest| initial + &rest),
            false => editor.readline_with_initial(&prompt, (&initial, "")),
        };
        _ = sender.send((editor, line));
    };
    std::thread::Builder::new().name("prompt".to_owned()).spawn(read).ok()?;
    receiver.await.ok()
}

/// What the keys have said about the line, beyond its text.
#[derive(Default)]
struct LineState {
    pasted: bool,
    wants_editor: bool,
    /// Where a backslash was typed only to get a new line.
    continuations: Vec<usize>,
    after_backslash: bool,
}

impl LineState {
    fn join(&self, mut line: String) -> String {
        // The shell needs its backslashes.
        if !line.starts_with([':', '!']) {
            for &at in self.continuations.iter().rev() {
                if line.get(at..at + 2) == Some("\\\n") {
                    line.remove(at);
                }
            }
        }
        line
    }
}

struct Bindings(Arc<Mutex<LineState>>);

impl ConditionalEventHandler for Bindings {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let mut state = lock(&self.0);
        let key = *event.get(0)?;
        let is_paste = key.0 == KeyCode::BracketedPasteStart;
        if context.line().is_empty() || is_paste && context.line()[..context.pos()].trim().is_empty() {
            state.pasted = is_paste;
        }
        let after_backslash = std::mem::replace(&mut state.after_backslash, key.0 == KeyCode::Char('\\'));
        match key {
            _ if event.get(1).is_some() || key == KeyEvent::alt('e') => {
                state.wants_editor = true;
                Some(Cmd::AcceptLine)
            }
            KeyEvent(KeyCode::Enter, Modifiers::ALT | Modifiers::CTRL_ALT) => Some(Cmd::Newline),
            _ if after_backslash
                && (key == KeyEvent(KeyCode::Enter, Modifiers::NONE) || key == KeyEvent::ctrl('J')) =>
            {
                state.continuations.push(context.pos().saturating_sub(1));
                Some(Cmd::Newline)
            }
            _ if key == KeyEvent::ctrl('Z') => {
                tty::suspend();
                Some(Cmd::Repaint)
            }
            _ => None,
        }
    }
}

struct Helper(Option<Completions>);

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(self.0.as_ref().map_or((at, Vec::new()), |completions| completions.complete(&line[..at])))
    }
}

impl Highlighter for Helper {
    /// Pasted text may hold control codes. Each is drawn as one cell, where the editor counts none.
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let is_code = |c: char| c.is_control() && c != '\n' && c != '\t';
        if line.contains(is_code) {
            Cow::Owned(line.replace(is_code, "\u{fffd}"))
        } else {
            Cow::Borrowed(line)
        }
    }
}

impl Hinter for Helper {
    type Hint = String;
}

impl Validator for Helper {}

impl rustyline::Helper for Helper {}
