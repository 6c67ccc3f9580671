//! A project, and the place where the model works on it.

use std::path::{Path, PathBuf};

/// Both paths are absolute and free of symlinks; they are equal when aish works in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// The user's folder.
    pub real: PathBuf,
    /// Where the model works.
    pub work: PathBuf,
}

impl Root {
    pub fn in_place(folder: &Path) -> Self {
        Self { real: folder.to_owned(), work: folder.to_owned() }
    }

    /// From and to, for a path on its way into the worktree.
    pub fn inward(&self) -> (&PathBuf, &PathBuf) {
        (&self.real, &self.work)
    }

    /// The same on its way out.
    pub fn outward(&self) -> (&PathBuf, &PathBuf) {
        (&self.work, &self.real)
    }
}
