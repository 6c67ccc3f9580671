//! The messages of a request: a conversation's files, seen through its [`Compaction`].
//!
//! Messages and replies are numbered together by *position*: exchange `n` has `2n` and `2n + 1`.

mod compaction;
mod shorten;
mod summary;

pub use compaction::Compaction;

use super::{Masker, attach};
use crate::blocks::result;
use crate::conversation::{self, Exchange, Thread};
use crate::model::Message;
use crate::prompt;
use crate::support::text::tokens;

/// What a chat template adds to each message.
const FRAMING_TOKENS: usize = 4;
/// Cut any shorter, a message would not even say what it was.
const LEAST_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Summary,
    Typed,
    Reply,
    Results,
}

struct Item {
    position: usize,
    kind: Kind,
    message: Message,
    /// How many bytes at the end of the text the user typed. These are never cut.
    typed: usize,
    /// The tokens of its attachments.
    attached: usize,
}

impl Item {
    fn new(position: usize, kind: Kind, message: Message) -> Self {
        Self { position, kind, message, typed: 0, attached: 0 }
    }

    fn tokens(&self) -> usize {
        message_tokens(&self.message)
    }

    /// What aish added, and what the user typed.
    fn halves(&self) -> (&str, &str) {
        self.message.text.split_at(self.message.text.len() - self.typed)
    }
}

pub fn message_tokens(message: &Message) -> usize {
    FRAMING_TOKENS + tokens(&message.text) + message.media.iter().map(attach::media_tokens).sum::<usize>()
}

/// What a [`History`] is made from.
pub struct Source<'a> {
    pub thread: &'a Thread,
    pub compaction: &'a Compaction,
    pub masker: &'a Masker,
    /// `--truncate-last-messages`.
    pub last_messages: Option<usize>,
}

impl Source<'_> {
    /// Where the last `last_messages` begin, counting the request that they belong to as one.
    fn truncated(&self) -> usize {
        let (exchanges, Some(most)) = (self.thread.exchanges(), self.last_messages) else { return 0 };
        let last = exchanges.len().saturating_sub(1);
        let first = last.saturating_sub(most.saturating_sub(1) / 2);
        let gives_way = first < last && kind_at(exchanges, 2 * first) == Some(Kind::Results);
        2 * first + usize::from(gives_way)
    }

    /// Files may have been edited, and secrets learned, since a message was saved. So it is masked again.
    fn item(&self, position: usize, problems: &mut Vec<String>) -> Option<Item> {
        let exchanges = self.thread.exchanges();
        let (kind, exchange) = (kind_at(exchanges, position)?, &exchanges[position / 2]);
        let shortened = self.compaction.shortened;
        let is_old = position < shortened && (kind != Kind::Typed || self.is_old_request(position));
        let shown = |text, shorten: fn(&str) -> String| {
            let text = self.masker.mask(text);
            if is_old { shorten(&text) } else { text.into_owned() }
        };
        let saved = &exchange.message;
        let message = match kind {
            Kind::Reply => Message::assistant(shown(&exchange.reply.as_ref()?.text, shorten::scripts)),
            Kind::Results => Message::user(shown(&saved.for_model(), shorten::results)),
            _ => {
                let mut message = Message::user(self.masker.mask(&saved.text));
                let (typed, bare) = (message.text.len(), message_tokens(&message));
                self.add_attachments(exchange, is_old, &mut message, problems);
                let attached = message_tokens(&message) - bare;
                attach::prepend(&mut message, &shown(&saved.notes, shorten::results));
                return Some(Item { position, kind, message, typed, attached });
            }
        };
        Some(Item::new(position, kind, message))
    }

    /// The request that was being worked on at the last compaction keeps its attachments.
    fn is_old_request(&self, position: usize) -> bool {
        let mut later =
            self.thread.exchanges().iter().take(self.compaction.shortened / 2 + 1).skip(position / 2 + 1);
        later.any(is_typed)
    }

    fn add_attachments(
        &self,
        exchange: &Exchange,
        is_old: bool,
        to: &mut Message,
        problems: &mut Vec<String>,
    ) {
        for attachment in exchange.message.media.iter().rev() {
            let is_wanted = !is_old && !self.compaction.is_dropped(exchange, attachment);
            match is_wanted.then(|| self.thread.media(attachment)) {
                Some(Ok(bytes)) => attach::add_to(to, attachment, bytes, self.masker),
                missing => {
                    let error = missing.and_then(Result::err);
                    problems
                        .extend(error.map(|error| format!("{error}. Going on without {}.", attachment.name)));
                    attach::prepend(to, &result::note(&prompt!("attach/gone", name = attachment.name)));
                }
            }
        }
    }
}

fn is_typed(exchange: &Exchange) -> bool {
    exchange.message.kind == conversation::Kind::Typed
}

/// `None` for a reply that was never given.
fn kind_at(exchanges: &[Exchange], position: usize) -> Option<Kind> {
    let exchange = exchanges.get(position / 2)?;
    match position % 2 {
        0 => Some(if is_typed(exchange) { Kind::Typed } else { Kind::Results }),
        _ => exchange.reply.as_ref().map(|_| Kind::Reply),
    }
}

/// The typed message that `position` is an answer to, or a step towards.
fn request_behind(exchanges: &[Exchange], position: usize) -> Option<usize> {
    let typed = exchanges.get(..=position / 2)?.iter().rposition(is_typed)?;
    Some(2 * typed).filter(|&request| request < position)
}

/// Keep one for as long as the conversation only grows, and each step costs only its own bytes.
#[derive(Default)]
pub struct History {
    summary: Option<Item>,
    items: Vec<Item>,
}

impl History {
    /// Takes in new messages. Returns a line for each attachment that could not be read.
    pub fn update(&mut self, source: &Source<'_>) -> Vec<String> {
        let (exchanges, Compaction { summarised, summary, .. }) =
            (source.thread.exchanges(), source.compaction);
        let start = source.truncated().max(*summarised);
        self.summary = (start > 0 && start == *summarised).then(|| {
            let note = result::note(&prompt!("history/summary", summary = source.masker.mask(summary)));
            Item::new(0, Kind::Summary, Message::user(note))
        });
        let request = request_behind(exchanges, start);
        self.items.retain(|item| item.position >= start || Some(item.position) == request);
        let next = self.items.last().map_or(0, |last| last.position + 1);
        let new = request
            .filter(|&request| request >= next)
            .into_iter()
            .chain(start.max(next)..2 * exchanges.len());
        let mut problems = Vec::new();
        self.items.extend(new.filter_map(|position| source.item(position, &mut problems)));
        problems
    }

    fn all(&self) -> impl Iterator<Item = &Item> {
        self.summary.iter().chain(&self.items)
    }

    pub fn tokens(&self) -> usize {
        self.all().map(Item::tokens).sum()
    }

    /// The tokens in messages of one kind, apart from their attachments.
    pub fn tokens_of(&self, kind: Kind) -> usize {
        self.all().filter(|item| item.kind == kind).map(|item| item.tokens() - item.attached).sum()
    }

    pub fn attached_tokens(&self) -> usize {
        self.all().map(|item| item.attached).sum()
    }

    fn request(&self) -> Option<&Item> {
        self.items.iter().rfind(|item| item.kind == Kind::Typed)
    }

    /// The tokens of the latest request, which no compaction touches.
    pub fn request_tokens(&self) -> usize {
        self.request().map_or(0, Item::tokens)
    }

    /// The position from which the messages take at most `keep` tokens, or the last one that leaves a
    /// valid request. `None` when there is nothing before it to summarise.
    pub fn cut(&self, keep: usize) -> Option<usize> {
        let last = self.items.last()?;
        let request = self.request().map(|request| request.position);
        let mut cut = (last.kind == Kind::Reply).then_some(last.position + 1);
        let mut kept = 0;
        for item in self.items.iter().rev() {
            kept += if Some(item.position) == request { 0 } else { item.tokens() };
            if kept > keep && cut.is_some() {
                break;
            }
            // Results need the blocks that they came from, and a reply needs its request.
            if item.kind == Kind::Typed || item.kind == Kind::Reply && Some(item.position) > request {
                cut = Some(item.position);
            }
        }
        cut.filter(|&cut| self.items.iter().any(|item| item.position < cut && Some(item.position) != request))
    }

    /// The messages, with the longest cut in the middle if that is what it takes to fit `room` tokens.
    /// What the user typed is never cut, so they may still not fit.
    pub fn messages(&self, room: usize) -> Vec<Message> {
        let excess = self.tokens().saturating_sub(room);
        if excess == 0 {
            return self.all().map(|item| item.message.clone()).collect();
        }
        let lengths: Vec<usize> = self.all().map(|item| item.halves().0.len()).collect();
        // Each message may round up by a token.
        let total = lengths.iter().sum::<usize>().saturating_sub(shorten::bytes_in(excess + lengths.len()));
        let most = shorten::fair_share(lengths, total).max(LEAST_BYTES);
        let fit = |item: &Item| {
            let (added, typed) = item.halves();
            Message { text: (shorten::middle(added, most) + typed).into(), ..item.message.clone() }
        };
        self.all().map(fit).collect()
    }
}
