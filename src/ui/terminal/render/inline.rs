//! Markdown within a line: code, emphasis and links.
//!
//! Stricter than CommonMark, which would eat the marks in `__init__` and `src/**/*.rs`: emphasis
//! opens at the start of a word and closes at the end of one, and underscores never mean anything.

use crossterm::style::Attribute;

use super::style::{self, Span, Style};

/// A mark that is not closed within this many bytes is only a character.
pub const REACH: usize = 400;

pub struct Inline {
    pub spans: Vec<Span>,
    /// How much of the text the spans stand for. The rest starts with a mark that may yet close.
    pub used: usize,
}

/// `more` says that the line may go on. `before` is the character that came before `text`.
pub fn parse(text: &str, style: Style, before: char, more: bool) -> Inline {
    let mut spans = Vec::new();
    let mut at = 0;
    while let Some(offset) = text[at..].find(['`', '*', '~', '[', '\\']) {
        style::extend(&mut spans, style, &text[at..at + offset]);
        at += offset;
        let before = text[..at].chars().next_back().unwrap_or(before);
        let rest = &text[at..];
        let near = &rest[..rest.floor_char_boundary(REACH)];
        match marked(near, style, before) {
            // A mark at the very end may be the start of a longer one.
            Mark::Closed(_, length) | Mark::Literal(length)
                if more && length == rest.len() && length < REACH =>
            {
                return Inline { spans, used: at };
            }
            Mark::Open(_) if more && rest.len() < REACH => return Inline { spans, used: at },
            Mark::Closed(inner, length) => {
                inner.iter().for_each(|span| style::extend(&mut spans, span.style, &span.text));
                at += length;
            }
            Mark::Open(length) | Mark::Literal(length) => {
                style::extend(&mut spans, style, &rest[..length]);
                at += length;
            }
        }
    }
    style::extend(&mut spans, style, &text[at..]);
    Inline { spans, used: text.len() }
}

/// Each with the number of bytes that it takes.
enum Mark {
    Closed(Vec<Span>, usize),
    Open(usize),
    Literal(usize),
}

/// Whether emphasis may start after this character, or end before it.
fn is_boundary(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"/*_\\".contains(c)
}

fn marked(text: &str, style: Style, before: char) -> Mark {
    let mark = char::from(text.as_bytes()[0]);
    let run = text.len() - text.trim_start_matches(mark).len();
    let (marks, rest) = text.split_at(run);
    // Runs of the same length, as offsets into `rest`.
    let mut closers = rest
        .match_indices(marks)
        .map(|(at, _)| at)
        .filter(|at| !rest[..*at].ends_with(mark) && !rest[at + run..].starts_with(mark));
    match (mark, run) {
        ('\\', _) if text[1..].starts_with(['`', '*', '|']) => {
            Mark::Closed(vec![Span::new(style, &text[1..2])], 2)
        }
        ('`', _) => closers.next().map_or(Mark::Open(run), |end| {
            let code = &rest[..end];
            let code = code.strip_circumfix(' ', ' ').unwrap_or(code);
            Mark::Closed(vec![Span::new(style.and(style::ACCENT), code)], end + 2 * run)
        }),
        ('[', _) if is_boundary(before) => link(text, style),
        ('*', 1..=3) | ('~', 2) if is_boundary(before) && !rest.starts_with([' ', '.', '/', ',', ')']) => {
            let closes = |at: &usize| {
                !rest[..*at].ends_with([' ', '/']) && !rest[at + run..].starts_with(|c| !is_boundary(c))
            };
            let style = match (mark, run) {
                ('~', _) => style.with(Attribute::CrossedOut),
                (_, 1) => style.with(Attribute::Italic),
                (_, 2) => style.with(Attribute::Bold),
                _ => style.with(Attribute::Bold).with(Attribute::Italic),
            };
            let inner =
                |end: usize| Mark::Closed(parse(&rest[..end], style, ' ', false).spans, end + 2 * run);
            closers.find(closes).map_or(Mark::Open(run), inner)
        }
        ('[' | '\\', _) => Mark::Literal(1),
        _ => Mark::Literal(run),
    }
}

/// `[label](address)` keeps its address in sight: a label alone could say anything.
fn link(text: &str, style: Style) -> Mark {
    let Some(end) = text[1..].find(['[', ']']).map(|end| end + 1) else { return Mark::Open(1) };
    let (label, rest) = (&text[1..end], &text[end..]);
    let Some(rest) = rest.strip_prefix("](") else {
        return if rest == "]" { Mark::Open(1) } else { Mark::Literal(1) };
    };
    let Some((address, _)) = rest.split_once(')') else { return Mark::Open(1) };
    let mut spans = parse(label, style.with(Attribute::Underlined), ' ', false).spans;
    if label.trim_matches('`') != address {
        spans.push(Span::new(style.and(style::DIM), format!(" ({address})")));
    }
    Mark::Closed(spans, label.len() + address.len() + 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        parse(text, style::PLAIN, ' ', false).spans.into_iter().map(|span| span.text).collect()
    }

    #[test]
    fn marks_become_styles() {
        let spans = parse("a **b `c`**", style::PLAIN, ' ', false).spans;
        let code = style::BOLD.and(style::ACCENT);
        assert_eq!(
            spans,
            [Span::new(style::PLAIN, "a "), Span::new(style::BOLD, "b "), Span::new(code, "c")]
        );
        assert_eq!(shown("*a* ~~b~~ ``c`d`` [e](http://f) \\*"), "a b c`d e (http://f) *");
    }

    #[test]
    fn code_written_as_prose_keeps_every_character() {
        let code = [
            "__init__",
            "src/**/*.rs",
            "2 * 3 * 4",
            "a*b*c",
            "*.rs or *.py",
            "a[0](x)",
            "~/a ~/b",
            "C:\\x",
            "`a",
        ];
        code.iter().for_each(|text| assert_eq!(shown(text), *text));
    }
}
