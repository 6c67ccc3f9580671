//! The lines of a file that best fit a query.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::index::Document;
use super::terms::{self, Term};
use crate::context::excerpt;
use crate::prompt;

/// A line that defines a name counts as much as this many that mention it.
const DEFINITION_WEIGHT: f32 = 2.0;
/// How many lines before the best one are shown.
const LEAD: usize = 2;

/// Part of a file, already masked.
pub struct Passage {
    pub name: String,
    /// Counted from 1.
    pub first_line: usize,
    /// Empty for a file that has no text to show.
    pub lines: Vec<String>,
}

impl Passage {
    /// As `read` would show it.
    pub fn numbered(&self) -> String {
        let number = |(at, line): (usize, &String)| excerpt::numbered(self.first_line + at, '|', line);
        let lines: String = self.lines.iter().enumerate().map(number).collect();
        match self.lines.len() {
            0 => self.name.clone(),
            count => prompt!(
                "search/passage",
                path = self.name,
                first = self.first_line,
                last = self.first_line + count - 1,
                lines = lines
            ),
        }
    }
}

/// The `length` lines that hold the most of the query. `None` if no line holds any of it.
pub fn best(
    document: &Document,
    text: &str,
    weights: &FxHashMap<Term, f32>,
    length: usize,
) -> Option<Range<usize>> {
    let mut known = FxHashMap::<&str, Vec<Term>>::default();
    let mut wanted = |word| {
        let of_query =
            || terms::of_word(word).into_iter().filter(|term| weights.contains_key(term)).collect();
        known.entry(word).or_insert_with(of_query).clone()
    };
    let lines: Vec<Vec<Term>> =
        text.lines().map(|line| terms::words(line).flat_map(&mut wanted).collect()).collect();
    let worth = |mut terms: Vec<Term>| {
        terms.sort_unstable();
        terms.dedup();
        terms.iter().map(|term| weights[term]).sum::<f32>()
    };
    let defined: FxHashMap<usize, f32> =
        document.placed_definitions().map(|(name, line)| (line, worth(wanted(name)))).collect();
    let window =
        |line: usize| line.saturating_sub(LEAD)..(line.saturating_sub(LEAD) + length).min(lines.len());
    let score = |line: usize| {
        worth(lines[window(line)].concat())
            + worth(lines[line].clone())
            + DEFINITION_WEIGHT * defined.get(&line).unwrap_or(&0.0)
    };
    let candidates = (0..lines.len()).rev().filter(|line| !lines[*line].is_empty());
    candidates
        .map(|line| (score(line), line))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, line)| window(line))
}
