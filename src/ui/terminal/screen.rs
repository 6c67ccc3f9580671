//! The three places that aish writes to, and the one line that is ever redrawn: the spinner's.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crossterm::Command;
use crossterm::cursor::MoveTo;
use crossterm::terminal::{Clear, ClearType};
use rustix::termios::{Winsize, tcgetwinsize};

use super::render::{Look, layout, style};
use super::tty::{self, Tty};
use crate::support::text;
use crate::support::user::Progress;

pub const FRAME: Duration = Duration::from_millis(80);
/// Shorter waits pass without a spinner, which would only flicker.
const PATIENCE: Duration = Duration::from_millis(150);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum To {
    Stdout,
    Stderr,
    /// The controlling terminal, wherever the other two lead.
    Tty,
}

/// Where the cursor is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// At the top, or after a blank line.
    AfterGap,
    LineStart,
    MidLine,
}

/// How much the terminal has shown so far, to tell whether something is still the last thing on it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    writes: usize,
    lines: usize,
}

pub struct Screen {
    is_terminal: [bool; 3],
    places: [Place; 3],
    dumb: bool,
    colour: bool,
    failure: Option<io::ErrorKind>,
    mark: Mark,
    written_at: Instant,
    activity: Option<(String, Instant)>,
    progress: Option<(Progress, Instant)>,
    spinner_drawn: bool,
}

impl Screen {
    pub fn new() -> Self {
        let dumb = tty::is_dumb();
        Self {
            is_terminal: [io::stdout().is_terminal(), io::stderr().is_terminal(), true],
            places: [Place::AfterGap; 3],
            dumb,
            colour: !dumb && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            failure: None,
            mark: Mark::default(),
            written_at: Instant::now(),
            activity: None,
            progress: None,
            spinner_drawn: false,
        }
    }

    pub fn is_terminal(&self, to: To) -> bool {
        self.is_terminal[to as usize]
    }

    pub fn look(&self, to: To) -> Look {
        if !self.is_terminal(to) {
            return Look::PLAIN;
        }
        let width = size(to).map_or(80, |size| size.ws_col.into());
        Look { width, styled: self.colour, redraws: !self.dumb }
    }

    pub fn failure(&self) -> Option<io::ErrorKind> {
        self.failure
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// Whether `mark` will be out of sight at the next question.
    pub fn has_scrolled_past(&self, mark: Mark) -> bool {
        size(To::Tty).is_some_and(|size| self.mark.lines - mark.lines >= usize::from(size.ws_row))
    }

    /// Streams that lead to the terminal share its cursor.
    fn place(&mut self, to: To) -> &mut Place {
        &mut self.places[if self.is_terminal(to) { To::Tty } else { to } as usize]
    }

    /// `text` is ready for the terminal: escaped, styled and wrapped.
    pub fn write(&mut self, to: To, text: &str) {
        if text.is_empty() {
            return;
        }
        self.erase_spinner();
        self.send(to, text);
        let place = self.place(to);
        *place = match text.strip_suffix('\n') {
            None => Place::MidLine,
            Some("") if *place != Place::MidLine => Place::AfterGap,
            Some(rest) if rest.ends_with('\n') => Place::AfterGap,
            Some(_) => Place::LineStart,
        };
        if self.is_terminal(to) {
            self.mark.writes += 1;
            self.mark.lines += text.matches('\n').count();
        }
        self.written_at = Instant::now();
    }

    /// Writes whole lines, starting on a fresh one.
    pub fn lines(&mut self, to: To, text: &str) {
        if !text.is_empty() {
            self.end_line(to);
            self.write(to, text);
        }
    }

    pub fn end_line(&mut self, to: To) {
        if *self.place(to) == Place::MidLine {
            self.write(to, "\n");
        }
    }

    /// Makes sure that a blank line comes before what is written next.
    pub fn gap(&mut self, to: To) {
        self.end_line(to);
        if *self.place(to) == Place::LineStart {
            self.write(to, "\n");
        }
    }

    /// Notes that the line editor has written a line.
    pub fn after_input(&mut self) {
        *self.place(To::Tty) = Place::LineStart;
        self.mark.writes += 1;
    }

    /// Moves to the start of a fresh line after another program, which may have stopped anywhere.
    pub fn find_line_start(&mut self) {
        if !self.dumb {
            // A line's worth of spaces wraps only if the cursor was not at the margin.
            let spaces = " ".repeat(self.look(To::Tty).width);
            self.send(To::Tty, &format!("{spaces}{ERASE_LINE}"));
        }
        self.after_input();
    }

    pub fn clear(&mut self) {
        if self.look(To::Stdout).redraws {
            let mut codes = String::new();
            _ = MoveTo(0, 0).write_ansi(&mut codes).and(Clear(ClearType::All).write_ansi(&mut codes));
            self.write(To::Stdout, &codes);
            *self.place(To::Stdout) = Place::AfterGap;
        }
    }

    fn send(&mut self, to: To, text: &str) {
        let bytes = text.as_bytes();
        match to {
            To::Stdout if self.failure.is_none() => {
                let mut stdout = io::stdout().lock();
                self.failure = stdout.write_all(bytes).and_then(|()| stdout.flush()).err().map(|e| e.kind());
            }
            To::Stdout => {}
            // Without these two there is nowhere to complain.
            To::Stderr => _ = io::stderr().write_all(bytes),
            To::Tty => _ = Tty::get().map(|tty| tty.file().write_all(bytes)),
        }
    }

    /// Says what aish is waiting for. The clock runs on when one activity replaces another.
    pub fn set_activity(&mut self, label: Option<String>) {
        let since = self.activity.take().map_or_else(Instant::now, |(_, since)| since);
        self.activity = label.map(|label| (label, since));
        if self.activity.is_none() {
            self.erase_spinner();
        }
    }

    pub fn set_progress(&mut self, progress: Option<Progress>) {
        let since = self.progress.take().map_or_else(Instant::now, |(_, since)| since);
        self.progress = progress.map(|progress| (progress, since));
        if self.progress.is_none() {
            self.erase_spinner();
        }
    }

    pub fn has_spinner(&self) -> bool {
        (self.activity.is_some() || self.progress.is_some()) && self.is_terminal(To::Stderr) && !self.dumb
    }

    pub fn is_idle(&self) -> bool {
        self.written_at.elapsed() >= PATIENCE
    }

    pub fn draw_spinner(&mut self) {
        let (label, since) = match (&self.progress, &self.activity) {
            (Some((Progress { label, fraction: Some(fraction) }, since)), _) => {
                (format!("{:.0}% · {label}", fraction * 100.0), since)
            }
            (Some((Progress { label, .. }, since)), _) | (None, Some((label, since))) => {
                (label.clone(), since)
            }
            (None, None) => return,
        };
        let waited = since.elapsed();
        if waited < PATIENCE || !self.has_spinner() || *self.place(To::Stderr) == Place::MidLine {
            return;
        }
        let frame = SPINNER[(waited.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let clock = if waited.as_secs() < 2 { String::new() } else { format!(" · {} s", waited.as_secs()) };
        let look = self.look(To::Stderr);
        let line = format!("{frame} {}{clock}", text::visible(&label).replace(['\n', '\t'], " "));
        let line = look.paint(style::DIM, &layout::shorten(&line, look.width.saturating_sub(1)));
        self.send(To::Stderr, &format!("\r{line}\x1b[K"));
        self.spinner_drawn = true;
    }

    pub fn erase_spinner(&mut self) {
        if std::mem::take(&mut self.spinner_drawn) {
            self.send(To::Stderr, ERASE_LINE);
        }
    }
}

fn size(to: To) -> Option<Winsize> {
    let size = match to {
        To::Stdout => tcgetwinsize(io::stdout()),
        To::Stderr => tcgetwinsize(io::stderr()),
        To::Tty => tcgetwinsize(Tty::get()?.file()),
    };
    size.ok().filter(|size| size.ws_col > 0 && size.ws_row > 0)
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.erase_spinner();
    }
}
