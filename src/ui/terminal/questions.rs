//! Questions on the controlling terminal. Only a key pressed after a question appears can answer it.

use std::time::{Duration, Instant};

use super::keys::{Key, Typed, ends_yes};
use super::render::layout::{self, Flow};
use super::render::style::{self, Span, Style};
use super::screen::To;
use super::tty::{self, Setting, Tty};
use super::{Held, Terminal, editor, reader};
use crate::agent::event::{BlockKind, Proposal};
use crate::agent::frontend::Approval;
use crate::support::sync::lock;

/// A question waits for a pause this long in the user's typing, so that it does not catch a letter.
const TYPING_PAUSE: Duration = Duration::from_millis(600);
/// How long a wait for a key can outlive a question that was dropped.
const KEY_WAIT: Duration = Duration::from_millis(100);

/// How long `a` and `e` wait to see whether they start a word, such as "abort".
const LETTER_GAP: Duration = Duration::from_millis(350);

const HELP: &str = "  y  yes
  n  no; you can then say why
  e  edit it first
  a  yes, and to this turn's later confined blocks, which run without the network
  Ctrl-C stops the turn";

/// What a question that takes one key was given.
enum Pressed {
    Offered(char),
    /// The start of a word, whose later letters must not answer: "wait" has an `a`.
    Other(char),
}

/// The terminal, taken for one question.
pub struct Dialogue<'a> {
    terminal: &'a Terminal,
    tty: &'static Tty,
    _keys: tty::Guard,
    _held: Held<'a>,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Drop for Dialogue<'_> {
    fn drop(&mut self) {
        self.terminal.view().screen.end_line(To::Tty);
    }
}

impl Terminal {
    pub(super) async fn dialogue(&self) -> Option<Dialogue<'_>> {
        let tty = Tty::get()?;
        let _turn = self.asking.lock().await;
        Some(Dialogue { terminal: self, tty, _held: self.hold(), _keys: tty.set(Setting::Keys), _turn })
    }
}

impl Dialogue<'_> {
    pub async fn approve(&self, block: &Proposal, diff_tool: Option<&str>) -> Approval {
        self.terminal.view().present(block);
        if let (Some(tool), Some(change)) = (diff_tool, &block.change) {
            self.say(
                style::DIM,
                &format!("  In {tool}, save to apply your version, or close it to be asked."),
            );
            match editor::review(self.terminal, tool, change).await {
                Ok(Some(saved)) => return Approval::Saved(saved),
                Ok(None) => {}
                Err(error) => self.say(style::WARNING, &error.to_string()),
            }
        }
        let verb = if matches!(block.kind, BlockKind::Write | BlockKind::Edit) { "Apply?" } else { "Run?" };
        loop {
            match self.press(verb, "[y/n/e/a/?]", "ynea?").await {
                None => return Approval::Interrupted,
                Some(Pressed::Offered('y')) => return Approval::Yes,
                Some(Pressed::Offered('a')) => return Approval::All,
                Some(Pressed::Other(first)) => match self.line("No, because (or y): ", Some(first)).await {
                    None => return Approval::Interrupted,
                    Some(why) if why.is_empty() || ends_yes(&why) => {}
                    Some(why) if ["y", "yes"].iter().any(|yes| why.eq_ignore_ascii_case(yes)) => {
                        return Approval::Yes;
                    }
                    why => return Approval::No(why),
                },
                Some(Pressed::Offered('n')) => {
                    let Some(why) = self.line("Why not? (Enter to skip) ", None).await else {
                        return Approval::Interrupted;
                    };
                    // The key may have been the start of "no".
                    let is_no = why.split(|c: char| !c.is_alphanumeric()).next() == Some("o");
                    return Approval::No(
                        Some(if is_no { format!("n{why}") } else { why }).filter(|why| !why.is_empty()),
                    );
                }
                Some(Pressed::Offered('e')) => match editor::revise(self.terminal, block, diff_tool).await {
                    Ok(Some(revised)) => return revised,
                    Ok(None) => self.say(style::DIM, "  unchanged"),
                    Err(error) => self.say(style::WARNING, &error.to_string()),
                },
                Some(_) => self.say(style::DIM, HELP),
            }
        }
    }

    pub async fn confirm(&self, question: &str) -> Option<bool> {
        self.one_key(self.introduce(question), "[y/n]", "yn").await.map(|key| key == 'y')
    }

    pub async fn choose(&self, question: &str, choices: &[String]) -> Option<usize> {
        if choices.is_empty() {
            return None;
        }
        self.say(style::BOLD, self.introduce(question));
        let digits = choices.len().to_string().len();
        for (index, choice) in choices.iter().enumerate() {
            let screen = &mut self.terminal.view().screen;
            let look = screen.look(To::Tty);
            let mut flow =
                Flow::hanging(vec![Span::new(style::ACCENT, format!("  {:digits$}  ", index + 1))]);
            screen.write(To::Tty, &(flow.push(look, style::PLAIN, choice) + &flow.finish(look)));
        }
        let range = format!("[1-{}]", choices.len());
        loop {
            let answer = match "123456789".get(..choices.len()) {
                Some(keys) => self.one_key("Which?", &range, keys).await?.to_string(),
                None => {
                    self.settle().await;
                    self.line(&format!("Which? {range} "), None).await?
                }
            };
            if let Some(number) = answer.parse().ok().filter(|number| (1..=choices.len()).contains(number)) {
                return Some(number - 1);
            }
        }
    }

    pub async fn secret(&self, question: &str) -> Option<String> {
        let question = self.introduce(question);
        self.settle().await;
        let mut typed = Typed::default();
        self.prompt(question);
        loop {
            match self.key(question).await {
                Key::Interrupt | Key::Escape => return None,
                Key::Enter => return Some(typed.text.trim().to_owned()),
                key => typed.push(key),
            }
        }
    }

    /// Shows all but the last line, and returns that.
    fn introduce<'q>(&self, question: &'q str) -> &'q str {
        self.terminal.view().screen.gap(To::Tty);
        let question = question.trim_end();
        let Some((before, last)) = question.rsplit_once('\n') else { return question };
        self.say(style::PLAIN, before);
        last
    }

    fn say(&self, style: Style, text: &str) {
        let screen = &mut self.terminal.view().screen;
        screen.lines(To::Tty, &layout::prose(screen.look(To::Tty), style, text));
    }

    fn prompt(&self, question: &str) {
        let screen = &mut self.terminal.view().screen;
        let look = screen.look(To::Tty);
        // One style throughout, so that the prompt is one run of text to a screen reader or a script.
        let lines = layout::prose(look, style::PLAIN, question);
        screen.lines(To::Tty, &look.paint(style::BOLD, &format!("{} ", lines.trim_end())));
    }

    /// Sets aside what was typed before the question, and waits until the typing stops.
    async fn settle(&self) {
        while lock(&self.terminal.keyboard).set_aside(self.tty) {
            tokio::time::sleep(TYPING_PAUSE).await;
        }
        self.tty.take_resumed();
    }

    /// `None` is an interruption.
    async fn one_key(&self, question: &str, hint: &str, keys: &str) -> Option<char> {
        loop {
            match self.press(question, hint, keys).await? {
                Pressed::Offered(key) => return Some(key),
                Pressed::Other(first) => self.line("Not an answer (Enter to go back): ", Some(first)).await?,
            };
        }
    }

    async fn press(&self, question: &str, hint: &str, keys: &str) -> Option<Pressed> {
        let (question, is_list) = (&format!("{question} {hint}"), !keys.contains('y'));
        self.settle().await;
        self.prompt(question);
        let answer = loop {
            match self.key(question).await {
                Key::Char(key @ ('a' | 'A' | 'e' | 'E')) if !is_list && self.letter_follows().await => {
                    break Some(Pressed::Other(key));
                }
                Key::Char(key) if keys.contains(key.to_ascii_lowercase()) => {
                    break Some(Pressed::Offered(key.to_ascii_lowercase()));
                }
                Key::Char(key) if !is_list && !key.is_whitespace() => break Some(Pressed::Other(key)),
                Key::Interrupt => break None,
                // Only at a list. On a slow link an arrow key can arrive as this, and must not stop a turn.
                Key::Escape if is_list => break None,
                paste @ Key::Paste(_) => lock(&self.terminal.keyboard).aside.push(paste),
                _ => {}
            }
        };
        lock(&self.terminal.keyboard).said_yes |= matches!(answer, Some(Pressed::Offered('y')));
        let echo = match answer {
            Some(Pressed::Offered(key)) => key.to_string(),
            Some(Pressed::Other(_)) => String::new(),
            None => "^C".to_owned(),
        };
        self.terminal.view().screen.write(To::Tty, &format!("{echo}\n"));
        answer
    }

    async fn letter_follows(&self) -> bool {
        let (tty, asked) = (self.tty, Instant::now());
        loop {
            let next = lock(&self.terminal.keyboard).peek(tty);
            if next.is_some() || asked.elapsed() >= LETTER_GAP {
                return next.is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b' ');
            }
            tokio::time::sleep(LETTER_GAP / 20).await;
        }
    }

    async fn key(&self, question: &str) -> Key {
        let tty = self.tty;
        loop {
            if let Some(key) = lock(&self.terminal.keyboard).next(tty) {
                return key;
            }
            if !tokio::task::spawn_blocking(|| tty.wait(KEY_WAIT)).await.unwrap_or(false) {
                return Key::Interrupt;
            }
            if tty.take_resumed() {
                self.prompt(question);
            }
        }
    }

    /// A line with the usual editing keys. `None` is an interruption.
    async fn line(&self, prompt: &str, first: Option<char>) -> Option<String> {
        // What came in one burst with the key that led here, as in `n⏎`, starts the line.
        let mut typed = Typed { text: String::from_iter(first), pasted: false };
        loop {
            let key = lock(&self.terminal.keyboard).next(self.tty);
            match key {
                Some(Key::Enter) => return Some(typed.text.trim().to_owned()),
                Some(Key::Interrupt) => return None,
                Some(key) => typed.push(key),
                None => break,
            }
        }
        let line = reader::short_answer(prompt.to_owned(), typed.text).await;
        self.terminal.view().screen.after_input();
        line.map(|line| line.trim().to_owned())
    }
}
