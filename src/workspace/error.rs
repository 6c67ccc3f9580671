//! Why the workspace could not do what was asked.

use std::path::PathBuf;

use super::report::names;
use crate::support::files::FileError;
use crate::support::home::tilde;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("stopped before the worktree was ready")]
    Cancelled,
    #[error("{} is not a folder; name a project folder that exists", tilde(.0))]
    NotAFolder(PathBuf),
    #[error("this conversation is open in another aish; leave it there, or start a new one")]
    Busy,
    #[error("this conversation has unmerged work in {}; resume it there, with the same -p folders", tilde(.0))]
    OtherProject(PathBuf),
    #[error("{} is damaged ({problem}); move it away to start this conversation's files afresh", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} was written by a newer aish; upgrade aish to open it", .0.display())]
    Newer(PathBuf),
    #[error("aish holds no copy of {}; restore it in the worktree, or use /discard", .0.display())]
    NoCopy(PathBuf),
    #[error("`git {command}` failed: {output}")]
    Git { command: String, output: String },
    #[error("there is no undo here: this folder is too large to keep checkpoints of")]
    NoUndo,
    #[error("aish works in place here, so its changes are already in your folder; /undo takes them back")]
    InPlace,
    #[error("there is no unmerged work at {}; /diff shows what there is", .0.display())]
    NoWorkAt(PathBuf),
    #[error("nothing was merged: a conflict is still marked in {}; resolve it, then MERGE again", names(.0))]
    StillMarked(Vec<PathBuf>),
    #[error("nothing was changed: {} in your folder is not what aish expected; look at it, then try again", .0.display())]
    InTheWay(PathBuf),
    #[error("nothing was changed: a program has {} open, or ended without closing it; close it there, then try again", .0.display())]
    InUse(PathBuf),
    #[error("nothing was changed: later edits to {} overlap that step; revert them first", names(.0))]
    EditedSince(Vec<PathBuf>),
    #[error("nothing was merged: {0}; MERGE without --commit leaves the work uncommitted")]
    CannotCommit(String),
    #[error("nothing was merged: only git can move the submodule or worktree {}; /undo that step, and use `git mv` in your folder", .0.display())]
    MovesSubmodule(PathBuf),
}

impl Error {
    /// Whether nothing is broken, and the user has to decide something.
    pub fn needs_user(&self) -> bool {
        matches!(
            self,
            Self::StillMarked(_)
                | Self::InTheWay(_)
                | Self::InUse(_)
                | Self::EditedSince(_)
                | Self::CannotCommit(_)
                | Self::MovesSubmodule(_)
        )
    }
}
