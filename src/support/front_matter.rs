//! Markdown files that may start with YAML between two `---` lines.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("{}, line {line}: {problem}; fix the front matter there", path.display())]
pub struct BadFrontMatter {
    pub path: PathBuf,
    pub line: u64,
    pub problem: String,
}

/// Splits text into its front matter, if it has any, and its body.
///
/// A `---` that is never closed, or that encloses prose instead of `key:` lines, is a Markdown rule.
pub fn split(text: &str) -> (Option<&str>, &str) {
    let is_rule = |line: &str| line.trim_end() == "---";
    let mut lines = text.trim_start_matches(['\r', '\n']).split_inclusive('\n');
    if !lines.next().is_some_and(is_rule) {
        return (None, text);
    }
    let start = text.find("---").and_then(|at| Some(at + text[at..].find('\n')? + 1)).unwrap_or(text.len());
    let mut end = start;
    for line in lines {
        if is_rule(line) {
            let yaml = &text[start..end];
            return if starts_with_key(yaml) {
                (Some(yaml), &text[end + line.len()..])
            } else {
                (None, text)
            };
        }
        end += line.len();
    }
    (None, text)
}

fn starts_with_key(yaml: &str) -> bool {
    let first = yaml.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_none_or(|line| {
        line.starts_with('{') && !line.starts_with("{{")
            || line.starts_with('"') && line.contains("\": ")
            || line.split_once(':').is_some_and(|(key, _)| {
                key.trim_end().chars().all(|c| c.is_alphanumeric() || "-_.\"'".contains(c))
            })
    })
}

/// Reads the front matter that [`split`] found in the file at `path`.
pub fn parse<T: DeserializeOwned + Default>(yaml: Option<&str>, path: &Path) -> Result<T, BadFrontMatter> {
    let Some(yaml) = yaml.filter(|yaml| !yaml.trim().is_empty()) else { return Ok(T::default()) };
    serde_saphyr::from_str::<Option<T>>(yaml).map(Option::unwrap_or_default).map_err(|error| BadFrontMatter {
        path: path.to_owned(),
        line: error.location().map_or(1, |at| at.line()) + 1,
        problem: problem(&error),
    })
}

/// Without the place, and without the parser's names for its limits.
fn problem(error: &serde_saphyr::Error) -> String {
    let words = error.without_snippet().to_string();
    if words.contains("recursion limit") || words.contains("budget breached: Depth") {
        "it nests more than 64 deep".to_owned()
    } else if words.contains("budget breached") {
        "it holds too many values, or too much text".to_owned()
    } else {
        words.split(" at line ").next().unwrap_or_default().to_owned()
    }
}
