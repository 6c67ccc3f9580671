//! A person's edit of one prompt or reply, made in an editor that aish supplies.

use serde::Deserialize;

use super::error::{Error, Result};
use super::head::{self, Document};
use super::prompt_file::{self, PromptFile, Writer};
use super::{Chain, Exchange, Reply};
use crate::support::files;
use crate::support::home::resolve;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Prompt,
    Reply,
}

impl Exchange {
    /// The text as it is on disk now, with any variables and without front matter. Empty for a missing reply.
    pub fn written(&self, part: Part) -> Result<String> {
        Ok(match part {
            Part::Prompt => PromptFile::read(&self.path)?.map_or_default(|file| file.text),
            Part::Reply => self.reply_now()?.unwrap_or_default().text,
        })
    }

    /// Replaces the text, keeping the front matter, and the old file in `.replaced`. If the file no longer
    /// holds `seen`, it stays and `text` goes there instead, with an error.
    pub fn edit(&self, part: Part, text: &str, seen: &str, write: Writer) -> Result<()> {
        let now = self.written(part)?;
        if Chain::of(&now) != Chain::of(seen) {
            let path = if part == Part::Prompt { &self.path } else { &self.reply_path };
            return Err(Error::Changed { path: path.clone(), aside: prompt_file::set_aside(path, text)? });
        }
        match part {
            _ if now == text => Ok(()),
            Part::Prompt if text.trim().is_empty() => Err(Error::Blank),
            Part::Prompt => self.write_prompt(text, write),
            Part::Reply => {
                // The record stays, and no longer matches the text: that is what marks a reply as edited.
                let record = self.reply_now()?.unwrap_or_default().record;
                let reply = (!text.trim().is_empty()).then(|| Reply { text: text.to_owned(), record });
                self.clone().replace_reply(reply, write)
            }
        }
    }

    fn write_prompt(&self, text: &str, write: Writer) -> Result<()> {
        let old = files::read_text(&self.path)?;
        let document = Document::split(&old);
        let yaml = document.yaml.unwrap_or_default().replace("\r\n", "\n");
        let new = if self.is_combined() {
            head::join(&head::set(&yaml, "prompt", &head::block("prompt", text)), &document.literal())
        } else if document.yaml.is_some() {
            head::join(&yaml, text)
        } else {
            format!("{}\n", text.trim_end())
        };
        prompt_file::keep_replaced(&self.path)?;
        Ok(write(&resolve(&self.path), prompt_file::with_endings_of(&old, new).as_bytes())?)
    }
}
