//! What the model is told of a project's repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::prompt;
use crate::support::git::{GitDirs, GitState};

/// About 150 files.
const SMALL_INDEX_BYTES: u64 = 16_000;

pub struct Repository<'a> {
    project: &'a Path,
    /// The top of the working tree, at or above the project.
    top: &'a Path,
    dirs: GitDirs,
}

impl<'a> Repository<'a> {
    pub fn around(project: &'a Path) -> Option<Self> {
        GitDirs::around(project).map(|(top, dirs)| Self { project, top, dirs })
    }

    pub fn describe(&self) -> String {
        let GitState { branch, operation, .. } = self.dirs.state();
        let head =
            branch.map_or_else(|| prompt!("context/detached"), |name| prompt!("context/branch", name = name));
        match operation {
            Some(operation) => format!("{head} {}", prompt!("search/operation", operation = operation)),
            None => head,
        }
    }

    /// Whether [`Self::uncommitted`] takes only a millisecond or so.
    pub fn is_small(&self) -> bool {
        std::fs::metadata(self.dirs.own.join("index")).is_ok_and(|index| index.len() <= SMALL_INDEX_BYTES)
    }

    /// The project's tracked files that differ from the last commit, from its root, in order.
    pub fn uncommitted(&self) -> Option<Vec<PathBuf>> {
        let repository = git2::Repository::open(self.top).ok()?;
        let mut options = git2::StatusOptions::new();
        let statuses =
            repository.statuses(Some(options.include_untracked(false).exclude_submodules(true))).ok()?;
        let inside = self.project.strip_prefix(self.top).ok()?;
        let path = |entry: git2::StatusEntry<'_>| {
            Some(Path::new(OsStr::from_bytes(entry.path_bytes())).strip_prefix(inside).ok()?.to_owned())
        };
        Some(statuses.iter().filter_map(path).collect())
    }
}
