//! Just enough of bash's syntax to tell whether a line stands inside a here-document or a string.

use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Single,
    /// `$'...'`, in which a backslash escapes.
    Escaped,
    Double,
    Parenthesis,
    /// `((...))` and `${...}`, in which `<<` shifts and `#` starts no comment.
    Arithmetic,
    Expansion,
}

struct HereDocument {
    end: String,
    strips_tabs: bool,
}

#[derive(Default)]
pub struct Script {
    open: Vec<Open>,
    here_documents: VecDeque<HereDocument>,
}

impl Script {
    pub fn in_here_document(&self) -> bool {
        !self.here_documents.is_empty()
    }

    pub fn in_string(&self) -> bool {
        matches!(self.open.last(), Some(Open::Single | Open::Escaped | Open::Double))
    }

    pub fn read(&mut self, line: &str) {
        if let Some(document) = self.here_documents.front() {
            if document.end == if document.strips_tabs { line.trim_start_matches('\t') } else { line } {
                self.here_documents.pop_front();
            }
            return;
        }
        let (mut rest, mut word_start) = (line.as_bytes(), true);
        while let Some(&byte) = rest.first() {
            let taken = self.token(rest, word_start);
            word_start = taken == 1 && b" \t;&|(".contains(&byte);
            rest = rest.get(taken..).unwrap_or_default();
        }
    }

    /// Reads what `text` starts with, and returns its length.
    fn token(&mut self, text: &[u8], word_start: bool) -> usize {
        use Open::{Arithmetic, Double, Escaped, Expansion, Parenthesis, Single};
        match (self.open.last(), text) {
            (Some(Single | Escaped), [b'\'', ..]) | (Some(Double), [b'"', ..]) => self.leave(),
            (Some(Single), _) => 1,
            (_, [b'\\', ..]) => 2,
            (Some(Escaped), _) => 1,
            (_, [b'$', b'(', b'(', ..]) => self.enter(&[Arithmetic, Arithmetic], 3),
            (_, [b'$', b'(', ..]) => self.enter(&[Parenthesis], 2),
            (Some(Double), _) => 1,
            (_, [b'$', b'{', ..]) => self.enter(&[Expansion], 2),
            (_, [b'$', b'\'', ..]) => self.enter(&[Escaped], 2),
            (_, [b'\'', ..]) => self.enter(&[Single], 1),
            (_, [b'"', ..]) => self.enter(&[Double], 1),
            (Some(Expansion), [b'}', ..]) | (Some(Arithmetic | Parenthesis), [b')', ..]) => self.leave(),
            (Some(Arithmetic), [b'(', ..]) => self.enter(&[Arithmetic], 1),
            (Some(Arithmetic | Expansion), _) => 1,
            (_, [b'(', b'(', ..]) => self.enter(&[Arithmetic, Arithmetic], 2),
            (_, [b'(', ..]) => self.enter(&[Parenthesis], 1),
            (_, [b'#', ..]) if word_start => text.len(),
            (_, [b'<', b'<', b'<', ..]) => 3,
            (_, [b'<', b'<', rest @ ..]) => 2 + self.here_document(rest),
            _ => 1,
        }
    }

    fn enter(&mut self, open: &[Open], length: usize) -> usize {
        self.open.extend(open);
        length
    }

    fn leave(&mut self) -> usize {
        self.open.pop();
        1
    }

    /// Reads the word after `<<`, and returns its length.
    fn here_document(&mut self, text: &[u8]) -> usize {
        let strips_tabs = text.starts_with(b"-");
        let mut at = text.len() - text[usize::from(strips_tabs)..].trim_ascii_start().len();
        let (mut end, mut quote) = (Vec::new(), None);
        for &byte in &text[at..] {
            match (quote, byte) {
                (Some(open), _) if open == byte => quote = None,
                (None, b'\'' | b'"') => quote = Some(byte),
                (None, b'\\') => {}
                (None, _) if b" \t;&|<>()".contains(&byte) => break,
                _ => end.push(byte),
            }
            at += 1;
        }
        if !end.is_empty() {
            let end = String::from_utf8_lossy_owned(end);
            self.here_documents.push_back(HereDocument { end, strips_tabs });
        }
        at
    }
}
