//! Markdown rendered as it streams. What has been written is never taken back, so each line is
//! held only until its kind is known, and a table until its widths are.

use crossterm::style::Attribute;

use super::code::Highlighter;
use super::layout::{self, Flow};
use super::style::{self, Span, Style};
use super::{Look, inline, table};

/// A longer table is laid out in parts, so that it shows before the reply ends.
const TABLE_ROWS: usize = 200;
/// A line whose kind is not known after this many bytes is prose.
const LONGEST_MARKER: usize = 200;

#[derive(Default)]
pub struct Markdown {
    /// The part of the current line that has not been rendered.
    pending: String,
    /// Set once the current line is known to be prose.
    prose: Option<Prose>,
    fence: Option<Fence>,
    table: Vec<String>,
    /// A blank line is written only when something follows it.
    gap: bool,
    started: bool,
    out: String,
}

struct Prose {
    flow: Flow,
    style: Style,
    last: char,
}

struct Fence {
    marks: String,
    indent: usize,
    highlighter: Highlighter,
}

impl Markdown {
    pub fn push(&mut self, look: Look, text: &str) -> String {
        for piece in text.split_inclusive('\n') {
            self.pending.extend(piece.split(['\r', '\n']));
            if piece.ends_with('\n') {
                self.end_line(look);
            } else {
                self.continue_line(look);
            }
        }
        std::mem::take(&mut self.out)
    }

    /// Writes the word in hand, though more of it may follow.
    pub fn flush(&mut self, look: Look) -> String {
        self.prose.as_mut().map_or_default(|prose| prose.flow.flush(look))
    }

    pub fn finish(&mut self, look: Look) -> String {
        if !self.pending.is_empty() || self.prose.is_some() {
            self.end_line(look);
        }
        self.end_table(look);
        std::mem::take(&mut self.out)
    }

    fn continue_line(&mut self, look: Look) {
        if self.prose.is_none() && self.fence.is_none() {
            let start = &self.pending[..self.pending.floor_char_boundary(LONGEST_MARKER)];
            let words = start.trim_start();
            let is_marker = |c: char| c.is_ascii_digit() || " \t#>-+*_=.)`~[]xX".contains(c);
            let is_known = start.len() < self.pending.len() || !words.chars().all(is_marker);
            if is_known && !words.starts_with('|') && !words.starts_with("```") && !words.starts_with("~~~") {
                self.start_prose(look);
            }
        }
        self.write_prose(look, true);
    }

    fn end_line(&mut self, look: Look) {
        if self.prose.is_none() {
            let line = std::mem::take(&mut self.pending);
            if self.whole_line(look, &line) {
                return;
            }
            self.pending = line;
            self.start_prose(look);
        }
        self.write_prose(look, false);
        if let Some(mut prose) = self.prose.take() {
            self.out += &prose.flow.finish(look);
        }
    }

    /// Renders the kinds of line that are not prose. Says whether this was one.
    fn whole_line(&mut self, look: Look, line: &str) -> bool {
        let words = line.trim();
        let indent = line.len() - line.trim_start_matches(' ').len();
        if let Some(fence) = &mut self.fence {
            let only_marks =
                words.starts_with(&fence.marks) && words.chars().all(|c| fence.marks.starts_with(c));
            if only_marks && indent < fence.indent + 4 {
                self.fence = None;
                self.rule(look, "");
            } else {
                // Code is neither indented nor wrapped, so that it can be copied.
                let spans = fence.highlighter.line(&line[indent.min(fence.indent)..]);
                self.out += &(look.paint_all(&layout::rows(&spans, usize::MAX).concat()) + "\n");
            }
        } else if words.starts_with('|') {
            if self.table.len() == TABLE_ROWS {
                self.end_table(look);
            }
            self.table.push(words.to_owned());
        } else if words.is_empty() {
            self.end_table(look);
            self.gap = self.started;
        } else if let Some((marks, language)) = opening_fence(words) {
            self.start_item(look);
            self.rule(look, language);
            self.fence =
                Some(Fence { marks: marks.to_owned(), indent, highlighter: Highlighter::new(language) });
        } else if words.len() >= 3 && ['-', '*', '_'].iter().any(|mark| words.chars().all(|c| c == *mark)) {
            self.start_item(look);
            self.rule(look, "");
        } else {
            return false;
        }
        true
    }

    fn rule(&mut self, look: Look, label: &str) {
        let label = if label.is_empty() { String::new() } else { format!("── {label} ") };
        let line = "─".repeat(look.width.min(40).saturating_sub(label.chars().count()));
        self.out += &layout::prose(look, style::DIM, &(label + &line));
    }

    fn start_item(&mut self, look: Look) {
        self.end_table(look);
        if std::mem::take(&mut self.gap) {
            self.out.push('\n');
        }
        self.started = true;
    }

    /// Takes the line's marker off the front of what is pending.
    fn start_prose(&mut self, look: Look) {
        self.start_item(look);
        let words = self.pending.trim_start();
        let indent = " ".repeat((self.pending.len() - words.len()).min(look.width / 2));
        let (marker, rest) = words.split_once(' ').unwrap_or((words, ""));
        let hanging =
            |style, marker: &str| Flow::hanging(vec![Span::new(style, format!("{indent}{marker}"))]);
        let is_number =
            |digits: &str| (1..=9).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
        let (flow, style, rest) = match marker {
            ">" => (Flow::quoted(Span::new(style::DIM, format!("{indent}▎ "))), style::PLAIN, rest),
            _ if rest.is_empty() => (hanging(style::PLAIN, ""), style::PLAIN, words),
            "-" | "*" | "+" => (hanging(style::PLAIN, "• "), style::PLAIN, rest),
            "#" | "##" if look.styled => (Flow::default(), style::BOLD.with(Attribute::Underlined), rest),
            "###" | "####" | "#####" | "######" if look.styled => (Flow::default(), style::BOLD, rest),
            _ if marker.strip_suffix(['.', ')']).is_some_and(is_number) => {
                (hanging(style::PLAIN, &format!("{marker} ")), style::PLAIN, rest)
            }
            _ => (hanging(style::PLAIN, ""), style::PLAIN, words),
        };
        self.pending = rest.trim_start().to_owned();
        self.prose = Some(Prose { flow, style, last: ' ' });
    }

    fn write_prose(&mut self, look: Look, more: bool) {
        let Some(prose) = &mut self.prose else { return };
        let inline::Inline { spans, used } = spans(look, &self.pending, prose.style, prose.last, more);
        for span in spans {
            self.out += &prose.flow.push(look, span.style, &span.text);
        }
        prose.last = self.pending.drain(..used).next_back().unwrap_or(prose.last);
    }

    fn end_table(&mut self, look: Look) {
        let lines = std::mem::take(&mut self.table);
        if lines.is_empty() {
            return;
        }
        self.start_item(look);
        let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
        let has_header = lines.get(1).is_some_and(|line| is_rule(line));
        let row = |(index, line): (usize, &String)| {
            let style = if has_header && index == 0 { style::BOLD } else { style::PLAIN };
            cells(line).map(|cell| spans(look, &cell, style, ' ', false).spans).collect()
        };
        let rows = lines.iter().enumerate().filter(|(index, _)| !has_header || *index != 1).map(row);
        self.out += &table::render(look, has_header, rows.collect());
    }
}

/// Without styles, the marks are all that shows what is code, so they stay.
fn spans(look: Look, text: &str, style: Style, before: char, more: bool) -> inline::Inline {
    if look.styled {
        inline::parse(text, style, before, more)
    } else {
        inline::Inline { spans: vec![Span::new(style, text)], used: text.len() }
    }
}

/// The fence's marks and its language.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
    let info = line.trim_start_matches(mark);
    let marks = &line[..line.len() - info.len()];
    (marks.len() >= 3 && !info.contains('`')).then(|| (marks, info.trim()))
}

fn cells(row: &str) -> impl Iterator<Item = String> {
    let mut escaped = false;
    let is_border = move |c| !std::mem::replace(&mut escaped, c == '\\') && c == '|';
    let row = row.trim_prefix('|');
    row.split_terminator(is_border).map(|cell| cell.trim().replace("\\|", "|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# Plan\r\n\r\nUse **two `small` steps** and [docs](http://a.b), 日本語.\n\n\n\
        - first point that wraps around\n  12. nested\n> quoted words that wrap too\n\n\
        | Name | Size |\n|---|--:|\n| `a\\|b` | 1 |\n\n````rust\nlet a = \"\x1b[2J\";\n```\n````\nThe end";

    /// What a person sees.
    fn seen(pieces: &[&str]) -> String {
        let look = Look { width: 24, styled: true, redraws: true };
        let mut markdown = Markdown::default();
        let shown: String = pieces.iter().map(|piece| markdown.push(look, piece)).collect();
        let mut terminal = vt100::Parser::new(40.try_into().unwrap(), 24.try_into().unwrap(), 0);
        terminal.process((shown + &markdown.finish(look)).replace('\n', "\r\n").as_bytes());
        terminal.screen().contents()
    }

    #[test]
    fn every_kind_of_line() {
        let expected = [
            "Plan",
            "",
            "Use two small steps and",
            "docs (http://a.b), 日本",
            "語.",
            "",
            "• first point that wraps",
            "  around",
            "  12. nested",
            "▎ quoted words that wrap",
            "▎ too",
            "",
            "Name  Size",
            "────  ────",
            "a|b   1",
            "",
            "── rust ────────────────",
            "let a = \"^[[2J\";",
            "```",
            "────────────────────────",
            "The end",
        ];
        assert_eq!(seen(&[SAMPLE]).trim_end(), expected.join("\n"));
    }

    #[test]
    fn the_result_does_not_depend_on_how_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let pieces: Vec<&str> = SAMPLE.split_inclusive(|_| random.u8(..3) == 0).collect();
            assert_eq!(seen(&pieces), seen(&[SAMPLE]), "{pieces:?}");
        }
    }

    #[test]
    fn words_show_before_their_line_ends() {
        let mut markdown = Markdown::default();
        assert_eq!(markdown.push(Look::columns(80), "Hello wor"), "Hello");
        assert_eq!(markdown.flush(Look::columns(80)), " wor");
    }
}
