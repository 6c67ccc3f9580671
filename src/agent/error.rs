//! How a turn or a command ends, and the exit status that says so.

use crate::support::files::FileError;
use crate::support::front_matter::BadFrontMatter;
use crate::{assistants, conversation, model, settings, shell, workspace};

/// The user has already been told whatever there is to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed,
    /// A question with nobody to answer it, a conflict, a limit, or a test that still fails.
    NeedsUser,
    Interrupted,
}

impl Ending {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::NeedsUser => 3,
            Self::Interrupted => 130,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    NeedsUser(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Assistant(#[from] assistants::Error),
    #[error(transparent)]
    Conversation(#[from] conversation::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    FrontMatter(#[from] BadFrontMatter),
    #[error(transparent)]
    Model(#[from] model::Error),
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error(transparent)]
    Shell(#[from] shell::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn exit_status(&self) -> u8 {
        use conversation::Error::{Ambiguous, Locked, NotFound};
        match self {
            Self::Assistant(error) if error.is_mistake() => 2,
            Self::Usage(_)
            | Self::Conversation(NotFound(_) | Ambiguous { .. })
            | Self::FrontMatter(_)
            | Self::Model(model::Error::Setup(_))
            | Self::Settings(_) => 2,
            Self::NeedsUser(_)
            | Self::Assistant(assistants::Error::NeedsConsent(_))
            | Self::Conversation(Locked { .. })
            | Self::Model(model::Error::NeedsUser(_)) => Ending::NeedsUser.exit_status(),
            Self::Workspace(error) if error.needs_user() => Ending::NeedsUser.exit_status(),
            Self::Interrupted => Ending::Interrupted.exit_status(),
            _ => Ending::Failed.exit_status(),
        }
    }
}
