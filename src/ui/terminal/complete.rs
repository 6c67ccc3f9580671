//! Tab completion: the caller's words, and paths.

use std::path::{Path, PathBuf};

use rustyline::completion::Pair;

use crate::support::{home, text};

/// More than anyone reads, and fewer than the line editor can count.
const MOST_CANDIDATES: usize = 10_000;

/// Given the line up to the cursor, names the words that could replace its last one.
pub type Words = Box<dyn Fn(&str) -> Vec<String> + Send>;

pub struct Completions {
    /// Where relative paths start.
    pub folder: PathBuf,
    pub words: Words,
}

impl Completions {
    /// Where the word before the end of `line` starts, and what could replace it.
    pub(super) fn complete(&self, line: &str) -> (usize, Vec<Pair>) {
        let start = word_start(line);
        let word = &line[start..];
        let mut words = (self.words)(line);
        words.retain(|candidate| candidate.starts_with(word));
        words.sort();
        words.dedup();
        let mut found: Vec<Pair> = words.iter().map(|word| pair(word, format!("{word} "))).collect();
        // `@` may start an assistant's name or a path. Anything else that matched is not a path.
        if found.is_empty() || word.starts_with('@') {
            let sigils: &[char] = if start == 0 { &['@', ':', '!'] } else { &['@'] };
            let path = word.trim_prefix(sigils);
            found.extend(paths(&self.folder, &word[..word.len() - path.len()], path));
        }
        found.truncate(MOST_CANDIDATES);
        (start, found)
    }
}

fn pair(display: &str, replacement: String) -> Pair {
    Pair { display: text::visible(display).into_owned(), replacement }
}

/// After the last space that has no backslash before it.
fn word_start(line: &str) -> usize {
    let mut spaces = line.rmatch_indices([' ', '\n', '\t']);
    spaces.find(|(at, _)| !line[..*at].ends_with('\\')).map_or(0, |(at, _)| at + 1)
}

fn paths(root: &Path, sigil: &str, typed: &str) -> Vec<Pair> {
    let (folder, stem) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let unescape = |text| rustyline::completion::unescape(text, Some('\\'));
    let stem = unescape(stem);
    let Ok(entries) = root.join(home::expand_tilde(&unescape(folder))).read_dir() else { return Vec::new() };
    let matching = entries.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let wanted = name.starts_with(&*stem) && (!name.starts_with('.') || stem.starts_with('.'));
        (wanted && !name.contains(char::is_control)).then(|| {
            let end = if entry.path().is_dir() { "/" } else { " " };
            let whole = format!("{}{name}", unescape(folder));
            let path = match sigil {
                // A mention knows quotes but no backslashes, which only carry a folder to the next Tab.
                "@" if end == "/" => whole.replace(' ', "\\ "),
                "@" if whole.contains(' ') => format!("\"{whole}\""),
                "@" => whole,
                _ => format!("{folder}{}", escape(&name)),
            };
            pair(format!("{name}{end}").trim_end(), format!("{sigil}{path}{end}"))
        })
    });
    let mut found: Vec<Pair> = matching.collect();
    found.sort_by(|a, b| a.display.cmp(&b.display));
    found
}

/// A name as a shell, and aish's commands, read it.
fn escape(name: &str) -> String {
    let special = |c: char| " \\'\"`$&|;<>()[]{}*?!#".contains(c);
    name.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}
