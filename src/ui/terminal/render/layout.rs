//! Fitting text to the terminal's width. All text that passes through here is made visible.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Look;
use super::style::{self, Span, Style};
use crate::support::text;

const TAB: usize = 4;
/// A longer word is written without waiting for its end.
const LONGEST_WORD: usize = 400;

/// Prose that is wrapped between words as it arrives. A word too long for a line, such as an
/// address, is left whole for the terminal to wrap, so that it can still be copied.
#[derive(Default)]
pub struct Flow {
    /// What starts the next row, and every row after that.
    first: Option<Vec<Span>>,
    margin: Vec<Span>,
    /// `None` until the row has been started.
    column: Option<usize>,
    spaces: Vec<Span>,
    word: Vec<Span>,
    word_width: usize,
    /// Line breaks that will be written if more text follows.
    breaks: usize,
    ready: Vec<Span>,
}

impl Flow {
    /// Later rows line up with the end of `marker`.
    pub fn hanging(marker: Vec<Span>) -> Self {
        let margin = vec![Span::new(style::PLAIN, " ".repeat(style::width(&marker)))];
        Self { first: Some(marker), margin, ..Self::default() }
    }

    /// Every row starts with `bar`.
    pub fn quoted(bar: Span) -> Self {
        Self { margin: vec![bar], ..Self::default() }
    }

    pub fn push(&mut self, look: Look, style: Style, text: &str) -> String {
        for c in text::visible(&text.replace("\r\n", "\n")).chars() {
            match c {
                '\n' => {
                    self.place_word(look);
                    self.spaces.clear();
                    self.breaks += 1;
                }
                ' ' | '\t' => {
                    self.place_word(look);
                    style::extend(&mut self.spaces, style, if c == ' ' { " " } else { "    " });
                }
                _ => {
                    let width = c.width().unwrap_or(0);
                    // Chinese and Japanese break between characters, though not before punctuation.
                    let breaks_before = width == 2 && c.is_alphabetic();
                    if breaks_before || self.word_width > LONGEST_WORD {
                        self.place_word(look);
                    }
                    style::extend(&mut self.word, style, c.encode_utf8(&mut [0; 4]));
                    self.word_width += width;
                }
            }
        }
        look.paint_all(&std::mem::take(&mut self.ready))
    }

    /// Writes the word in hand, though more of it may follow.
    pub fn flush(&mut self, look: Look) -> String {
        self.place_word(look);
        look.paint_all(&std::mem::take(&mut self.ready))
    }

    /// Ends the row, if one was started.
    pub fn finish(&mut self, look: Look) -> String {
        self.flush(look) + if self.column.take().is_some() { "\n" } else { "" }
    }

    fn place_word(&mut self, look: Look) {
        if self.word.is_empty() {
            return;
        }
        let width = style::width(&self.word);
        for _ in 0..std::mem::take(&mut self.breaks).min(2) {
            self.start_row();
            self.end_row();
        }
        if let Some(column) = self.column {
            let overflows = column + style::width(&self.spaces) + width > look.width;
            let is_wide = self.word[0].text.starts_with(|c: char| c.width() == Some(2));
            if overflows && (is_wide || !self.spaces.is_empty()) {
                self.spaces.clear();
                self.end_row();
            }
        }
        let column = self.start_row() + style::width(&self.spaces) + width;
        for span in self.spaces.drain(..).chain(self.word.drain(..)) {
            style::extend(&mut self.ready, span.style, &span.text);
        }
        // Past the edge, the terminal has wrapped the word itself.
        (self.column, self.word_width) = (Some(column.saturating_sub(1) % look.width + 1), 0);
    }

    fn start_row(&mut self) -> usize {
        *self.column.get_or_insert_with(|| {
            let margin = self.first.take().unwrap_or_else(|| self.margin.clone());
            self.ready.extend_from_slice(&margin);
            style::width(&margin)
        })
    }

    fn end_row(&mut self) {
        self.ready.push(Span::new(style::PLAIN, "\n"));
        self.column = None;
    }
}

/// Whole lines, each wrapped under its own indentation.
pub fn prose(look: Look, style: Style, text: &str) -> String {
    let wrap = |line: &str| {
        let shown = text::visible(line);
        if shown.width() <= look.width {
            return look.paint(style, &shown) + "\n";
        }
        let words = line.trim_start_matches(' ');
        let mut flow = Flow::hanging(vec![Span::new(style::PLAIN, &line[..line.len() - words.len()])]);
        flow.push(look, style, words) + &flow.finish(look)
    };
    text.lines().map(wrap).collect()
}

/// `a · b · c`, breaking between facts rather than inside one.
pub fn facts(look: Look, facts: &[Span]) -> String {
    let mut rows: Vec<Vec<Span>> = Vec::new();
    for fact in facts {
        match rows.last_mut() {
            Some(row) if style::width(row) + 3 + fact.text.width() <= look.width => {
                style::extend(row, style::DIM, " · ");
                style::extend(row, fact.style, &fact.text);
            }
            _ => rows.push(vec![fact.clone()]),
        }
    }
    let show = |row: &Vec<Span>| match row.as_slice() {
        [only] => prose(look, only.style, &only.text),
        _ => look.paint_all(row) + "\n",
    };
    rows.iter().map(show).collect()
}

/// Cuts one line into rows of at most `width` columns, after a space or a slash where it can. Nothing is dropped.
pub fn rows(spans: &[Span], width: usize) -> Vec<Vec<Span>> {
    let mut cells: Vec<(Style, char)> = Vec::new();
    for span in spans {
        for c in text::visible(&span.text).chars() {
            match c {
                '\t' => cells.extend(std::iter::repeat_n((span.style, ' '), TAB - cells.len() % TAB)),
                '\n' => cells.extend([(span.style, '^'), (span.style, 'J')]),
                _ => cells.push((span.style, c)),
            }
        }
    }
    let mut rows = Vec::new();
    let mut rest = cells.as_slice();
    loop {
        let mut used = 0;
        let overflow = rest.iter().position(|(_, c)| {
            used += c.width().unwrap_or(0);
            used > width
        });
        let length = overflow.map_or(rest.len(), |fits| {
            let last = |mark| rest[..fits].iter().rposition(|(_, c)| *c == mark).filter(|at| *at >= fits / 3);
            last(' ').or_else(|| last('/')).map_or(fits.max(1), |at| at + 1)
        });
        let mut row = Vec::new();
        rest[..length]
            .iter()
            .for_each(|(style, c)| style::extend(&mut row, *style, c.encode_utf8(&mut [0; 4])));
        rows.push(row);
        rest = &rest[length..];
        if rest.is_empty() {
            return rows;
        }
    }
}

/// At most `width` columns of `text`, ending in `…` if there was more.
pub fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_wraps_between_words_under_its_indentation() {
        let wrapped =
            prose(Look::columns(12), style::PLAIN, "  one two three four\n\nhttps://example.com/long x");
        assert_eq!(wrapped, "  one two\n  three four\n\nhttps://example.com/long\nx\n");
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(prose(Look::columns(7), style::PLAIN, "日本語の文章。"), "日本語\nの文\n章。\n");
        assert_eq!(shorten("日本語の", 6), "日本…");
    }

    #[test]
    fn rows_fit_and_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let letters = ['a', ' ', '日', '\u{301}', '\x1b', '\r'];
            let line: String =
                (0..random.usize(..60)).map(|_| letters[random.usize(..letters.len())]).collect();
            let width = random.usize(2..20);
            let rows = rows(&[Span::new(style::PLAIN, &*line)], width);
            assert!(rows.iter().all(|row| style::width(row) <= width), "{line:?}");
            assert_eq!(Look::PLAIN.paint_all(&rows.concat()), text::visible(&line));
        }
    }
}
