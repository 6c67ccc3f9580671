//! Reading and saving one prompt or reply, for an editor that is not the user's own.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use crate::conversation::{self, Chain, Prompt, Reply, Source, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Prompt,
    Reply,
}

/// Without their front matter, which saving keeps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Texts {
    /// With its variables as they are written.
    pub prompt: String,
    /// Empty when it is missing.
    pub reply: String,
}

/// `path` is relative to `root`. Only a prompt of that tree can be read.
pub fn texts(root: &Path, path: &Path) -> Result<Texts> {
    texts_of(&find(root, path)?)
}

/// Saves `text`, unless the file no longer holds `seen`: then `text` is kept in `.replaced`, with an error.
pub fn save(root: &Path, path: &Path, part: Part, text: &str, seen: &str) -> Result<()> {
    let mut prompt = find(root, path)?;
    let (now, write) = (texts_of(&prompt)?, prompt.writer());
    let exchange = &mut prompt.exchange;
    let (now, file) = match part {
        Part::Prompt => (now.prompt, &exchange.path),
        Part::Reply => (now.reply, &exchange.reply_path),
    };
    if Chain::of(&now) != Chain::of(seen) {
        return Err(Error::Changed { path: file.clone(), aside: conversation::set_aside(file, text)? });
    }
    match part {
        _ if now == text => {}
        Part::Prompt if text.trim().is_empty() => {
            return Err(Error::Usage("a prompt cannot be empty".to_owned()));
        }
        Part::Prompt => exchange.write_prompt(text)?,
        Part::Reply => {
            // The record stays, and no longer matches the text: that is what marks a reply as edited.
            let record = exchange.reply.as_ref().map(|old| old.record.clone()).unwrap_or_default();
            let reply = (!text.trim().is_empty()).then(|| Reply { text: text.to_owned(), record });
            exchange.replace_reply(reply, write)?;
        }
    }
    Ok(())
}

fn texts_of(prompt: &Prompt) -> Result<Texts> {
    let reply = prompt.exchange.reply.as_ref().map(|reply| reply.text.clone()).unwrap_or_default();
    Ok(Texts { prompt: prompt.exchange.written_prompt()?, reply })
}

fn find(root: &Path, path: &Path) -> Result<Prompt> {
    let file = root.join(path);
    let tree = Tree::read(&Source { root: root.to_owned(), only: vec![file.clone()], ..Source::default() });
    let found =
        tree.folders.into_iter().flat_map(|folder| folder.prompts).find(|it| it.exchange.path == file);
    found.ok_or_else(|| Error::Usage(format!("{} is not a prompt that can be read", path.display())))
}
