//! A text file as lines that remember their own bytes, so that only changed lines are written anew.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::time::Instant;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use rustc_hash::FxBuildHasher;
use similar::{Algorithm, DiffTag};

use super::{Problem, placeholder};
use crate::support::change::DIFF_TIME;
use crate::support::files::is_binary;

#[derive(Clone)]
pub struct Line {
    /// As the model sees it: no ending, and `�` for bytes that are not UTF-8.
    pub text: String,
    /// Equal for lines that differ only in the space around them.
    pub key: u64,
    /// The bytes, when they are not those of `text`.
    raw: Option<Vec<u8>>,
    crlf: bool,
}

impl Line {
    fn new(bytes: &[u8], crlf: bool) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let raw = matches!(text, Cow::Owned(_)).then(|| bytes.to_vec());
        Self { key: key(&text), text: text.into_owned(), raw, crlf }
    }

    fn bytes(&self) -> &[u8] {
        self.raw.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// The bytes behind each `�`.
    fn undecoded(&self) -> impl Iterator<Item = &[u8]> {
        self.raw
            .iter()
            .flat_map(|raw| raw.utf8_chunks())
            .map(|chunk| chunk.invalid())
            .filter(|bytes| !bytes.is_empty())
    }
}

pub fn key(text: &str) -> u64 {
    FxBuildHasher.hash_one(text.trim())
}

#[derive(Default)]
pub struct Document {
    pub lines: Vec<Line>,
    /// What the byte order mark says, if there is one.
    marked: Option<&'static Encoding>,
    lacks_last_newline: bool,
    /// In an encoding such as Latin-1 or Shift JIS. Which one cannot be known, so only ASCII is safe to add.
    is_legacy: bool,
}

impl Document {
    /// `None` for a binary file.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (marked, skip) = Encoding::for_bom(bytes).unzip();
        let mut content = Cow::Borrowed(&bytes[skip.unwrap_or(0)..]);
        if let Some(wide) = marked.filter(|&encoding| encoding != UTF_8) {
            let text = wide.decode_without_bom_handling_and_without_replacement(&content)?;
            content = Cow::Owned(text.into_owned().into_bytes());
        }
        if is_binary(&content) {
            return None;
        }
        let mut crlf = false;
        let lines = content.split_inclusive(|&byte| byte == b'\n').map(|line| {
            // A last line with no ending takes after the one before, in case lines are added below it.
            let Some(line) = line.strip_suffix(b"\n") else { return Line::new(line, crlf) };
            crlf = line.ends_with(b"\r");
            Line::new(&line[..line.len() - usize::from(crlf)], crlf)
        });
        let lines: Vec<Line> = lines.collect();
        let undecoded = lines.iter().flat_map(Line::undecoded).count();
        let non_ascii = || lines.iter().flat_map(|line| line.text.chars()).filter(|c| !c.is_ascii()).count();
        let is_legacy = undecoded > 0 && undecoded * 2 >= non_ascii();
        let lacks_last_newline = content.last().is_some_and(|&byte| byte != b'\n');
        Some(Self { lines, marked, lacks_last_newline, is_legacy })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::from(if self.marked.is_some() { "\u{feff}" } else { "" });
        for (index, line) in self.lines.iter().enumerate() {
            bytes.extend(line.bytes());
            if !self.lacks_last_newline || index + 1 < self.lines.len() {
                bytes.extend(if line.crlf { &b"\r\n"[..] } else { b"\n" });
            }
        }
        let Some(wide) = self.marked.filter(|&encoding| encoding != UTF_8) else { return bytes };
        let order = if wide == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        String::from_utf8_lossy(&bytes).encode_utf16().flat_map(order).collect()
    }

    /// The whole text, with `\n` after each line.
    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line.text.as_str(), "\n"]).collect()
    }

    pub fn replace_all(&mut self, new: &[&str]) -> Result<(), Problem> {
        self.replace_lines(0..self.lines.len(), new)
    }

    pub fn replace_lines(&mut self, range: Range<usize>, new: &[&str]) -> Result<(), Problem> {
        let old: Vec<String> = self.lines[range.clone()].iter().map(|line| line.text.clone()).collect();
        self.replace(range.start, &old.iter().map(String::as_str).collect::<Vec<_>>(), new, new)
    }

    /// Turns the lines from `start`, which the model quoted as `old`, into `new`.
    ///
    /// A line that is in both keeps the file's bytes. Any other is written as it stands in `fitted`,
    /// which is `new` with the file's indentation.
    pub fn replace(
        &mut self,
        start: usize,
        old: &[&str],
        new: &[&str],
        fitted: &[&str],
    ) -> Result<(), Problem> {
        let steps = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            old,
            new,
            Some(Instant::now() + DIFF_TIME),
        );
        let mut lines = Vec::with_capacity(new.len());
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for (tag, from, to) in steps.iter().map(|step| step.as_tag_tuple()) {
            let present = &self.lines[start + from.start..start + from.end];
            if tag == DiffTag::Equal {
                lines.extend_from_slice(present);
                continue;
            }
            let neighbour = present.first().or(lines.last()).or(self.lines.get(start));
            let crlf = neighbour.is_some_and(|line| line.crlf);
            lines.extend(self.compose(&fitted[to.clone()], present, crlf)?);
            removed.extend(&old[from]);
            added.extend(&new[to]);
        }
        if let Some(line) = placeholder::find(&removed, &added) {
            return Err(Problem::Placeholder(line.trim().to_owned()));
        }
        self.lines.splice(start..start + old.len(), lines);
        Ok(())
    }

    /// New lines that take the place of `replaced`, with each `�` turned back into the bytes it stood for.
    fn compose(&self, texts: &[&str], replaced: &[Line], crlf: bool) -> Result<Vec<Line>, Problem> {
        let undecoded: Vec<&[u8]> = replaced.iter().flat_map(Line::undecoded).collect();
        let chars = || texts.iter().flat_map(|text| text.chars());
        let unknown = chars().filter(|&c| c == char::REPLACEMENT_CHARACTER).count();
        let is_foreign = |c: char| !c.is_ascii() && !replaced.iter().any(|line| line.text.contains(c));
        if unknown > 0 && !undecoded.is_empty() && unknown != undecoded.len()
            || self.is_legacy && chars().any(is_foreign)
        {
            return Err(Problem::Encoding);
        }
        let mut undecoded = undecoded.into_iter();
        let lines = texts.iter().map(|text| {
            let mut parts = text.split(char::REPLACEMENT_CHARACTER);
            let mut bytes = Vec::from(parts.next().unwrap_or_default());
            for part in parts {
                bytes.extend(undecoded.next().unwrap_or("\u{fffd}".as_bytes()));
                bytes.extend(part.as_bytes());
            }
            Line::new(&bytes, crlf)
        });
        Ok(lines.collect())
    }
}
