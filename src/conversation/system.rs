//! A conversation's system prompt: the part that aish generated, and the part that the user wrote.

use std::path::Path;

use serde::Deserialize;

use super::error::Result;
use super::head::{self, Document};
use super::{Chain, names};
use crate::support::files;

/// Holds the generated part when `.aillyrc` is the user's.
const BESIDE: &str = ".system.md";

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
    /// Whether that began as a generated one, and so is a whole system prompt.
    is_whole: bool,
}

impl System {
    /// `folder` has the messages and `state` has aish's own files. In the store they are the same.
    pub fn read(folder: &Path, state: &Path) -> Result<Self> {
        let generated = files::optional(files::read_text(&state.join(BESIDE)))?;
        let mut system = Self { generated, ..Self::default() };
        let path = folder.join(names::SYSTEM);
        if let Some(text) = files::optional(files::read_text(&path))? {
            let document = Document::split(&text);
            let (written, body) = (document.head::<Head>(&path)?.written, document.literal());
            if written == Some(Chain::of(&body).hex()) {
                system.generated.get_or_insert(body);
            } else {
                (system.users, system.is_whole) = (Some(document.tidy()), written.is_some());
            }
        }
        Ok(system)
    }

    pub fn text(&self) -> Option<String> {
        match (&self.generated, &self.users) {
            (Some(generated), Some(users)) if !users.is_empty() => Some(format!("{generated}\n\n{users}")),
            (None, Some(users)) if self.is_whole => Some(users.clone()),
            (generated, _) => generated.clone(),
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
            && Self::read(folder, state).is_ok_and(|now| now.users.is_none());
        if !is_ours {
            return Ok(files::write_private(&state.join(BESIDE), generated.as_bytes())?);
        }
        let path = folder.join(names::SYSTEM);
        let old = files::optional(files::read_text(&path))?.unwrap_or_default();
        let yaml = Document::split(&old).yaml.unwrap_or("view: false\n");
        let yaml = head::set(yaml, "written", &head::line("written", &Chain::of(generated).hex().into()));
        Ok(files::write_private(&path, head::join(&yaml, generated).as_bytes())?)
    }
}
