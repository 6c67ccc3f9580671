//! What can go wrong with a folder of prompts.

use std::path::PathBuf;

use super::template::TooMuch;
use crate::support::files::FileError;
use crate::support::front_matter::BadFrontMatter;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    FrontMatter(#[from] BadFrontMatter),
    #[error("cannot read {}: {problem}", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} was written by a newer aish (format {format}); upgrade aish to open it", path.display())]
    Newer { path: PathBuf, format: u32 },
    #[error("another aish is using {}; finish there first", folder.display())]
    Locked { folder: PathBuf },
    #[error("no conversation has the id, title or folder \"{0}\"; /thread-list shows them")]
    NotFound(String),
    #[error("\"{query}\" fits several conversations: {ids}; give one of these ids")]
    Ambiguous { query: String, ids: String },
    #[error("{}: {cause}", path.display())]
    Template { path: PathBuf, cause: TooMuch },
    #[error("{cause} (the template-view of {})", by.display())]
    Named { by: PathBuf, cause: Box<Self> },
    #[error("{} is outside the prompt folder, and was not read", .0.display())]
    Outside(PathBuf),
    #[error("cannot read {0}")]
    Walk(ignore::Error),
    #[error("{} changed on disk meanwhile, and was left as it is; the other version is in {}", path.display(), aside.display())]
    Changed { path: PathBuf, aside: PathBuf },
    #[error("a message cannot be empty, so it was left as it is")]
    Blank,
    #[error("the conversation has no messages yet")]
    Empty,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
