//! Spots a comment such as `// ... rest unchanged` that a model wrote in place of code.

use crate::context::excerpt;

const COMMENT_OPENERS: [&str; 10] = ["//", "#", "/*", "{/*", "<!--", "--", ";", "%", "(*", "*"];
/// Words that point at what was there.
const POINTERS: [&str; 10] = [
    "rest",
    "remaining",
    "remainder",
    "existing",
    "other",
    "previous",
    "original",
    "everything",
    "same",
    "unchanged",
];
/// Words that say that it was left out.
const VERDICTS: [&str; 7] = ["unchanged", "same", "omitted", "here", "before", "untouched", "brevity"];
const CODE: [&str; 14] = [
    "code",
    "file",
    "implementation",
    "function",
    "functions",
    "method",
    "methods",
    "class",
    "imports",
    "content",
    "contents",
    "module",
    "tests",
    "logic",
];
const FILLERS: [&str; 16] = [
    "the", "all", "of", "this", "is", "are", "remain", "remains", "stay", "stays", "as", "goes", "keep",
    "else", "for", "your",
];

/// The first of the `added` lines that stands in for `removed` ones.
pub fn find<'a>(removed: &[&str], added: &[&'a str]) -> Option<&'a str> {
    let is_lost = |line: &&&str| !line.trim().is_empty() && !is_comment(line.trim());
    let lost = removed.iter().filter(is_lost).count();
    let is_new = |line: &str| !removed.iter().any(|old| old.trim() == line.trim());
    let shrinks = lost > added.len();
    let stands_in = |line: &str| is_placeholder(line.trim(), shrinks) || is_abridged(line, removed);
    added.iter().copied().find(|line| lost > 0 && stands_in(line) && is_new(line))
}

/// aish's own marks for what it did not show: a gap in some output, or the end of a very long line.
fn is_abridged(line: &str, removed: &[&str]) -> bool {
    line.starts_with("[... ") && line.ends_with(" left out ...]")
        || line.ends_with('…') && removed.iter().any(|old| excerpt::clip(old) == line)
}

fn is_comment(line: &str) -> bool {
    COMMENT_OPENERS.iter().any(|opener| line.starts_with(opener))
}

/// A comment of nothing but dots is common in examples, so it counts only where the text `shrinks`.
fn is_placeholder(line: &str, shrinks: bool) -> bool {
    let lead = &line[..line.find(char::is_alphanumeric).unwrap_or(line.len())];
    let is_dotted = lead.contains("...") || lead.contains('…');
    let is_aside =
        is_comment(line) || line.starts_with(['[', '(']) || lead.starts_with("... ") || lead.starts_with('…');
    if !is_aside || line.len() > 120 {
        return false;
    }
    let line = line.to_lowercase();
    let words: Vec<&str> =
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let known = [&POINTERS[..], &VERDICTS, &CODE, &FILLERS].concat();
    let strangers = words.iter().filter(|word| !known.contains(word)).count();
    let opens_with_pointer =
        words.iter().find(|word| !FILLERS.contains(word)).is_some_and(|word| POINTERS.contains(word));
    match (is_dotted, &*words) {
        (true, []) => shrinks && is_comment(&line),
        (true, _) if is_comment(&line) => has(&POINTERS) || has(&VERDICTS),
        (true, _) => words.len() > 1 && (has(&POINTERS) || has(&VERDICTS)) && !line.contains([',', ';', '=']),
        // With a full stop, it ends a sentence that began on the line above.
        (false, ["unchanged"]) => is_comment(&line) && !line.ends_with('.'),
        _ if strangers == 0 => words.len() > 1 && (has(&VERDICTS) || shrinks && has(&POINTERS) && has(&CODE)),
        _ => {
            strangers <= 2
                && shrinks
                && (opens_with_pointer && has(&VERDICTS) || has(&["unchanged", "brevity"]))
        }
    }
}
