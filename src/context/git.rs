//! A project's git state, read without starting git, which a repository's config could make run anything.

use std::path::{Path, PathBuf};

use super::scope;
use crate::prompt;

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
        match head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid") {
            Some(name) => prompt!("context/branch", name = name),
            None => prompt!("context/detached"),
        }
    }
}

fn read(folder: &Path, name: &str) -> Option<Vec<u8>> {
    scope::read_in(&scope::open_root(folder).ok()?, name.as_ref(), 1 << 20).ok()
}

fn line_in(folder: &Path, name: &str) -> Option<String> {
    Some(String::from_utf8(read(folder, name)?).ok()?.lines().next()?.to_owned())
}
