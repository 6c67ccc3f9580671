//! What a model needs to see for its next try at an edit to work.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{self, Document, Line};
use super::hunks::Hunk;
use super::matching;
use crate::context::{Masker, excerpt};
use crate::prompt;
use crate::support::text;

const MARGIN: usize = 2;
const MOST_LINES: usize = 60;
/// A line that is in the file more often than this says little about where a hunk belongs.
const COMMON: usize = 50;

/// Each of the places that match, with the lines around it.
pub fn places(starts: &[usize], length: usize, document: &Document, masker: &Masker) -> String {
    let text = document.text();
    let masked = masker.mask(&text);
    let shown =
        starts.iter().map(|&start| numbered(&masked, start..start + length.min(MOST_LINES / 4), |_| false));
    shown.collect::<Vec<_>>().join("...\n")
}

/// A slip in the indentation can make a hunk match exactly where it was not meant to.
pub fn also_fits(hunk: usize, start: usize, starts: &[usize]) -> Option<String> {
    let others = starts.iter().filter(|&&other| other != start).map(|other| (other + 1).to_string());
    let others = Some(text::list(others, 3)).filter(|others| !others.is_empty())?;
    Some(prompt!("edits/also-fits", hunk = hunk, line = start + 1, others = others))
}

/// A line that a hunk repeats keeps its bytes, even if the hunk misquotes its trailing space and meant to change it.
pub fn kept_space(hunk: &Hunk, start: usize, lines: &[Line]) -> Option<String> {
    let space = |line: &str| line.len() - line.trim_end().len();
    let repeated: FxHashSet<&str> = hunk.replace.iter().copied().collect();
    let pairs = hunk.search.iter().zip(&lines[start..]).zip(start + 1..);
    let kept =
        pairs.filter(|((quoted, line), _)| space(&line.text) != space(quoted) && repeated.contains(*quoted));
    let kept =
        Some(text::list(kept.map(|(_, number)| number.to_string()), 5)).filter(|kept| !kept.is_empty())?;
    Some(prompt!("edits/kept-space", lines = kept, hunk = hunk.number))
}

pub fn for_miss(hunk: &Hunk, document: &Document, masker: &Masker) -> String {
    let lines = &document.lines;
    let mut hints = Vec::new();
    if hunk.replace.iter().any(|line| line.contains(char::is_alphanumeric))
        && let [start] = *matching::whole_lines(&hunk.replace, lines)
    {
        hints.push(prompt!("edits/already-there", line = start + 1));
    }
    let likeness = |start: usize| -> f64 {
        hunk.search.iter().zip(&lines[start..]).map(|(quoted, line)| similarity(quoted, &line.text)).sum()
    };
    let starts = by_equal_lines(&hunk.search, lines).into_iter().chain(by_similar_line(&hunk.search, lines));
    match starts.max_by(|&a, &b| likeness(a).total_cmp(&likeness(b))) {
        Some(start) => {
            let range = start..start + hunk.search.len();
            let differs =
                |index: usize| range.contains(&index) && !hunk.search.contains(&lines[index].text.as_str());
            // Of a long hunk, show the part where it goes wrong.
            let first_wrong =
                (start..range.end.min(lines.len())).find(|&index| differs(index)).unwrap_or(start);
            let from = first_wrong.min(range.end.saturating_sub(MOST_LINES)).max(start);
            let shown =
                numbered(&masker.mask(&document.text()), from..range.end.min(from + MOST_LINES), differs);
            hints.push(prompt!("edits/closest", lines = shown));
        }
        None => hints.push(prompt!("edits/nothing-close")),
    }
    hints.join(" ")
}

/// Each quoted line votes for the starts that would put it on an equal line; long, rare lines count most.
fn by_equal_lines(search: &[&str], lines: &[Line]) -> Option<usize> {
    let mut positions: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for (index, line) in lines.iter().enumerate() {
        positions.entry(line.key).or_default().push(index);
    }
    let mut votes = vec![0; lines.len()];
    for (offset, quoted) in search.iter().enumerate().filter(|(_, line)| line.contains(char::is_alphanumeric))
    {
        let Some(equal) = positions.get(&document::key(quoted)).filter(|equal| equal.len() <= COMMON) else {
            continue;
        };
        for index in equal {
            votes[index.saturating_sub(offset)] += COMMON * quoted.trim().len() / equal.len();
        }
    }
    (0..lines.len()).rev().max_by_key(|&start| votes[start]).filter(|&start| votes[start] > 0)
}

/// The start that puts the longest quoted line on the line most like it.
fn by_similar_line(search: &[&str], lines: &[Line]) -> Option<usize> {
    let (offset, longest) = search.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let scored = lines.iter().map(|line| similarity(longest, &line.text)).enumerate();
    let (index, score) = scored.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (score >= 0.15).then(|| index.saturating_sub(offset))
}

fn similarity(a: &str, b: &str) -> f64 {
    strsim::sorensen_dice(&excerpt::clip(a), &excerpt::clip(b))
}

fn numbered(text: &str, range: Range<usize>, differs: impl Fn(usize) -> bool) -> String {
    let lines = text.lines().enumerate().take(range.end + MARGIN).skip(range.start.saturating_sub(MARGIN));
    lines
        .map(|(index, line)| excerpt::numbered(index + 1, if differs(index) { '!' } else { '|' }, line))
        .collect()
}
