//! Finding assistants: the user's own, the built-in ones, then the project's.

use std::path::{Path, PathBuf};

use super::definition::{Assistant, Origin, entries, is_markdown, is_name, name_of};
use super::{DEFAULT, Error, package};
use crate::support::home::Home;
use crate::support::text;

pub(super) const BUILT_IN: [(&str, &str); 2] = [
    (DEFAULT, include_str!("../../prompts/assistants/default.md")),
    ("koder", include_str!("../../prompts/assistants/koder.md")),
];

/// Markdown files that repositories carry for other reasons.
const NOT_ASSISTANTS: [&str; 8] =
    ["readme", "license", "changelog", "contributing", "security", "code_of_conduct", "agents", "claude"];

/// A project's assistant comes last, so that opening a project never changes what a known name means.
#[derive(Clone, Debug)]
pub struct Assistants {
    pub(super) own: PathBuf,
    project: PathBuf,
}

impl Assistants {
    pub fn new(home: &Home, project_root: &Path) -> Self {
        Self { own: home.config.join("assistants"), project: project_root.join(".aish/assistants") }
    }

    pub fn get(&self, name: &str) -> Result<Assistant, Error> {
        let name = name.trim_start_matches('@').to_lowercase();
        if let Some(path) = locate(&self.own, &name)? {
            return open(&path, Origin::User);
        }
        if let Some((name, source)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
            return Assistant::parse(name, source, Path::new(name), Origin::BuiltIn);
        }
        match locate(&self.project, &name)? {
            Some(path) => open(&path, Origin::Project),
            None => Err(self.unknown(&name)),
        }
    }

    /// Every name that [`Self::get`] knows, in order.
    pub fn names(&self) -> Vec<String> {
        let found =
            [&self.own, &self.project].into_iter().flat_map(|shelf| entries(shelf).unwrap_or_default());
        let mut names: Vec<_> = found.filter_map(|path| entry_name(&path)).collect();
        names.extend(BUILT_IN.map(|(name, _)| name.to_owned()));
        names.sort();
        names.dedup();
        names
    }

    pub fn unknown(&self, name: &str) -> Error {
        let names = self.names();
        let hint = match text::closest(name, names.iter().map(String::as_str)) {
            Some(close) => format!("did you mean @{close}?"),
            None => "/assistant-list shows them".to_owned(),
        };
        Error::Unknown { name: name.to_owned(), hint }
    }
}

impl Assistant {
    /// For one that came with the project: its file, and the lines that the user must accept before it is
    /// used. They change whenever any of its files does.
    pub fn trust_request(&self) -> Result<Option<(&Path, String)>, Error> {
        let (Origin::Project, Some(file)) = (self.origin, &self.file) else { return Ok(None) };
        let print = package::fingerprint(self.folder.as_ref().unwrap_or(file))?;
        let mut lines = vec![format!(
            "the assistant @{} (version {}), which instructs the model",
            self.name,
            &print[..24]
        )];
        lines.extend(self.model.iter().map(|model| format!("uses the model {}", model.escape_debug())));
        lines.extend(self.powers());
        Ok(Some((file, lines.join("\n"))))
    }
}

/// The file or folder on `shelf` that holds the assistant `name`.
pub(super) fn locate(shelf: &Path, name: &str) -> Result<Option<PathBuf>, Error> {
    let mut found =
        entries(shelf)?.into_iter().filter(|path| entry_name(path).is_some_and(|own| own == name));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => Err(Error::Twice(first, second)),
        (only, _) => Ok(only),
    }
}

fn entry_name(path: &Path) -> Option<String> {
    match path.is_dir() {
        true => path.file_name()?.to_str().map(str::to_lowercase).filter(|name| is_name(name)),
        false => name_of(path).filter(|name| name != "readme"),
    }
}

fn open(entry: &Path, origin: Origin) -> Result<Assistant, Error> {
    let mut assistant = open_any(entry, origin)?;
    assistant.name = entry_name(entry).unwrap_or(assistant.name);
    Ok(assistant)
}

/// Reads an assistant's file, or a folder that holds one.
pub(super) fn open_any(path: &Path, origin: Origin) -> Result<Assistant, Error> {
    if !path.is_dir() {
        return Assistant::load(path, None, origin);
    }
    let mut files = entries(path)?;
    files.retain(|file| {
        is_markdown(file) && !name_of(file).is_some_and(|name| NOT_ASSISTANTS.contains(&&*name))
    });
    let namesake = files.iter().find(|file| name_of(file) == entry_name(path));
    match (namesake, &files[..]) {
        (Some(file), _) | (None, [file]) => Assistant::load(file, Some(path), origin),
        _ => Err(Error::NoDefinition { folder: path.to_owned(), found: files.len() }),
    }
}
