//! What aish remembers about a conversation beyond its messages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use crate::support::files;

pub const FILE: &str = ".thread.json";

/// Raised when an older aish would misread what a newer one writes.
const FORMAT: u32 = 1;

const TITLE_CHARS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// Empty until the first message.
    pub title: String,
    /// Empty for a prompt folder that aish has not continued before.
    #[serde(with = "paths")]
    pub projects: Vec<PathBuf>,
    /// Where its first block starts.
    #[serde(with = "path")]
    pub started_in: PathBuf,
    /// Where aish was started, if that is outside the projects.
    #[serde(with = "paths", skip_serializing_if = "Vec::is_empty")]
    pub called_from: Vec<PathBuf>,
    /// The options that a resumed conversation keeps, by long name.
    pub settings: BTreeMap<String, String>,
    pub assistant: Option<String>,
}

/// The file's content.
#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    format: u32,
    #[serde(default)]
    id: String,
    /// The user's own prompt folder, when the messages are there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<StoredPath>,
    #[serde(flatten)]
    pub meta: Meta,
}

impl Saved {
    pub fn new(id: &str, folder: Option<&Path>, meta: &Meta) -> Self {
        Self { format: FORMAT, id: id.to_owned(), folder: folder.map(StoredPath::from), meta: meta.clone() }
    }

    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        let Some(value) = read_json::<serde_json::Value>(&path)? else { return Ok(None) };
        match value["format"].as_u64() {
            Some(format) if format > u64::from(FORMAT) => Err(Error::Newer { path, format: format as u32 }),
            _ => serde_json::from_value(value).map(Some).map_err(|error| damaged(&path, &error)),
        }
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = files::optional(files::read_text(path))?;
    text.map(|text| serde_json::from_str(&text).map_err(|error| damaged(path, &error))).transpose()
}

pub fn damaged(path: &Path, error: &serde_json::Error) -> Error {
    Error::Damaged { path: path.to_owned(), problem: error.to_string() }
}

/// The start of the first line that has words, cut between words.
pub fn title_from(message: &str) -> String {
    // A fence or one of aish's tags says little about what follows it.
    let has_words = |line: &&str| {
        line.chars().any(char::is_alphanumeric)
            && !["```", "<result", "</result", "<stdin>"].iter().any(|it| line.starts_with(it))
    };
    let line = message.lines().find(has_words).or(message.lines().next()).unwrap_or_default();
    let mut title = String::new();
    for word in line.trim_start_matches(['#', ' ']).split_whitespace() {
        if title.chars().count() + word.chars().count() >= TITLE_CHARS {
            if title.chars().count() < TITLE_CHARS / 2 {
                title = title.chars().chain(word.chars()).take(TITLE_CHARS - 1).collect();
            }
            return format!("{}…", title.trim_end());
        }
        title.extend([word, " "]);
    }
    title.trim_end().to_owned()
}

/// A path as text, or as bytes when it is not UTF-8.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&Path> for StoredPath {
    fn from(path: &Path) -> Self {
        path.to_str().map_or_else(
            || Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
            |text| Self::Text(text.into()),
        )
    }
}

impl From<StoredPath> for PathBuf {
    fn from(path: StoredPath) -> Self {
        match path {
            StoredPath::Text(text) => text.into(),
            StoredPath::Bytes(bytes) => {
                <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
            }
        }
    }
}

mod path {
    use super::{Deserialize, Path, PathBuf, Serialize, StoredPath};

    pub fn serialize<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        StoredPath::from(path).serialize(to)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        StoredPath::deserialize(from).map(PathBuf::from)
    }
}

mod paths {
    use super::{Deserialize, PathBuf, StoredPath};

    pub fn serialize<S: serde::Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().map(|path| StoredPath::from(path.as_path())))
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
        Ok(Vec::<StoredPath>::deserialize(from)?.into_iter().map(PathBuf::from).collect())
    }
}
