//! Commands about conversations.

mod change;
mod look;

use super::{ANY, Command, command};
use crate::agent::{Error, Result};

pub const COMMANDS: &[Command] = &[
    command!("/thread-new", "[TITLE]", 0..=ANY, Nothing, change::new, "start a conversation (also --reset)"),
    command!("/thread-list", "[all] [N]", 0..=2, Nothing, look::list, "this project's, or all"),
    command!("/thread-which", "", 0..=0, Look, look::which, "this one's id and folder"),
    command!("/thread-switch", "[ID]", 0..=ANY, Nothing, change::switch, "go to another"),
    command!("/thread-rename", "TITLE", 1..=ANY, Latest, change::rename, "give this one a title"),
    command!("/thread-recall", "[N|ID]", 0..=ANY, Look, look::recall, "show it again, or its last N turns"),
    command!("/thread-fork", "[TURN]", 0..=1, Look, change::fork, "branch it and its files after a turn"),
    command!("/thread-edit", "[N]", 0..=1, Latest, change::edit, "edit a message or reply"),
    command!("/thread-search", "WORDS", 1..=ANY, Nothing, look::search, "search all conversations"),
    command!("/thread-delete", "[ID]", 0..=ANY, Look, change::delete, "delete this one, or another"),
    command!("/message-list", "", 0..=0, Look, look::messages, "its messages and replies"),
    command!("/run-list", "", 0..=0, Look, look::turns, "its turns, with tokens and cost"),
];

/// One of the numbers that `list` shows, or the last if none was typed.
fn number(typed: Option<&String>, last: usize, noun: &str, list: &str) -> Result<usize> {
    match typed.map_or(Ok(last), |typed| typed.parse()) {
        _ if last == 0 => Err(crate::conversation::Error::Empty.into()),
        Ok(number) if (1..=last).contains(&number) => Ok(number),
        _ => Err(Error::Usage(format!("give a {noun} from 1 to {last}; {list} shows them"))),
    }
}
