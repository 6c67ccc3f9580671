//! Ways to make a text shorter that keep both of its ends.

use crate::context::excerpt;
use crate::support::text;
use crate::{blocks, prompt};

const RESULT_LINES: usize = 12;
const SCRIPT_LINES: usize = 10;

/// Shortens each result and note in a message.
pub fn results(message: &str) -> String {
    let (mut short, mut rest) = (String::new(), message);
    while let Some((opening, after)) = rest.split_once('\n') {
        short.extend([opening, "\n"]);
        let closing = match opening {
            _ if opening.starts_with("<result ") => "</result>",
            _ if opening.starts_with("<note>") && !opening.contains("</note>") => "</note>",
            _ => "",
        };
        let (body, after) = after.split_at(after.find(closing).unwrap_or(0));
        short += &ends(body, RESULT_LINES);
        rest = after;
    }
    short + rest
}

/// Shortens each block in a reply, and leaves its prose.
pub fn scripts(reply: &str) -> String {
    let (mut short, mut rest) = (String::new(), reply);
    for block in blocks::parse(reply).blocks {
        if let Some((before, after)) = rest.split_once(&block.body) {
            short.extend([before, &ends(&block.body, SCRIPT_LINES)]);
            rest = after;
        }
    }
    short + rest
}

/// The first and last `keep` lines.
fn ends(text: &str, keep: usize) -> String {
    let mut lines: Vec<_> = text.split_terminator('\n').map(excerpt::clip).collect();
    if let missing @ 2.. = lines.len().saturating_sub(2 * keep) {
        lines.splice(keep..keep + missing, [left_out(&text::count(missing, "line")).into()]);
    }
    lines.join("\n") + if text.ends_with('\n') { "\n" } else { "" }
}

/// `text` in at most `bytes`, if that leaves room to say what is missing.
pub fn middle(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let gap = left_out(&text::size((text.len() - bytes) as u64));
    let half = bytes.saturating_sub(gap.len() + 2) / 2;
    let head = &text[..text.floor_char_boundary(half)];
    let tail = &text[text.ceil_char_boundary(text.len() - half)..];
    // Whole lines, where that costs little.
    let head =
        head.rsplit_once('\n').map(|(whole, _)| whole).filter(|it| it.len() > half / 2).unwrap_or(head);
    let tail = tail.split_once('\n').map(|(_, whole)| whole).filter(|it| it.len() > half / 2).unwrap_or(tail);
    format!("{head}\n{gap}\n{tail}")
}

fn left_out(amount: &str) -> String {
    prompt!("shell/left-out", amount = amount)
}

/// The greatest length to which all of `lengths` can be cut so that they add up to at most `total`.
pub fn fair_share(mut lengths: Vec<usize>, mut total: usize) -> usize {
    lengths.sort_unstable();
    for (index, &length) in lengths.iter().enumerate() {
        let share = total / (lengths.len() - index);
        if length > share {
            return share;
        }
        total -= length;
    }
    usize::MAX
}

/// The inverse of [`text::tokens`].
pub fn bytes_in(tokens: usize) -> usize {
    tokens * 7 / 2
}
