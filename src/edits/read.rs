//! The `read` block.

use std::ops::RangeInclusive;

use super::{Files, Problem};
use crate::context::{PathError, excerpt};
use crate::prompt;
use crate::support::text::unquoted;

pub struct Reading {
    /// Numbered lines, and the reason for each file that could not be read.
    pub text: String,
    pub lines: usize,
    /// The first of those reasons.
    pub problem: Option<String>,
}

/// Reads each `PATH` or `PATH:FROM-TO` in `body`, in about `most_bytes` altogether.
pub fn read(body: &str, files: &Files<'_>, most_bytes: usize) -> Reading {
    let requests: Vec<&str> = body.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if requests.is_empty() {
        let text = prompt!("edits/read-nothing");
        return Reading { problem: Some(text.clone()), text, lines: 0 };
    }
    let mut reading = Reading { text: String::new(), lines: 0, problem: None };
    for (index, request) in requests.iter().enumerate() {
        let share = most_bytes.saturating_sub(reading.text.len()) / (requests.len() - index);
        match read_one(request, files, share) {
            Ok((text, lines)) => {
                reading.text += &text;
                reading.lines += lines;
            }
            Err(problem) => {
                reading.text += &problem.to_string();
                reading.problem.get_or_insert_with(|| problem.to_string());
            }
        }
        reading.text.push('\n');
    }
    reading.text.pop();
    reading
}

fn read_one(request: &str, files: &Files<'_>, share: usize) -> Result<(String, usize), Problem> {
    let (path, wanted) = split_range(unquoted(request));
    let bytes = files
        .read(&files.scope.locate_existing(path)?)?
        .ok_or_else(|| PathError::Missing(path.to_owned()))?;
    let text = excerpt::text_of(&bytes).ok_or_else(|| Problem::Binary(path.to_owned()))?;
    let text = files.masker.mask_file(path, &text);
    let count = text.lines().count();
    let (first, end) = (*wanted.start(), count.min(*wanted.end()));
    if count == 0 {
        return Ok((prompt!("edits/read-empty", path = path), 0));
    }
    if first > count {
        return Err(Problem::PastTheEnd { path: path.to_owned(), count, line: first });
    }
    let mut shown = String::new();
    let mut last = first;
    for (line, number) in text.lines().zip(1..).take(end).skip(first - 1) {
        shown += &excerpt::numbered(number, '|', line);
        last = number;
        if shown.len() >= share {
            break;
        }
    }
    if last < end {
        shown += &prompt!("edits/read-rest", count = end - last, path = path, next = last + 1, last = end);
    }
    let header = prompt!("edits/read-header", path = path, first = first, last = last, count = count);
    Ok((format!("{header}\n{}", shown.trim_end_matches('\n')), last + 1 - first))
}

/// Accepts `:FROM-TO`, `:FROM-` and `:LINE`. Any other colon is part of the name.
fn split_range(request: &str) -> (&str, RangeInclusive<usize>) {
    let ranged = request.rsplit_once(':').and_then(|(path, range)| {
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        let from: usize = from.trim().parse().ok()?;
        let to = if to.trim().is_empty() { usize::MAX } else { to.trim().parse().ok()? };
        Some((unquoted(path), from.min(to).max(1)..=from.max(to).max(1)))
    });
    ranged.unwrap_or((request, 1..=usize::MAX))
}
