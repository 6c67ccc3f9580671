//! A conversation's system prompt: the part that aish generated, and the part that the user wrote.

use std::path::Path;

use serde::Deserialize;

use super::error::Result;
use super::head::{self, Document};
use super::{Chain, names};
use crate::support::files;

/// Holds the generated part when `.aillyrc` is the user's.
const BESIDE: &str = ".system.md";

/// A copy of what aish last wrote to `.aillyrc`, which tells the user's edits from the rest.
const BASE: &str = ".system-base.md";

#[derive(Default, Deserialize)]
struct Head {
    /// Fingerprint of the body, in a file that aish generated.
    written: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct System {
    generated: Option<String>,
    /// The body of an `.aillyrc` that the user wrote or edited.
    users: Option<String>,
    /// What it was edited from, if aish generated that. It is then a whole system prompt.
    base: Option<String>,
}

/// Who made an `.aillyrc`.
enum Author {
    Nobody,
    /// With the body.
    Aish(String),
    AishThenUser,
    User,
}

fn author(folder: &Path) -> Author {
    let path = folder.join(names::SYSTEM);
    if path.is_symlink() {
        return Author::User;
    }
    let Ok(text) = files::optional(files::read_text(&path)) else { return Author::User };
    let Some(document) = text.as_deref().map(Document::split) else { return Author::Nobody };
    match (document.head::<Head>(&path).ok().and_then(|head| head.written), document.literal()) {
        (Some(written), body) if written == Chain::of(&body).hex() => Author::Aish(body),
        (Some(_), _) => Author::AishThenUser,
        (None, _) => Author::User,
    }
}

impl System {
    /// `folder` has the messages and `state` has aish's own files; in the store they are the same.
    /// `inherited` is the system text that the folder's `.aillyrc` gives its prompts.
    pub fn read(folder: &Path, state: &Path, inherited: String) -> Self {
        let generated = files::read_text(&state.join(BESIDE)).ok();
        match author(folder) {
            Author::Nobody if inherited.is_empty() => Self { generated, ..Self::default() },
            Author::Aish(body) => Self { generated: generated.or(Some(body)), ..Self::default() },
            Author::AishThenUser => {
                let base = files::read_text(&state.join(BASE)).unwrap_or_default();
                Self { generated, users: Some(inherited), base: Some(base) }
            }
            Author::Nobody | Author::User => Self { generated, users: Some(inherited), base: None },
        }
    }

    /// The part that `aish gen` would send.
    pub fn in_aillyrc(&self, is_stored: bool) -> &str {
        self.users.as_deref().or(self.generated.as_deref().filter(|_| is_stored)).unwrap_or_default()
    }

    pub fn text(&self) -> Option<String> {
        match (&self.generated, &self.users, &self.base) {
            (Some(generated), Some(users), Some(base)) => {
                merge(base, users, generated).or_else(|| Some(users.clone()))
            }
            (Some(generated), Some(users), None) if !users.is_empty() => {
                Some(format!("{generated}\n\n{users}"))
            }
            (None, Some(users), Some(_)) => Some(users.clone()),
            (generated, ..) => generated.clone(),
        }
    }

    pub fn set(&mut self, generated: &str) {
        self.generated = Some(generated.to_owned());
    }

    pub fn write(&self, folder: &Path, state: &Path) -> Result<()> {
        let Some(generated) = &self.generated else { return Ok(()) };
        // Read again, for the user may have saved the file a moment ago.
        let is_ours = folder == state
            && !state.join(BESIDE).exists()
            && matches!(author(folder), Author::Nobody | Author::Aish(_));
        if !is_ours {
            return Ok(files::write_private(&state.join(BESIDE), generated.as_bytes())?);
        }
        let path = folder.join(names::SYSTEM);
        let old = files::optional(files::read_text(&path))?.unwrap_or_default();
        let yaml = Document::split(&old).yaml.unwrap_or("view: false\n");
        let yaml = head::set(yaml, "written", &head::line("written", &Chain::of(generated).hex().into()));
        files::write_private(&state.join(BASE), generated.as_bytes())?;
        Ok(files::write_private(&path, head::join(&yaml, generated).as_bytes())?)
    }
}

/// A new generated prompt with the edits that the user made to the old one. Where both differ, the user wins.
fn merge(base: &str, users: &str, generated: &str) -> Option<String> {
    let texts = [base, users, generated].map(|text| format!("{text}\n"));
    let [base, users, generated] = texts.each_ref().map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let mut options = git2::MergeFileOptions::new();
    let merged =
        git2::merge_file(&base, &users, &generated, Some(options.favor(git2::FileFavor::Ours))).ok()?;
    Some(String::from_utf8_lossy(merged.content()).trim_end().to_owned())
}
