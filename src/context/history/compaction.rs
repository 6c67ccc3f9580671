//! What has been done to make a conversation fit. The messages' own files never change.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Kind, kind_at};
use crate::conversation::{Attachment, Chain, Exchange};

/// It changes only at a compaction, so until the next one each request begins with the last, byte for byte.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compaction {
    /// Before this position, results and scripts are shortened.
    pub(super) shortened: usize,
    /// Before this one, `summary` stands for everything.
    pub(super) summarised: usize,
    pub(super) summary: String,
    /// Of the messages before either.
    fingerprint: String,
    /// The attachments that `/drop` removed, each as its message's file and its own name.
    dropped: BTreeSet<(String, String)>,
}

impl Compaction {
    /// Starts afresh if the messages that it was made from have been edited: the files are the history.
    pub fn check(&mut self, exchanges: &[Exchange]) {
        if self.fingerprint != self.fingerprint_of(exchanges) {
            *self = Self { dropped: std::mem::take(&mut self.dropped), ..Self::default() };
        }
    }

    /// Shortens all but the last `recent` messages.
    pub fn shorten(&mut self, exchanges: &[Exchange], recent: usize) {
        let is_answered = exchanges.last().is_none_or(|last| last.reply.is_some());
        let end = 2 * exchanges.len() - usize::from(!is_answered);
        self.shortened = self.shortened.max(end.saturating_sub(recent));
        self.fingerprint = self.fingerprint_of(exchanges);
    }

    /// Puts `summary` in the place of everything before the position `cut`.
    pub fn summarise(&mut self, exchanges: &[Exchange], cut: usize, summary: String) {
        (self.summarised, self.summary) = (cut, summary);
        self.fingerprint = self.fingerprint_of(exchanges);
    }

    /// Takes the attachments whose names are `chosen` out of later requests, and returns those names.
    pub fn drop_attachments(&mut self, exchanges: &[Exchange], chosen: impl Fn(&str) -> bool) -> Vec<String> {
        let all = exchanges.iter().flat_map(|it| it.message.media.iter().map(move |media| key(it, media)));
        all.filter(|key| chosen(&key.1) && self.dropped.insert(key.clone())).map(|key| key.1).collect()
    }

    pub(super) fn is_dropped(&self, exchange: &Exchange, attachment: &Attachment) -> bool {
        self.dropped.contains(&key(exchange, attachment))
    }

    fn fingerprint_of(&self, exchanges: &[Exchange]) -> String {
        let text = |position: usize| match (kind_at(exchanges, position), exchanges.get(position / 2)) {
            (Some(Kind::Reply), Some(Exchange { reply: Some(reply), .. })) => reply.text.as_str(),
            (Some(_), Some(exchange)) => exchange.message.text.as_str(),
            _ => "",
        };
        // The number may come from a file that was edited.
        let end = self.shortened.max(self.summarised).min(2 * exchanges.len() + 1);
        if end == 0 { String::new() } else { (0..end).map(text).fold(Chain::default(), Chain::then).hex() }
    }
}

fn key(exchange: &Exchange, attachment: &Attachment) -> (String, String) {
    (exchange.path.file_name().unwrap_or_default().to_string_lossy().into_owned(), attachment.name.clone())
}
