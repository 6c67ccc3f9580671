//! Saved prompts: Markdown files that become slash commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agent::{Error, Result};
use crate::support::files::read_text;
use crate::support::front_matter;
use crate::support::home::Home;

const BUILT_IN: [(&str, &str); 4] = [
    ("explain", include_str!("../../prompts/commands/explain.md")),
    ("format", include_str!("../../prompts/commands/format.md")),
    ("review", include_str!("../../prompts/commands/review.md")),
    ("simplify", include_str!("../../prompts/commands/simplify.md")),
];

const PLACEHOLDER: &str = "$ARGUMENTS";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SavedPrompt {
    BuiltIn(&'static str),
    File(PathBuf),
}

#[derive(Default, Deserialize)]
struct Header {
    #[serde(default)]
    description: String,
}

/// Every saved prompt, by its command. The user's own replace built-ins of the same name.
pub fn all(home: &Home) -> BTreeMap<String, SavedPrompt> {
    let built_in = BUILT_IN.into_iter().map(|(name, text)| (format!("/{name}"), SavedPrompt::BuiltIn(text)));
    let files = std::fs::read_dir(home.config.join("prompts")).into_iter().flatten().flatten();
    let own = files.filter_map(|file| {
        let name = file.file_name().to_str()?.to_lowercase().replace(' ', "-");
        let name = name.strip_suffix(".md").filter(|name| !name.starts_with('.'))?;
        Some((format!("/{name}"), SavedPrompt::File(file.path())))
    });
    built_in.chain(own).collect()
}

impl SavedPrompt {
    /// The message to send, with the user's words where the prompt marks their place, or else after it.
    pub fn message(&self, words: &str) -> Result<String> {
        let body = self.read()?.1;
        let message = if body.contains(PLACEHOLDER) {
            body.replace(PLACEHOLDER, words)
        } else {
            format!("{body}\n\n{words}")
        };
        Ok(message.trim().to_owned())
    }

    pub fn description(&self) -> String {
        match self.read() {
            Ok((header, _)) if !header.description.is_empty() => header.description,
            Ok((_, body)) => body.lines().next().unwrap_or_default().chars().take(50).collect(),
            Err(error) => error.to_string(),
        }
    }

    fn read(&self) -> Result<(Header, String)> {
        let (text, path) = match self {
            Self::BuiltIn(text) => ((*text).to_owned(), Path::new("")),
            Self::File(path) => (read_text(path)?.replace("\r\n", "\n").replace('\r', "\n"), path.as_path()),
        };
        let (yaml, body) = front_matter::split(&text);
        if body.trim().is_empty() {
            return Err(Error::Usage(format!("{} holds no prompt; write one in it", path.display())));
        }
        let yaml = yaml.map(|yaml| yaml.replace('\u{a0}', " "));
        Ok((front_matter::parse(yaml.as_deref(), path)?, body.trim().to_owned()))
    }
}
