//! Finds the one place that a hunk means. Matching loosens in steps, and the first step that finds
//! anything must find exactly one place.

use super::document::{self, Document, Line};
use super::hunks::Hunk;
use super::{Problem, hints};
use crate::context::Masker;

/// Enough places to show that a hunk is ambiguous.
const ENOUGH: usize = 4;

/// How a hunk's indentation must change to be the file's.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Slip {
    Add(String),
    Remove(String),
    /// The hunk has this many spaces for each of the file's tabs.
    Tabs(usize),
}

impl Slip {
    /// The slip that explains every line, given lines that are equal apart from the space around them.
    fn between(search: &[&str], lines: &[Line]) -> Option<Self> {
        let pairs = search.iter().zip(lines).filter(|(quoted, _)| !quoted.trim().is_empty());
        let (quoted, actual) =
            pairs.clone().map(|(quoted, line)| (indent(quoted), indent(&line.text))).next()?;
        let add = actual.strip_suffix(quoted).map(|extra| Self::Add(extra.to_owned()));
        let remove = quoted.strip_suffix(actual).map(|extra| Self::Remove(extra.to_owned()));
        add.into_iter().chain(remove).chain([4, 2, 8].map(Self::Tabs)).find(|slip| {
            pairs.clone().all(|(quoted, line)| {
                slip.mend(quoted).is_some_and(|mended| mended.trim_end() == line.text.trim_end())
            })
        })
    }

    /// `None` when the line has less indentation than must be removed.
    fn mend(&self, line: &str) -> Option<String> {
        let is_blank = line.trim().is_empty();
        Some(match self {
            Self::Add(_) if line.is_empty() => String::new(),
            Self::Add(extra) => format!("{extra}{line}"),
            Self::Remove(extra) => line.strip_prefix(extra.as_str()).or(is_blank.then_some(""))?.to_owned(),
            Self::Tabs(width) => {
                let tabs = (line.len() - line.trim_start_matches(' ').len()) / width;
                "\t".repeat(tabs) + &line[tabs * width..]
            }
        })
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Adds to `remarks` wherever the result may not be what the model meant.
pub fn apply(
    hunk: &Hunk,
    document: &mut Document,
    masker: &Masker,
    remarks: &mut Vec<String>,
) -> Result<(), Problem> {
    let Hunk { number, search, replace } = hunk;
    let is_blank = |line: &str| line.trim().is_empty();
    if search.iter().all(|line| is_blank(line)) && document.lines.iter().all(|line| is_blank(&line.text)) {
        return document.replace_all(replace);
    }
    if search.is_empty() {
        return Err(Problem::EmptySearch { hunk: *number });
    }
    let ambiguous = |starts: &[usize], document: &Document| Problem::Ambiguous {
        hunk: *number,
        places: hints::places(starts, search.len(), document, masker),
    };
    let no_match = |document: &Document| Problem::NoMatch {
        hunk: *number,
        hint: hints::for_miss(hunk, document, masker),
    };
    match *whole_lines(search, &document.lines) {
        [] => {}
        [start] => {
            let slip = Slip::between(search, &document.lines[start..]).unwrap_or(Slip::Add(String::new()));
            let fitted: Option<Vec<String>> = replace.iter().map(|line| slip.mend(line)).collect();
            let fitted = fitted.ok_or_else(|| no_match(document))?;
            remarks.extend(hints::also_fits(*number, start, &loose_matches(search, &document.lines)));
            remarks.extend(hints::kept_space(hunk, start, &document.lines));
            return document.replace(
                start,
                search,
                replace,
                &fitted.iter().map(String::as_str).collect::<Vec<_>>(),
            );
        }
        ref starts => return Err(ambiguous(starts, document)),
    }
    // Last, text that starts or ends in the middle of a line.
    let (text, quoted) = (document.text(), search.join("\n"));
    let offsets = fragments(&quoted, &text);
    let starts: Vec<usize> = offsets.iter().map(|&at| text[..at].matches('\n').count()).collect();
    match (&*offsets, &*starts) {
        ([], _) => Err(no_match(document)),
        (&[at], &[start]) => {
            let head = text[..at].rsplit('\n').next().unwrap_or_default();
            let tail = text[at + quoted.len()..].split('\n').next().unwrap_or_default();
            // Only the first line's indentation is missing, so what the rest should have is unclear.
            if !head.is_empty() && is_blank(head) && search.len() > 1 {
                return Err(no_match(document));
            }
            let new = format!("{head}{}{tail}", replace.join("\n"));
            document.replace_lines(start..start + search.len(), &new.split('\n').collect::<Vec<_>>())
        }
        _ => Err(ambiguous(&starts, document)),
    }
}

/// Where `search` starts in `lines`, by the strictest comparison that finds it.
pub fn whole_lines(search: &[&str], lines: &[Line]) -> Vec<usize> {
    let candidates = candidates(search, lines);
    let pairs = |start: usize| search.iter().zip(&lines[start..]);
    let steps: [&dyn Fn(usize) -> bool; 3] = [
        &|start| pairs(start).all(|(quoted, line)| *quoted == line.text),
        &|start| pairs(start).all(|(quoted, line)| quoted.trim_end() == line.text.trim_end()),
        &|start| fits_loosely(search, &lines[start..]),
    ];
    let found = steps.map(|fits| candidates.iter().copied().filter(move |&start| fits(start)).take(ENOUGH));
    found.into_iter().map(Vec::from_iter).find(|starts| !starts.is_empty()).unwrap_or_default()
}

fn fits_loosely(search: &[&str], lines: &[Line]) -> bool {
    search.iter().zip(lines).all(|(quoted, line)| quoted.trim() == line.text.trim())
        && Slip::between(search, lines).is_some()
}

fn loose_matches(search: &[&str], lines: &[Line]) -> Vec<usize> {
    let starts = candidates(search, lines).into_iter();
    starts.filter(|&start| fits_loosely(search, &lines[start..])).take(ENOUGH).collect()
}

/// The starts that a rolling hash cannot rule out. It keeps a file of repeated lines from taking
/// quadratic time.
fn candidates(search: &[&str], lines: &[Line]) -> Vec<usize> {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    let roll = |hash: u64, key: u64| hash.wrapping_mul(BASE).wrapping_add(key);
    let wanted = search.iter().map(|line| document::key(line)).fold(0, roll);
    let oldest_weight = BASE.wrapping_pow(search.len() as u32);
    let mut hash = 0;
    let mut starts = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let leaving = index.checked_sub(search.len()).map_or(0, |oldest| lines[oldest].key);
        hash = roll(hash, line.key).wrapping_sub(leaving.wrapping_mul(oldest_weight));
        starts.extend((index + 1).checked_sub(search.len()).filter(|_| hash == wanted));
    }
    starts
}

/// The offsets of `quoted` in `text`, overlapping ones included, where it splits no word.
fn fragments(quoted: &str, text: &str) -> Vec<usize> {
    let Some(first) = quoted.chars().next().filter(|_| !quoted.trim().is_empty()) else { return Vec::new() };
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let finder = memchr::memmem::Finder::new(quoted);
    let next = |from: usize| Some(from + finder.find(&text.as_bytes()[from..])?);
    let all = std::iter::successors(next(0), |at| next(at + first.len_utf8()));
    let whole = all.filter(|&at| {
        let end = at + quoted.len();
        let splits_start = is_word(first) && text[..at].ends_with(is_word);
        let splits_end = quoted.ends_with(is_word) && text[end..].starts_with(is_word);
        // Part of an indentation is no fragment: the replacement's later lines would lack the rest.
        let splits_indent = first.is_whitespace() && text[..at].ends_with([' ', '\t']);
        !splits_start && !splits_end && !splits_indent && end < text.len()
    });
    whole.take(ENOUGH).collect()
}
