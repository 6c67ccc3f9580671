//! The settings that an `.aillyrc` or a prompt may have in its front matter.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::error::{Error, Result};
use super::head::Document;
use super::{Message, Record};

/// The settings that pass from flags to `.aillyrc` files to a prompt, the later winning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keys {
    /// Context only: never generated.
    pub skip: bool,
    /// Sent without history.
    pub isolated: bool,
    /// The reply belongs in the prompt's own file.
    pub combined: bool,
    pub context: Context,
    pub engine: Option<String>,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
}

/// What is sent along with a prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Context {
    /// The system text, and the earlier prompts of the folder with their replies.
    #[default]
    Conversation,
    /// The system text, and the files of the folder.
    Folder,
    None,
}

/// Where an `.aillyrc` gets the system text that comes before its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Parent {
    Root,
    Never,
    Always,
}

fn one_of<T: Copy>(key: &str, word: &str, choices: [(&str, T); 3]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    let [a, b, c] = choices.map(|(name, _)| name);
    found.map(|(_, value)| *value).ok_or_else(|| format!("{key} takes {a}, {b} or {c}, not \"{word}\""))
}

impl FromStr for Context {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let choices = [("conversation", Self::Conversation), ("folder", Self::Folder), ("none", Self::None)];
        one_of("context", word, choices)
    }
}

impl TryFrom<String> for Context {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        word.parse()
    }
}

impl TryFrom<String> for Parent {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        one_of("parent", &word, [("root", Self::Root), ("never", Self::Never), ("always", Self::Always)])
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "view takes false, or names with their values")]
pub enum ViewKey {
    Switch(bool),
    Values(Map<String, Value>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "template-view takes a path, or a list of paths")]
enum Paths {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

/// One file's front matter. Keys that aish does not know are the user's own.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Head {
    skip: Option<bool>,
    isolated: Option<bool>,
    combined: Option<bool>,
    context: Option<Context>,
    engine: Option<String>,
    model: Option<String>,
    temperature: Option<f64>,
    #[serde(rename = "maxTokens")]
    max_tokens: Option<u32>,
    pub parent: Option<Parent>,
    pub view: Option<ViewKey>,
    #[serde(rename = "template-view")]
    template_view: Option<Paths>,
    pub prompt: Option<String>,
    /// Present in a message that aish saved from a conversation.
    pub aish: Option<Message>,
    /// About the reply in a combined file.
    #[serde(rename = "aish-reply")]
    pub record: Option<Record>,
    mcp: Option<IgnoredAny>,
    tools: Option<IgnoredAny>,
    /// Keys that are a letter away from one of aish's, each with that one.
    #[serde(skip)]
    pub doubtful: Vec<(String, &'static str)>,
}

const NAMES: [&str; 12] = [
    "skip",
    "isolated",
    "combined",
    "context",
    "engine",
    "model",
    "temperature",
    "maxTokens",
    "parent",
    "view",
    "template-view",
    "prompt",
];

impl Head {
    pub fn read(document: &Document, path: &Path) -> Result<Self> {
        if document.has_only_returns() {
            let problem = "its lines end in CR alone, which hides its front matter; save it with LF or CRLF";
            return Err(Error::Damaged { path: path.to_owned(), problem: problem.to_owned() });
        }
        let Some(yaml) = document.yaml else { return Ok(Self::default()) };
        let respelled = respell(yaml);
        let document = document.with_yaml(respelled.as_deref().unwrap_or(yaml));
        let mut head: Self = document.head(path)?;
        head.doubtful = document.yaml.unwrap_or_default().lines().filter_map(near_miss).collect();
        if let Some(ViewKey::Values(values)) = &mut head.view
            && let Ok(mut all) = super::values::read(document.yaml.unwrap_or_default())
            && let Some(Value::Object(exact)) = all.remove("view")
        {
            *values = exact;
        }
        Ok(head)
    }

    pub fn over(&self, inherited: &Keys) -> Keys {
        Keys {
            skip: self.skip.unwrap_or(inherited.skip),
            isolated: self.isolated.unwrap_or(inherited.isolated),
            combined: self.combined.unwrap_or(inherited.combined),
            context: self.context.unwrap_or(inherited.context),
            engine: self.engine.clone().or_else(|| inherited.engine.clone()),
            // A model's name means nothing to another engine.
            model: self.model.clone().or_else(|| inherited.model.clone().filter(|_| self.engine.is_none())),
            temperature: self.temperature.or(inherited.temperature),
            max_tokens: self.max_tokens.map_or(inherited.max_tokens, |most| (most > 0).then_some(most)),
        }
    }

    pub fn view_files(&self) -> &[PathBuf] {
        match &self.template_view {
            None => &[],
            Some(Paths::One(path)) => std::slice::from_ref(path),
            Some(Paths::Many(paths)) => paths,
        }
    }

    pub fn wants_tools(&self) -> bool {
        self.mcp.is_some() || self.tools.is_some()
    }
}

/// Rewrites keys such as `Skip` and `max_tokens` in their usual spelling, if there are any.
/// Ignoring them would send what the user meant to hold back.
fn respell(yaml: &str) -> Option<String> {
    let letters = |name: &'static str| name.bytes().filter(|byte| *byte != b'-');
    let usual = |line: &str| {
        let (key, _) = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic))?;
        let typed = || key.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase());
        let name =
            NAMES.into_iter().find(|name| letters(name).map(|b| b.to_ascii_lowercase()).eq(typed()))?;
        (name != key).then(|| format!("{name}{}", &line[key.len()..]))
    };
    yaml.lines().any(|line| usual(line).is_some()).then(|| {
        yaml.split_inclusive('\n').map(|line| usual(line).unwrap_or_else(|| line.to_owned())).collect()
    })
}

/// The line's key and the one that it may be a slip for.
fn near_miss(line: &str) -> Option<(String, &'static str)> {
    let (key, _) = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic))?;
    let is_near = |name: &&str| name.len().abs_diff(key.len()) < 2 && strsim::osa_distance(key, name) == 1;
    // `content` is a common key of other programs.
    let name = NAMES.into_iter().find(is_near).filter(|_| key != "content")?;
    Some((key.to_owned(), name))
}
