//! The terminal front end: ordinary scrollback, appended to and never repainted.
//!
//! ```ignore
//! let terminal = Terminal::new(Mode::Repl);      // an Arc; it is a Frontend and a User
//! let mut reader = Reader::new(terminal.clone(), home.data.join("history"));
//! let completions = Completions { folder, words: Box::new(|before| candidates(before)) };
//! match reader.read("plan", "", completions).await {
//!     Input::Line { text, pasted } => reader.remember(&text),   // unless it holds a secret
//!     Input::Interrupted => {}
//!     Input::End => {}
//! }
//! tokio::select! { _ = turn => {}, error = terminal.closed() => {} }
//! ```
//!
//! A front end that prints events its own way can pass on questions alone: a block that is not on
//! the terminal yet is shown before it is asked about. The terminal's mode is restored on any exit,
//! on a panic and around Ctrl-Z; SIGTERM and SIGHUP are for the caller to turn into an exit.

mod complete;
mod editor;
mod keys;
mod questions;
mod reader;
mod render;
mod screen;
mod tty;
mod view;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::thread::{self, Thread};

use tokio::sync::Notify;

pub use self::complete::Completions;
use self::keys::Keyboard;
pub use self::reader::{Input, Reader};
pub use self::render::{code::Highlighter, style};
use self::tty::{Setting, Tty};
use self::view::View;
use crate::agent::event::{Event, Proposal};
use crate::agent::frontend::{Approval, Frontend};
use crate::support::change::FileChange;
use crate::support::sync::lock;
use crate::support::user::{Level, Progress, User};

/// Either way, the model's text and commands' answers go to stdout, and the rest to stderr.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Owns the keyboard throughout, so that early typing is kept and does not garble the output.
    Repl,
    /// Touches the keyboard only to ask, so that it can share a pipeline with a pager.
    OneTurn,
}

type Listener = Box<dyn FnMut(&Event) + Send>;

pub struct Terminal {
    view: Mutex<View>,
    keyboard: Mutex<Keyboard>,
    /// Held for the length of a question, so that two never compete for a key.
    asking: tokio::sync::Mutex<()>,
    ticker: OnceLock<Option<Thread>>,
    write_failed: Notify,
    listener: Mutex<Option<Listener>>,
    this: Weak<Self>,
    _quiet: Option<tty::Guard>,
}

impl Terminal {
    pub fn new(mode: Mode) -> Arc<Self> {
        let tty = if mode == Mode::Repl { Tty::get() } else { None };
        Arc::new_cyclic(|this| Self {
            view: Mutex::new(View::new(mode)),
            keyboard: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
            ticker: OnceLock::new(),
            write_failed: Notify::new(),
            listener: Mutex::default(),
            this: this.clone(),
            _quiet: tty.map(|tty| tty.set(Setting::Quiet)),
        })
    }

    /// Passes each event to `listener` too, in place of any earlier one.
    pub fn set_listener(&self, listener: Listener) {
        *lock(&self.listener) = Some(listener);
    }

    pub fn clear(&self) {
        self.view().screen.clear();
    }

    /// Why stdout took no more, if that has happened. A broken pipe deserves no message.
    pub fn write_error(&self) -> Option<io::ErrorKind> {
        self.view().screen.failure()
    }

    /// Waits for [`Self::write_error`].
    pub async fn closed(&self) -> io::ErrorKind {
        loop {
            match self.write_error() {
                Some(kind) => return kind,
                None => self.write_failed.notified().await,
            }
        }
    }

    fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.view)
    }

    /// Keeps the spinner and stray notices off the screen while something else is using it.
    fn hold(&self) -> Held<'_> {
        self.view().hold();
        Held(self)
    }

    /// Starts or wakes the thread that turns the spinner.
    fn animate(&self) {
        let ticker = self.ticker.get_or_init(|| {
            let this = self.this.clone();
            let spawned = thread::Builder::new().name("spinner".to_owned()).spawn(move || {
                while let Some(busy) = this.upgrade().map(|terminal| terminal.view().tick()) {
                    if busy { thread::sleep(screen::FRAME) } else { thread::park() }
                }
            });
            spawned.ok().map(|handle| handle.thread().clone())
        });
        if let Some(ticker) = ticker {
            ticker.unpark();
        }
    }
}

struct Held<'a>(&'a Terminal);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.view().release();
    }
}

/// The terminal while another program has it.
struct Lent<'a> {
    _ordinary: tty::Guard,
    held: Held<'a>,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.held.0.view().screen.find_line_start();
    }
}

#[async_trait::async_trait]
impl Frontend for Terminal {
    fn can_ask(&self) -> bool {
        Tty::get().is_some()
    }

    fn emit(&self, event: Event) {
        lock(&self.listener).iter_mut().for_each(|listener| listener(&event));
        let mut view = self.view();
        view.show(event);
        if view.screen.failure().is_some() {
            self.write_failed.notify_one();
        }
        if view.is_busy() {
            self.animate();
        }
    }

    async fn approve(&self, block: &Proposal, diff_tool: Option<&str>) -> Approval {
        match self.dialogue().await {
            Some(dialogue) => dialogue.approve(block, diff_tool).await,
            None => Approval::Unanswered,
        }
    }

    async fn compare(&self, change: &FileChange, diff_tool: &str) -> bool {
        let reviewed = editor::review(self, diff_tool, change).await;
        if matches!(reviewed, Ok(Some(_))) {
            self.notice(
                Level::Warning,
                "/diff shows copies, so what you saved was not kept; edit with :$EDITOR FILE",
            );
        }
        reviewed.inspect_err(|error| self.notice(Level::Warning, &error.to_string())).is_ok()
    }

    async fn edit(&self, text: &str, extension: &str) -> Option<String> {
        let edited = editor::edit_text(self, text, extension).await;
        edited.inspect_err(|error| self.notice(Level::Warning, &error.to_string())).ok()
    }

    fn lend_terminal(&self) -> Option<Box<dyn Send + '_>> {
        let tty = Tty::get()?;
        Some(Box::new(Lent { held: self.hold(), _ordinary: tty.set(Setting::Ordinary) }))
    }
}

#[async_trait::async_trait]
impl User for Terminal {
    fn notice(&self, level: Level, text: &str) {
        self.emit(Event::Notice { level, text: text.to_owned() });
    }

    fn progress(&self, progress: Option<Progress>) {
        match progress {
            Some(progress) => self.emit(Event::Progress(progress)),
            None => self.view().screen.set_progress(None),
        }
    }

    async fn confirm(&self, question: &str) -> Option<bool> {
        self.dialogue().await?.confirm(question).await
    }

    async fn choose(&self, question: &str, choices: &[String]) -> Option<usize> {
        self.dialogue().await?.choose(question, choices).await
    }

    async fn secret(&self, question: &str) -> Option<String> {
        self.dialogue().await?.secret(question).await
    }
}
