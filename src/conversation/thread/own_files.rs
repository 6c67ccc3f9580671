//! The dot-files beside a conversation's messages: media, and other modules' state.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Thread;
use crate::conversation::error::Result;
use crate::conversation::{Attachment, meta};
use crate::support::files::{self, At};

impl Thread {
    /// Keeps an image or document, for a message's `media`.
    pub fn attach(&mut self, name: &str, mime: &str, bytes: &[u8]) -> Result<Attachment> {
        let attachment = Attachment::new(name, mime, bytes);
        self.write_own(attachment.path(&self.location.state), bytes.to_vec())?;
        Ok(attachment)
    }

    pub fn media(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        // A conversation that was copied out of the store has its media beside its messages.
        attachment.read(self.folder()).or_else(|_| attachment.read(&self.location.state))
    }

    /// Reads what [`save`](Self::save) wrote under `name`.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.own_path(name);
        match &self.waiting {
            None => meta::read_json(&path),
            Some(waiting) => {
                let parsed = waiting.get(&path).map(|bytes| serde_json::from_slice(bytes));
                parsed.transpose().map_err(|error| meta::damaged(&path, &error))
            }
        }
    }

    /// Keeps any other state of the conversation, as the file `.NAME.json`.
    pub fn save<T: Serialize>(&mut self, name: &str, value: &T) -> Result<()> {
        let path = self.own_path(name);
        let bytes = serde_json::to_vec(value).at("write", &path)?;
        self.write_own(path, bytes)
    }

    fn own_path(&self, name: &str) -> PathBuf {
        self.location.state.join(format!(".{name}.json"))
    }

    pub(super) fn write_own(&mut self, path: PathBuf, bytes: Vec<u8>) -> Result<()> {
        if let Some(waiting) = &mut self.waiting {
            waiting.insert(path, bytes);
            return Ok(());
        }
        if let Some(folder) = path.parent().filter(|folder| *folder != self.location.state) {
            files::private_dir(folder)?;
        }
        Ok(files::write_private(&path, &bytes)?)
    }
}
