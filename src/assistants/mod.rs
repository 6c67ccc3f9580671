//! Assistants, and the tools that their plugins give them.
//!
//! ```text
//! let assistant = Assistants::new(&home, &root).get("koder")?;
//! if let Some((file, lines)) = assistant.trust_request()? { /* trust.check(file, &lines, user) first */ }
//! let mut toolbox = Toolbox::new(&assistant, editor_servers, &home, &root, key_variables);
//! if !toolbox.is_listed() { toolbox.list(&worktree, user, &cancel).await; }  // only when nothing is cached
//! let system = [assistant.instructions, toolbox.section()].join("\n\n");
//! let answer = match toolbox.check(name, body) {       // a wrong name, bad arguments or `?` need no question
//!     Err(answer) => answer,
//!     Ok(call) => { /* ask unless call.allowed */ toolbox.call(call, &worktree, timeout, &cancel).await }
//! };
//! toolbox.shutdown().await;
//! ```

mod catalog;
mod definition;
mod executable;
mod install;
mod listing;
mod mcp;
mod package;
mod plugin;
mod process;
mod schema;
mod server;
mod toolbox;

use std::path::PathBuf;

pub use catalog::Assistants;
pub use definition::{Assistant, Origin, is_name};
pub use plugin::Answer;
pub use server::Transport;
pub use toolbox::{Call, Toolbox};

use crate::support::files::FileError;
use crate::support::front_matter::BadFrontMatter;
use crate::support::text;

/// The assistant that a conversation starts with.
pub const DEFAULT: &str = "default";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    FrontMatter(#[from] BadFrontMatter),
    #[error("{}: the front matter has no closing `---` line; add one", .0.display())]
    Unclosed(PathBuf),
    #[error("there is no assistant @{name}; {hint}")]
    Unknown { name: String, hint: String },
    #[error("{} cannot be an assistant: name it NAME.md, with letters, digits, - and _", .0.display())]
    BadName(PathBuf),
    #[error("{} and {} have the same name; rename one", .0.display(), .1.display())]
    Twice(PathBuf, PathBuf),
    #[error(
        "{} holds {}; an assistant's folder needs just one, or one with the folder's name",
        folder.display(), text::count(*found, "assistant file")
    )]
    NoDefinition { folder: PathBuf, found: usize },
    #[error(
        "{} is too large for an assistant: the limit is {} and {}",
        .0.display(), text::count(package::MAX_FILES, "file"), text::size(package::MAX_BYTES)
    )]
    TooLarge(PathBuf),
    #[error("the link {} leads out of the assistant's folder; replace it with a copy", .0.display())]
    LinkOutside(PathBuf),
    #[error("{0} is not a built-in assistant, a file, a folder or a git URL")]
    NoSource(String),
    #[error("git could not clone it: {0}")]
    Clone(String),
    #[error("not installed, because it {0}. Install it at a terminal, to accept that")]
    NeedsConsent(String),
    #[error("@{0} is built in, and cannot be uninstalled")]
    BuiltIn(String),
    #[error("that assistant belongs to the project; delete {} to remove it", .0.display())]
    InProject(PathBuf),
}

impl Error {
    /// Whether the fault lies in what the user typed, or in the assistant's files.
    pub fn is_mistake(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Clone(_) | Self::NeedsConsent(_))
    }
}
