//! Messages, replies and turns, as they are in memory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Chain, Error};
use crate::support::files::At;
use crate::support::home::{fingerprint, resolve};

/// A message and the reply to it.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub message: Message,
    pub reply: Option<Reply>,
    /// Whether aish saved the message from a conversation. Otherwise it is a prompt that someone wrote.
    pub is_saved: bool,
    pub path: PathBuf,
    /// The same as `path` in a combined file.
    pub reply_path: PathBuf,
}

/// All but `text` is kept under `aish:` in the front matter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    #[serde(skip)]
    pub text: String,
    pub kind: Kind,
    /// How the turn that this message began ended. `None` while it runs, or if aish was killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TurnStatus>,
    /// How that turn left the files, if it or the user changed any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Attachment>,
    /// What aish told the model along with the message, which the user did not type.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub notes: String,
}

impl Message {
    pub fn typed(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn results(text: impl Into<String>) -> Self {
        Self { kind: Kind::Results, ..Self::typed(text) }
    }

    /// The notes, then the text.
    pub fn for_model(&self) -> String {
        match self.notes.as_str() {
            "" => self.text.clone(),
            notes => format!("{notes}\n\n{}", self.text),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Typed,
    /// What came of the blocks in the reply before.
    Results,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Completed,
    /// It needs the user: a question with no terminal, a limit, a test that still fails.
    Stopped,
    Interrupted,
    Failed,
}

/// An image or document, made by [`Thread::attach`](super::Thread::attach).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// What the user called it.
    pub name: String,
    pub mime: String,
    /// Its name among the conversation's media.
    file: String,
}

impl Attachment {
    pub(super) fn new(name: &str, mime: &str, bytes: &[u8]) -> Self {
        let kind =
            mime.rsplit('/').next().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        Self {
            name: name.to_owned(),
            mime: mime.to_owned(),
            file: format!("{}.{kind}", &fingerprint(bytes)[..16]),
        }
    }

    pub(super) fn path(&self, folder: &Path) -> PathBuf {
        folder.join(".media").join(Path::new(&self.file).file_name().unwrap_or_default())
    }

    /// Its bytes, from the conversation in `folder`. A link there could lead to any file, and is refused.
    pub fn read(&self, folder: &Path) -> Result<Vec<u8>, Error> {
        let path = self.path(folder);
        if resolve(&path) != self.path(&resolve(folder)) {
            return Err(Error::Outside(resolve(&path)));
        }
        Ok(std::fs::read(&path).at("read", &path)?)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub record: Record,
}

impl Reply {
    /// Whether the text is not what aish wrote: someone edited it, or wrote it in the first place.
    pub fn is_edited(&self) -> bool {
        self.record.written.as_ref().is_none_or(|written| *written != Chain::of(&self.text).hex())
    }
}

/// A reply's front matter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub model: String,
    /// Counts the cached tokens too.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// In US dollars, when the price is known.
    pub cost: Option<f64>,
    pub seconds: f64,
    pub finish: Finish,
    /// When it was saved. This and the fingerprints below are filled in on saving.
    pub time: Option<String>,
    /// Fingerprint of the system text, history and prompt.
    pub inputs: Option<String>,
    /// Fingerprint of the model and its options, when `aish gen` made the reply.
    pub options: Option<String>,
    /// Fingerprint of the reply as the model gave it.
    pub written: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Finish {
    #[default]
    Complete,
    /// The token limit cut it short.
    Length,
    /// The user stopped it.
    Interrupted,
    /// The stream broke, or the service refused to go on.
    Failed,
}

/// A typed message and every exchange up to the next one.
#[derive(Clone, Copy, Debug)]
pub struct Turn<'a> {
    /// Where it starts among the conversation's exchanges.
    pub start: usize,
    pub message: &'a Message,
    pub exchanges: &'a [Exchange],
}

impl Turn<'_> {
    /// `None` for a turn that is running, or whose process died.
    pub fn status(&self) -> Option<TurnStatus> {
        // Only the REPL records a status, in a message that it saved. Elsewhere an answer is all it takes.
        let is_from_repl = |reply: &Reply| {
            self.exchanges[0].is_saved && reply.record.options.is_none() && reply.record.written.is_some()
        };
        let is_answered = self.exchanges.last()?.reply.as_ref().is_some_and(|reply| !is_from_repl(reply));
        self.message.status.or(is_answered.then_some(TurnStatus::Completed))
    }

    pub fn total(&self) -> Record {
        total(self.exchanges)
    }
}

pub(super) fn turns(exchanges: &[Exchange]) -> Vec<Turn<'_>> {
    let mut next = 0;
    let groups = exchanges.chunk_by(|_, following| following.message.kind == Kind::Results);
    groups
        .map(|exchanges| {
            let start = next;
            next += exchanges.len();
            Turn { start, message: &exchanges[0].message, exchanges }
        })
        .collect()
}

impl Record {
    /// Adds tokens, time and cost. Any tokens without a price make the whole cost unknown.
    pub fn add(&mut self, other: &Self) {
        let is_unknown = self.is_unpriced() || other.is_unpriced();
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.seconds += other.seconds;
        self.cost =
            other.cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost).filter(|_| !is_unknown);
    }

    /// A reply that someone wrote has no price either, but took no tokens.
    pub fn is_unpriced(&self) -> bool {
        self.cost.is_none() && (self.input_tokens > 0 || self.output_tokens > 0)
    }
}

pub(super) fn total(exchanges: &[Exchange]) -> Record {
    let mut sum = Record::default();
    exchanges.iter().filter_map(|exchange| exchange.reply.as_ref()).for_each(|reply| sum.add(&reply.record));
    sum
}
