//! The old part of a history: as a model is given it to summarise, and as aish sums it up alone.

use super::shorten::{bytes_in, fair_share, middle};
use super::{History, Item, Kind, LEAST_BYTES};
use crate::blocks::{self, Block};
use crate::prompt;

/// How much of a reply's first line, or of a script's, the digest keeps.
const LINE_BYTES: usize = 120;

impl History {
    fn before(&self, cut: usize) -> impl Iterator<Item = &Item> {
        self.items.iter().take_while(move |item| item.position < cut)
    }

    /// The last summary, without the words around it.
    fn earlier_summary(&self) -> &str {
        let note = self.summary.as_ref().and_then(|summary| summary.message.text.split_once('\n'));
        note.map_or("", |(_, summary)| summary.trim_end_matches("</note>"))
    }

    /// Everything before `cut` as one text of at most `tokens`.
    pub fn transcript(&self, cut: usize, tokens: usize) -> String {
        let earlier = middle(self.earlier_summary(), bytes_in(tokens / 3));
        let entry = |item: &Item| match item.kind {
            Kind::Typed => prompt!("history/user", text = item.message.text),
            Kind::Reply => prompt!("history/assistant", text = item.message.text),
            _ => item.message.text.to_string(),
        };
        let entries =
            share(self.before(cut).map(entry).collect(), bytes_in(tokens).saturating_sub(earlier.len()));
        format!("{earlier}\n{entries}").trim().to_owned()
    }

    /// A summary that needs no model: what the user asked for, and what was done last.
    pub fn digest(&self, cut: usize, tokens: usize) -> String {
        let bytes = bytes_in(tokens);
        let earlier = middle(self.earlier_summary(), bytes / 3);
        let kept = self
            .request()
            .map(|request| request.position)
            .filter(|_| self.before(cut).count() < self.items.len());
        let typed = self.before(cut).filter(|item| item.kind == Kind::Typed && Some(item.position) != kept);
        let requests = typed.map(|item| prompt!("history/user", text = item.halves().1)).collect();
        let requests = share(requests, (bytes - earlier.len().min(bytes)) * 2 / 3);
        let mut left = bytes.saturating_sub(earlier.len() + requests.len());
        let replies: Vec<&Item> = self.before(cut).filter(|item| item.kind == Kind::Reply).collect();
        let steps = replies.iter().rev().map(|item| outline(&item.message.text));
        let mut lines: Vec<String> = steps
            .map_while(|step| {
                left = left.checked_sub(step.len() + 1)?;
                Some(step)
            })
            .collect();
        lines.extend([requests, earlier]);
        lines.reverse();
        lines.join("\n").trim().to_owned()
    }

    /// What a model wrote, in at most `tokens`.
    pub fn fit_summary(summary: &str, tokens: usize) -> String {
        middle(summary.trim(), bytes_in(tokens))
    }
}

/// Joins `entries` in `bytes`, cutting the longest first, and the ones in the middle last.
fn share(entries: Vec<String>, bytes: usize) -> String {
    let lengths = entries.iter().map(String::len).collect();
    let most = fair_share(lengths, bytes.saturating_sub(entries.len())).max(LEAST_BYTES);
    middle(&entries.iter().map(|entry| middle(entry, most)).collect::<Vec<_>>().join("\n"), bytes)
}

/// A reply on one line: how it begins, and its blocks.
fn outline(reply: &str) -> String {
    fn start(text: &str) -> &str {
        let line = text.trim_start().lines().next().unwrap_or_default();
        &line[..line.floor_char_boundary(LINE_BYTES)]
    }
    let block = |block: &Block| match block.action {
        blocks::Action::Write(_) | blocks::Action::Edit(_) => format!("[{}]", block.action.header()),
        _ => format!("[{}: {}]", block.action.header(), start(&block.body)),
    };
    let prose = Some(start(reply).to_owned()).filter(|line| !line.starts_with("```"));
    let parts: Vec<String> = prose.into_iter().chain(blocks::parse(reply).blocks.iter().map(block)).collect();
    prompt!("history/assistant", text = parts.join(" "))
}
