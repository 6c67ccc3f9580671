//! Replies become blocks; results become text. Nothing here touches the outside world.
//!
//! [`parse`] reads a whole reply. [`Reader`] reads one as it streams, and finds the same blocks.

mod fence;
mod reader;
pub mod result;
mod script;
#[cfg(test)]
mod tests;

pub use fence::hunk_marker;
pub use reader::{Piece, Reader, Reply, first_code, parse};

use crate::support::text::unquoted;

/// What a fence asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Shell,
    Host,
    Background,
    Write(String),
    Edit(String),
    Read,
    Find,
    Tool(String),
}

/// Why a block must not run, whatever it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// Its closing fence never came.
    Unfinished,
    /// The fence that seems to close it may be part of its body.
    Ambiguous,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub action: Action,
    /// Every line ends in `\n`.
    pub body: String,
    pub flaw: Option<Flaw>,
}

impl Action {
    /// The action that a fence's info string names, and any words after it that belong to the body.
    fn from_info(info: &str) -> Option<(Self, &str)> {
        let (word, rest) = info.split_once(char::is_whitespace).unwrap_or((info, ""));
        let rest = rest.trim();
        let name = || unquoted(rest).to_owned();
        let action = match word.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "shell" | "zsh" => match rest.to_ascii_lowercase().as_str() {
                "" => Self::Shell,
                "host" => Self::Host,
                "background" => Self::Background,
                _ => return None,
            },
            "write" => Self::Write(name()),
            "edit" => Self::Edit(name()),
            "tool" => Self::Tool(name()),
            "read" => return Some((Self::Read, rest)),
            "find" => return Some((Self::Find, rest)),
            _ => return None,
        };
        Some((action, ""))
    }

    /// The fence's info string, in its plainest spelling.
    pub fn header(&self) -> String {
        match self {
            Self::Shell => "sh".to_owned(),
            Self::Host => "sh host".to_owned(),
            Self::Background => "sh background".to_owned(),
            Self::Write(path) => format!("write {path}"),
            Self::Edit(path) => format!("edit {path}"),
            Self::Read => "read".to_owned(),
            Self::Find => "find".to_owned(),
            Self::Tool(name) => format!("tool {name}"),
        }
    }

    pub fn is_script(&self) -> bool {
        matches!(self, Self::Shell | Self::Host | Self::Background)
    }
}
