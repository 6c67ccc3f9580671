//! Reading and saving one prompt or reply, for an editor that is not the user's own.

use std::path::Path;

use serde::Serialize;

use super::error::{Error, Result};
use crate::conversation::{self, Part, Prompt, Record, Source, Tree};

/// Without their front matter, which saving keeps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Texts {
    /// With its variables as they are written.
    pub prompt: String,
    /// Empty when it is missing.
    pub reply: String,
    pub record: Record,
}

/// `path` is relative to `root`. Only a prompt of that tree can be read.
pub fn texts(root: &Path, path: &Path) -> Result<Texts> {
    let exchange = find(root, path)?.exchange;
    let record = exchange.reply.as_ref().map_or_default(|reply| reply.record.clone());
    Ok(Texts { prompt: exchange.written(Part::Prompt)?, reply: exchange.written(Part::Reply)?, record })
}

/// Saves `text`, unless the file no longer holds `seen`: then `text` is kept in `.replaced`, with an error.
pub fn save(root: &Path, path: &Path, part: Part, text: &str, seen: &str) -> Result<()> {
    let prompt = find(root, path)?;
    prompt.exchange.edit(part, text, seen, prompt.writer()).map_err(|error| match error {
        conversation::Error::Changed { path, aside } => Error::Changed { path, aside },
        other => other.into(),
    })
}

fn find(root: &Path, path: &Path) -> Result<Prompt> {
    let file = root.join(path);
    let tree = Tree::read(&Source { root: root.to_owned(), only: vec![file.clone()], ..Source::default() });
    let found =
        tree.folders.into_iter().flat_map(|folder| folder.prompts).find(|it| it.exchange.path == file);
    found.ok_or_else(|| Error::Usage(format!("{} is not a prompt that can be read", path.display())))
}
