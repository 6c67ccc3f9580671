//! What a typed line means, and the commands that every front end shares.
//!
//! [`parse`] turns a line into a [`Line`], and [`run`] carries it out on a session. Commands answer
//! with events, like the turn loop.

mod assistants;
mod complete;
mod context;
mod general;
mod help;
mod line;
pub mod saved;
mod shell;
mod threads;
mod work;

use std::ops::RangeInclusive;

use futures_util::future::BoxFuture;

pub use complete::Completer;
pub use line::{Line, holds_key, parse};

use crate::agent::{Ending, Error, Result, Session};

type Handler = for<'a> fn(&'a mut Session, Vec<String>) -> BoxFuture<'a, Result<Ending>>;

pub struct Command {
    pub name: &'static str,
    /// Its arguments, as `-h` shows them.
    pub usage: &'static str,
    pub help: &'static str,
    /// How many words it takes.
    words: RangeInclusive<usize>,
    pub needs: Needs,
    run: Handler,
}

/// Which conversation a command gets when it is given on the command line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// None, so it works while another aish is running.
    Nothing,
    /// The latest, but only to read.
    Look,
    Latest,
    /// The one with unmerged work, else the latest.
    Work,
}

const ANY: usize = usize::MAX;

/// A row of a command table: `command!("/undo", "[N]", 0..=1, Latest, undo, "take back steps")`.
macro_rules! command {
    ($name:literal, $usage:literal, $words:expr, $needs:ident, $run:path, $help:literal) => {
        $crate::commands::Command {
            name: $name,
            usage: $usage,
            help: $help,
            words: $words,
            needs: $crate::commands::Needs::$needs,
            run: |session, words| Box::pin($run(session, words)),
        }
    };
}
use command;

/// Every command, in the order that `-h` lists them.
pub fn all() -> impl Iterator<Item = &'static Command> {
    [
        work::COMMANDS,
        shell::COMMANDS,
        context::COMMANDS,
        threads::COMMANDS,
        assistants::COMMANDS,
        general::COMMANDS,
    ]
    .into_iter()
    .flatten()
}

pub async fn run(session: &mut Session, line: Line) -> Result<Ending> {
    match line {
        Line::Empty | Line::Exit | Line::Clear => Ok(Ending::Done),
        Line::Record => Err(Error::Usage("/r is for the REPL; run aish".to_owned())),
        Line::Message(text) => assistants::send(session, &text).await,
        Line::Saved(prompt, words) => session.send(&prompt.message(&words)?).await,
        Line::Options(options) => general::set_options(session, options).await,
        Line::Command(command, words) => (command.run)(session, words).await,
        Line::Shell(script) => session.run_for_user(&script).await,
        Line::Mistake(text) => Err(Error::Usage(text)),
    }
}
