//! The head and tail of a stream, for a model to read.

use super::{Tail, from_line_start, screen};
use crate::support::text;

/// How much of each end is kept raw. Redrawn progress bars can take far more bytes than they show.
const WINDOW: usize = 512 << 10;
/// Room for the line that says what was left out.
const MARKER: usize = 64;
/// No credential is longer than this, so a longer word may be cut.
const LONGEST_TOKEN: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub lines: usize,
    pub bytes: usize,
}

impl Limits {
    /// What the model gets of one block's output.
    pub fn block(lines: usize) -> Self {
        Self { lines, bytes: 16_000 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trimmed {
    /// Free of control codes but for newlines and tabs, and with no newline at the end.
    pub text: String,
    /// Whether anything was left out.
    pub cut: bool,
}

/// Takes any amount of bytes in bounded memory.
pub struct Trimmer {
    limits: Limits,
    head: Vec<u8>,
    tail: Tail,
}

impl Trimmer {
    pub fn new(limits: Limits) -> Self {
        Self { limits, head: Vec::new(), tail: Tail::new(WINDOW.max(limits.bytes)) }
    }

    /// Trims bytes that are all at hand.
    pub fn trim(bytes: &[u8], limits: Limits) -> Trimmed {
        let mut trimmer = Self::new(limits);
        bytes.chunks(WINDOW).for_each(|chunk| trimmer.push(chunk));
        trimmer.finish()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.tail.keep - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.push(tail);
    }

    pub fn finish(&self) -> Trimmed {
        let Limits { lines, bytes } = self.limits;
        let unbroken = self.tail.dropped_bytes == 0;
        let (first, last) = if unbroken {
            (screen::render(&[&self.head[..], &self.tail.bytes].concat()), String::new())
        } else {
            (screen::render(&self.head), screen::render(from_line_start(&self.tail.bytes)))
        };
        if unbroken && first.len() <= bytes && first.lines().count() <= lines {
            return Trimmed { text: first, cut: false };
        }

        let half = bytes.saturating_sub(MARKER) / 2;
        let head = head_of(&first, lines.div_ceil(2), half);
        let tail = tail_of(if unbroken { &first[head.len()..] } else { &last }, lines / 2, half);
        let all_lines = (first.lines().count() + last.lines().count()) as u64 + self.tail.dropped_lines;
        let amount = match all_lines.saturating_sub((head.lines().count() + tail.lines().count()) as u64) {
            missing @ 2.. => format!("{} lines", text::thousands(missing)),
            _ => {
                let unshown = first.len() + last.len() - head.len() - tail.len();
                text::size(unshown as u64 + self.tail.dropped_bytes)
            }
        };
        let marker = crate::prompt!("shell/left-out", amount = amount);
        let parts = [head.trim_suffix('\n'), &marker, tail];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Trimmed { text: parts.join("\n"), cut: true }
    }
}

/// Whole lines from the start, and part of the next only if that would leave most of the room unused.
fn head_of(text: &str, lines: usize, bytes: usize) -> &str {
    let mut end = 0;
    for line in text.split_inclusive('\n').take(lines) {
        if end + line.len() > bytes {
            if end < bytes / 2 {
                let cut = text.floor_char_boundary(bytes);
                let word_start = text[..cut].trim_end_matches(in_token).len();
                end = if cut - word_start < LONGEST_TOKEN { word_start } else { cut };
            }
            break;
        }
        end += line.len();
    }
    &text[..end]
}

/// The mirror of [`head_of`].
fn tail_of(text: &str, lines: usize, bytes: usize) -> &str {
    let mut kept = 0;
    for line in text.split_inclusive('\n').rev().take(lines) {
        if kept + line.len() > bytes {
            if kept < bytes / 2 {
                let rest = &text[text.ceil_char_boundary(text.len() - bytes)..];
                let after_word = rest.trim_start_matches(in_token).len();
                kept = if rest.len() - after_word < LONGEST_TOKEN { after_word } else { rest.len() };
            }
            break;
        }
        kept += line.len();
    }
    &text[text.len() - kept..]
}

/// Half a credential would no longer be recognised and masked, so cuts fall outside runs of these.
fn in_token(c: char) -> bool {
    c.is_ascii_graphic() && !"\"',;<>()[]{}".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(last: usize) -> String {
        (1..=last).map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn keeps_both_ends_and_counts_the_rest() {
        let trim = |last| Trimmer::trim(numbers(last).as_bytes(), Limits::block(4));
        assert_eq!(trim(4), Trimmed { text: "1\n2\n3\n4".to_owned(), cut: false });
        assert_eq!(trim(10).text, "1\n2\n[... 6 lines left out ...]\n9\n10");
        assert_eq!(trim(400_000).text, "1\n2\n[... 399,996 lines left out ...]\n399999\n400000");
    }

    #[test]
    fn a_huge_line_is_cut_between_tokens() {
        let token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
        let trimmed = Trimmer::trim(format!("{token} ").repeat(5000).as_bytes(), Limits::block(200));
        let [head, _, tail] = trimmed.text.lines().collect::<Vec<_>>()[..] else { panic!("{trimmed:?}") };
        assert!(head.len() > 7000 && tail.len() > 7000);
        assert!(head.split_whitespace().chain(tail.split_whitespace()).all(|word| word == token));
    }

    #[test]
    fn any_bytes_in_any_pieces_give_the_same_clean_bounded_text() {
        let pieces: [&[u8]; 16] = [
            b"\n",
            b"\r",
            b"\x08",
            b"\x1b[",
            b"\x1b]",
            b"9",
            b"A",
            b"C",
            b"K",
            b"J",
            b"word ",
            b"\0",
            b"\xff",
            b"\x07",
            "é😀".as_bytes(),
            &[b'x'; 300],
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let bytes: Vec<u8> =
                (0..random.usize(..400)).flat_map(|_| pieces[random.usize(..16)]).copied().collect();
            let limits = Limits { lines: random.usize(..30), bytes: random.usize(MARKER..3000) };
            let mut trimmer = Trimmer::new(limits);
            bytes.chunks(random.usize(1..50)).for_each(|chunk| trimmer.push(chunk));
            let trimmed = trimmer.finish();
            assert_eq!(trimmed, Trimmer::trim(&bytes, limits));
            assert!(trimmed.text.len() <= limits.bytes && trimmed.text.lines().count() <= limits.lines + 1);
            assert!(
                !trimmed.text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'),
                "{trimmed:?}"
            );
        }
    }
}
