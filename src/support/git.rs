//! Where a repository is and where it stands, read without starting git, which its config could make run anything.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// The file or folder that shows each operation to be in progress.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitState {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// Such as `rebase` or `merge`.
    pub operation: Option<String>,
}

/// `on main at 1a2b3c4d, rebase in progress`
impl fmt::Display for GitState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.branch {
            Some(branch) => write!(formatter, "on {branch}"),
            None => write!(formatter, "detached"),
        }?;
        match &self.commit {
            Some(commit) => write!(formatter, " at {commit:.8}"),
            None => write!(formatter, " with no commits"),
        }?;
        self.operation.iter().try_for_each(|operation| write!(formatter, ", {operation} in progress"))
    }
}

/// A repository's folders. They differ in a linked worktree.
#[derive(Clone, Debug)]
pub struct GitDirs {
    /// HEAD and the index.
    pub own: PathBuf,
    /// Objects, refs and config.
    pub common: PathBuf,
}

impl GitDirs {
    /// The repository whose top is `folder`, if there is one.
    pub fn at(folder: &Path) -> Option<Self> {
        let follow = |from: &Path, link: &[u8]| from.join(OsStr::from_bytes(link.trim())).canonicalize().ok();
        let own = match folder.join(".git") {
            own if fs::metadata(&own).ok()?.is_dir() => own.canonicalize().ok()?,
            file => follow(folder, read(&file)?.strip_prefix(b"gitdir:")?)?,
        };
        let common =
            read(&own.join("commondir")).and_then(|link| follow(&own, &link)).unwrap_or_else(|| own.clone());
        own.join("HEAD").exists().then_some(Self { own, common })
    }

    /// The nearest repository at or above `folder`, with its top.
    pub fn around(folder: &Path) -> Option<(&Path, Self)> {
        folder.ancestors().find_map(|top| Some((top, Self::at(top)?)))
    }

    pub fn state(&self) -> GitState {
        let operation = OPERATIONS.iter().find(|(sign, _)| self.own.join(sign).exists());
        let (branch, commit) =
            if self.common.join("reftable").exists() { self.head_in_reftable() } else { self.head() }
                .unwrap_or_default();
        let branch = branch.map(|name| name.trim_prefix("refs/heads/").to_owned());
        GitState { branch, commit, operation: operation.map(|(_, name)| (*name).to_owned()) }
    }

    fn head(&self) -> Option<(Option<String>, Option<String>)> {
        let text = |bytes: &[u8]| bytes.trim().to_str_lossy().into_owned();
        let head = text(&read(&self.own.join("HEAD"))?);
        let Some(name) = head.strip_prefix("ref: ") else { return Some((None, Some(head))) };
        let packed = || {
            let refs = read(&self.common.join("packed-refs"))?;
            let end = refs.find(format!(" {name}\n"))?;
            refs[..end].lines().next_back().map(text)
        };
        Some((Some(name.to_owned()), read(&self.common.join(name)).map(|loose| text(&loose)).or_else(packed)))
    }

    fn head_in_reftable(&self) -> Option<(Option<String>, Option<String>)> {
        let repository = git2::Repository::open(&self.own).ok()?;
        let head = repository.find_reference("HEAD").ok()?;
        let branch = head.symbolic_target_bytes().map(|name| name.to_str_lossy().into_owned());
        Some((branch, head.resolve().ok().and_then(|head| head.target()).map(|id| id.to_string())))
    }
}

/// A regular file's bytes. A pipe left by a block would never end.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|meta| meta.is_file() && meta.len() < 1 << 30)
        .and_then(|_| fs::read(path).ok())
}
