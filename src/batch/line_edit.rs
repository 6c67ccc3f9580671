//! `--edit`: the model rewrites some lines of a file, or inserts new ones.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::error::{Error, Result};
use super::{Batch, Draft};
use crate::blocks::{self, Flaw};
use crate::conversation::{Finish, Reply, with_endings_of};
use crate::prompt;
use crate::support::change::FileChange;
use crate::support::files::{self, At};
use crate::support::home::resolve;
use crate::support::text;

const BOM: &str = "\u{feff}";

/// Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// From the first up to, but not including, the second.
    Replace(usize, usize),
    After(usize),
    Before(usize),
}

impl FromStr for Lines {
    type Err = String;

    fn from_str(range: &str) -> Result<Self, String> {
        let forms = || "use A:B to replace line A up to but not including B, A: to insert after A, or :B to insert before B";
        let number = |digits: &str| match digits.trim().parse() {
            Ok(0) => Err("lines count from 1".to_owned()),
            parsed => parsed.map_err(|_| forms().to_owned()),
        };
        match range.trim().split_once(':').ok_or_else(forms)? {
            ("", before) => number(before).map(Self::Before),
            (after, "") => number(after).map(Self::After),
            (start, end) => match (number(start)?, number(end)?) {
                (start, end) if start < end => Ok(Self::Replace(start, end)),
                (start, _) => Err(format!(
                    "the end is not included, so it must be past the start; line {start} alone is {start}:{}",
                    start.saturating_add(1)
                )),
            },
        }
    }
}

impl Lines {
    /// Counted from 0, in a file of `count` lines.
    fn within(self, count: usize) -> Option<Range<usize>> {
        let range = match self {
            Self::Replace(start, end) => start - 1..end - 1,
            Self::After(line) => line..line,
            Self::Before(line) => line - 1..line - 1,
        };
        (range.end <= count).then_some(range)
    }
}

pub struct LineEdit {
    path: PathBuf,
    /// The file as it was read, with its byte order mark if it has one.
    original: String,
    lines: Range<usize>,
}

impl LineEdit {
    pub fn open(path: &Path, lines: Lines) -> Result<Self> {
        let refuse = |why: String| Err(Error::Usage(format!("{} {why}", path.display())));
        let text = files::read_text(path)?;
        let Ok(original) = String::from_utf8(fs::read(path).at("read", path)?) else {
            return refuse("is not UTF-8; save it as UTF-8 to edit it".to_owned());
        };
        if files::is_binary(original.as_bytes()) {
            return refuse("is not a text file".to_owned());
        }
        let count = text.lines().count();
        match lines.within(count) {
            Some(lines) => Ok(Self { path: path.to_owned(), original, lines }),
            None => refuse(format!("has {}, and --lines goes past its end", text::count(count, "line"))),
        }
    }

    /// The text before, in and after the selection.
    fn split<'a>(&self, text: &'a str) -> [&'a str; 3] {
        let text = text.trim_prefix(BOM);
        let offset = |line| text.split_inclusive('\n').take(line).map(str::len).sum();
        let (start, end) = (offset(self.lines.start), offset(self.lines.end));
        [&text[..start], &text[start..end], &text[end..]]
    }

    pub async fn draft(&self, batch: &Batch, request: &str) -> Result<Draft> {
        let name = batch.relative(&self.path).to_string_lossy();
        // Masked whole, since part of a key does not look like one. Masking keeps the lines.
        let masked = batch.services.masker.mask_file(&name, &self.original).replace("\r\n", "\n");
        let [before, selection, after] = self.split(&masked).map(ending_in_newline);
        let task = if self.lines.is_empty() {
            prompt!("batch/insert", name = name)
        } else {
            prompt!("batch/replace", name = name)
        };
        let message = |request: &str| {
            prompt!(
                "batch/edit",
                task = task,
                name = name,
                before = before,
                selection = selection,
                after = after,
                request = request
            )
        };
        batch.edit_turn(&self.path, request, message).await
    }

    /// What the reply's first code fence would make of the file.
    pub fn change(&self, batch: &Batch, reply: &Reply) -> Result<FileChange> {
        let code = blocks::first_code(&reply.text, &self.path.to_string_lossy()).map_err(|flaw| {
            Error::Reply(match reply.record.finish {
                Finish::Complete if flaw == Flaw::Ambiguous => format!(
                    "it is unclear which fence ends the reply's code, so nothing changed; try again:\n{}",
                    reply.text
                ),
                Finish::Complete => {
                    format!("the reply has no whole code fence, so nothing changed:\n{}", reply.text)
                }
                _ => "the token limit cut the reply short, so nothing changed; edit fewer lines".to_owned(),
            })
        })?;
        let code = batch.services.masker.restore(&code, &self.original).map_err(|mask| {
            Error::Reply(format!("the reply has {mask}, which is no secret of this file, so nothing changed"))
        })?;
        Ok(FileChange {
            path: batch.relative(&self.path).to_owned(),
            before: Some(self.original.clone().into()),
            after: Some(self.with(&code).into()),
            ..FileChange::default()
        })
    }

    fn with(&self, code: &str) -> String {
        let [before, _, after] = self.split(&self.original);
        let bom = if self.original.starts_with(BOM) { BOM } else { "" };
        let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
        let mut new = format!("{gap}{}", code.replace("\r\n", "\n"));
        // A file that ends without a newline goes on doing so.
        if after.is_empty() && !self.original.ends_with('\n') && self.original.len() > bom.len() {
            new.pop();
        }
        format!("{bom}{before}{}{after}", with_endings_of(&self.original, new))
    }

    pub fn apply(&self, change: &FileChange) -> Result<()> {
        if fs::read(&self.path).at("read", &self.path)? != self.original.as_bytes() {
            return Err(Error::Moved(self.path.clone()));
        }
        Ok(files::write_atomic(&resolve(&self.path), change.sides().1)?)
    }
}

fn ending_in_newline(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_the_file_end_are_kept() {
        for (original, lines, code, expected) in [
            ("a\nb\nc\n", "2:3", "X\n", "a\nX\nc\n"),
            ("a\nb\nc\n", "1:4", "", ""),
            ("a\r\nb\r\n", "1:", "X\nY\n", "a\r\nX\r\nY\r\nb\r\n"),
            ("\u{feff}a\n", ":1", "X\n", "\u{feff}X\na\n"),
            ("a\nb", "2:", "X\n", "a\nb\nX"),
            ("a\nb", "2:3", "X\n", "a\nX"),
            ("a\nb", ":3", "", "a\nb"),
            ("", ":1", "X\n", "X\n"),
        ] {
            let lines = lines.parse::<Lines>().unwrap().within(original.lines().count()).unwrap();
            let edit = LineEdit { path: PathBuf::new(), original: original.to_owned(), lines };
            assert_eq!(edit.with(code), expected, "{original:?}");
        }
    }
}
