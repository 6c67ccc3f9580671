//! Front matter as aish writes it: one `key: JSON` a line, which is YAML too.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::support::front_matter::{self, BadFrontMatter};

/// Larger front matter goes to the YAML parser, which bounds the memory that it takes.
const MAX_OWN_BYTES: usize = 1 << 20;

/// A file's two parts.
pub struct Document<'a> {
    pub yaml: Option<&'a str>,
    body: &'a str,
}

impl<'a> Document<'a> {
    pub fn split(text: &'a str) -> Self {
        let (yaml, body) = front_matter::split(text);
        Self { yaml, body }
    }

    pub fn with_yaml(&self, yaml: &'a str) -> Self {
        Self { yaml: Some(yaml), body: self.body }
    }

    /// Whether it looks like front matter with the line endings of classic Mac OS.
    pub fn has_only_returns(&self) -> bool {
        self.yaml.is_none() && self.body.starts_with("---\r") && !self.body.starts_with("---\r\n")
    }

    pub fn head<T: DeserializeOwned + Default>(&self, path: &Path) -> Result<T, BadFrontMatter> {
        self.yaml
            .filter(|yaml| yaml.len() <= MAX_OWN_BYTES)
            .and_then(read_own)
            .map_or_else(|| front_matter::parse(self.yaml, path), Ok)
    }

    /// The body exactly as [`join`] was given it, unless an editor has converted the line endings since.
    pub fn literal(&self) -> String {
        match self.yaml {
            Some(yaml) if !yaml.ends_with("\r\n") => {
                self.body.strip_suffix('\n').unwrap_or(self.body).to_owned()
            }
            _ => self.tidy(),
        }
    }

    pub fn tidy(&self) -> String {
        tidy(self.body)
    }
}

/// Text that a person saved, with Unix line endings and no blank lines around it.
pub fn tidy(text: &str) -> String {
    let text = text.trim_end();
    let blank = text.len() - text.trim_start().len();
    text[text[..blank].rfind('\n').map_or(0, |at| at + 1)..].replace("\r\n", "\n")
}

pub fn join(yaml: &str, body: &str) -> String {
    format!("---\n{yaml}---\n{body}\n")
}

/// Reads what [`lines`] wrote many times faster than a YAML parser, which matters over thousands of files.
fn read_own<T: DeserializeOwned>(yaml: &str) -> Option<T> {
    let mut json = String::with_capacity(yaml.len() + 64);
    for line in yaml.lines() {
        let (key, value) = line.split_once(": ")?;
        if !key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_' || byte == b'-') {
            return None;
        }
        json.extend([if json.is_empty() { "{\"" } else { ",\"" }, key, "\":", value]);
    }
    json.push('}');
    serde_json::from_str(&json).ok()
}

/// A line for each field of a struct that has a value.
pub fn lines(fields: &impl Serialize) -> String {
    present(fields).iter().map(|(key, value)| line(key, value)).collect()
}

/// One line holding the fields of a struct that have a value.
pub fn nested(key: &str, fields: &impl Serialize) -> String {
    line(key, &Value::Object(present(fields)))
}

fn present(fields: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(fields) else { return Map::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

pub fn line(key: &str, value: &Value) -> String {
    let is_plain =
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let mut line = if is_plain { format!("{key}: ") } else { format!("{}: ", Value::from(key)) };
    for c in value.to_string().chars() {
        if yaml_allows(c) { line.push(c) } else { line.push_str(&format!("\\u{:04x}", u32::from(c))) }
    }
    line + "\n"
}

/// JSON leaves these characters unescaped, and YAML refuses them or takes them for line breaks.
fn yaml_allows(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Replaces the entry for a top-level `key`, or adds it, leaving every other line as it is.
pub fn set(yaml: &str, key: &str, entry: &str) -> String {
    let edited = splice(yaml, key, entry);
    let read = |yaml| front_matter::parse::<Map<String, Value>>(Some(yaml), Path::new("")).ok();
    let Some(mut others) = read(yaml) else { return edited };
    others.retain(|name, _| !name.eq_ignore_ascii_case(key));
    let expected = others.clone().into_iter().chain(read(entry).unwrap_or_default()).collect();
    if read(&edited) == Some(expected) {
        return edited;
    }
    // Front matter that is indented, in braces or closed with `...` cannot take another line as it is.
    others.iter().map(|(key, value)| line(key, value)).chain([entry.to_owned()]).collect()
}

fn splice(yaml: &str, key: &str, entry: &str) -> String {
    let lines: Vec<&str> = yaml.split_inclusive('\n').collect();
    let names_key = |line: &&str| {
        line.split_once(':')
            .is_some_and(|(name, _)| name.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(key))
    };
    let Some(start) = lines.iter().position(names_key) else { return format!("{yaml}{entry}") };
    let inside = |line: &str| line.starts_with([' ', '\t']) || line.starts_with("- ");
    let below = lines[start + 1..].iter().take_while(|line| inside(line) || line.trim().is_empty());
    let length = below.enumerate().filter(|(_, line)| inside(line)).last().map_or(0, |(at, _)| at + 1);
    [&lines[..start], &[entry], &lines[start + 1 + length..]].concat().concat()
}

/// An entry for text that people will edit: a literal block, unless YAML would read that as other text.
pub fn block(key: &str, text: &str) -> String {
    let indent = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") };
    let entry = format!("{key}: |-\n{}", text.split('\n').map(indent).collect::<String>());
    let is_exact = serde_saphyr::from_str::<Value>(&entry).is_ok_and(|read| read[key] == text);
    if is_exact { entry } else { line(key, &text.into()) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn set_keeps_other_keys_and_comments() {
        let yaml = "# mine\nold:\n  a: 1\n\n  b: 2\n\n# next\nkeep: yes # why\n";
        assert_eq!(set(yaml, "old", "old: 3\n"), "# mine\nold: 3\n\n# next\nkeep: yes # why\n");
        assert_eq!(set(yaml, "a", "a: 3\n"), format!("{yaml}a: 3\n"));
        assert_eq!(set("  draft:\n  b: 1\n", "a", "a: 3\n"), "draft: null\nb: 1\na: 3\n");
    }

    #[test]
    fn set_loses_no_other_key() {
        assert_eq!(set("old:a: 1\n", "old", "old: 3\n"), "\"old:a\": 1\nold: 3\n");
        assert_eq!(set("  draft:\n", "new", "new: 3\n"), "draft: null\nnew: 3\n");
        let file = join(&set("{my key: 1}\n", "new", "new: 3\n"), "");
        assert_eq!(Document::split(&file).yaml, Some("\"my key\": 1\nnew: 3\n"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_block_holds_any_text(text in "(?s)(---|\n|  |\t|#|: |a|.){0,12}") {
            let file = join(&set(&block("prompt", &text), "next", "next: 1\n"), "");
            let read: Value = Document::split(&file).head(Path::new("")).unwrap();
            prop_assert_eq!(read, serde_json::json!({ "prompt": text, "next": 1 }));
        }

        #[test]
        fn any_text_survives_both_readers(value in "(?s).{0,40}", body in "(?s)(---\n|\r\n|\n|a: b|.){0,12}") {
            let file = join(&line("key", &value.clone().into()), &body);
            let document = Document::split(&file);
            prop_assert_eq!(document.literal(), body);
            let expected = serde_json::json!({ "key": value });
            prop_assert_eq!(read_own::<Value>(document.yaml.unwrap()).unwrap(), expected.clone());
            prop_assert_eq!(front_matter::parse::<Value>(document.yaml, Path::new("")).unwrap(), expected);
        }
    }
}
