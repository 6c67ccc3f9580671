//! A project's git state, read without starting git, which a repository's config could make run anything.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::scope;
use crate::prompt;

/// About 150 files.
const SMALL_INDEX_BYTES: u64 = 16_000;
const OPERATIONS: [(&str, &str); 4] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
];

pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|top| {
            let git_dir = match line_in(top, ".git") {
                Some(pointer) => top.join(pointer.strip_prefix("gitdir: ")?),
                None => top.join(".git"),
            };
            git_dir.is_dir().then(|| Self { top: top.to_owned(), git_dir })
        })
    }

    /// The repository's own ignore file.
    pub fn excludes(&self) -> Option<Vec<u8>> {
        let common = self.git_dir.join(line_in(&self.git_dir, "commondir").unwrap_or_default());
        read(&common.join("info"), "exclude")
    }

    pub fn describe(&self) -> String {
        let head = line_in(&self.git_dir, "HEAD").unwrap_or_default();
        // A reftable repository keeps its real HEAD elsewhere.
        let head = match head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid") {
            Some(name) => prompt!("context/branch", name = name),
            None => prompt!("context/detached"),
        };
        match OPERATIONS.into_iter().find(|(mark, _)| self.git_dir.join(mark).exists()) {
            Some((_, operation)) => format!("{head} {}", prompt!("search/operation", operation = operation)),
            None => head,
        }
    }

    /// Whether [`Self::uncommitted`] takes only a millisecond or so.
    pub fn is_small(&self) -> bool {
        std::fs::metadata(self.git_dir.join("index")).is_ok_and(|index| index.len() <= SMALL_INDEX_BYTES)
    }

    /// The tracked files in `project` that differ from the last commit, from its root, in order.
    pub fn uncommitted(&self, project: &Path) -> Option<Vec<PathBuf>> {
        let repository = git2::Repository::open(&self.top).ok()?;
        let mut options = git2::StatusOptions::new();
        let statuses =
            repository.statuses(Some(options.include_untracked(false).exclude_submodules(true))).ok()?;
        let inside = project.strip_prefix(&self.top).ok()?;
        let path = |entry: git2::StatusEntry<'_>| {
            Some(Path::new(OsStr::from_bytes(entry.path_bytes())).strip_prefix(inside).ok()?.to_owned())
        };
        Some(statuses.iter().filter_map(path).collect())
    }
}

fn read(folder: &Path, name: &str) -> Option<Vec<u8>> {
    scope::read_in(&scope::open_root(folder).ok()?, name.as_ref(), 1 << 20).ok()
}

fn line_in(folder: &Path, name: &str) -> Option<String> {
    Some(String::from_utf8(read(folder, name)?).ok()?.lines().next()?.to_owned())
}
