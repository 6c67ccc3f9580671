//! The user's repositories: finding them, reading where they stand, and running git in them.
//!
//! aish runs git only in the user's folder. A block can write to the worktree's private repository, and so
//! could make git run anything there.

pub mod adopt;
pub mod commit;
pub mod mirror;
mod reverts;

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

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

    pub fn state(&self) -> GitState {
        let operation = OPERATIONS.iter().find(|(sign, _)| self.own.join(sign).exists());
        let (branch, commit) =
            if self.common.join("reftable").exists() { self.head_in_reftable() } else { self.head() }
                .unwrap_or_default();
        let branch = branch.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned());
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
fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|meta| meta.is_file() && meta.len() < 1 << 30)
        .and_then(|_| fs::read(path).ok())
}

/// One run of git, in one of the user's repositories.
pub struct Git {
    command: Command,
    name: String,
}

impl Git {
    pub fn new(top: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        // aish may itself have been started by a hook, or by `git rebase --exec`.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"] {
            command.env_remove(variable);
        }
        command.current_dir(top).args(arguments);
        let name = arguments.iter().find(|argument| !argument.starts_with('-')).copied().unwrap_or_default();
        Self { command, name: name.to_owned() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn index(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self
    }

    pub fn output(self) -> Result<Vec<u8>> {
        self.fed(&[])
    }

    pub fn fed(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let failed = |output: String| Error::Git { command: self.name.clone(), output };
        let child = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|cause| failed(format!("{cause}; is git installed?")))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        });
        match output.map_err(|cause| failed(cause.to_string()))? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(failed([output.stdout, output.stderr].concat().trim().to_str_lossy().into_owned())),
        }
    }
}

/// The sorted names in the index of the repository at `top`. None, if there is no repository.
pub fn tracked(top: &Path) -> Vec<Vec<u8>> {
    let listed =
        GitDirs::at(top).and_then(|_| Git::new(top, &["ls-files", "-z"]).output().ok()).unwrap_or_default();
    records(&listed).map(<[u8]>::to_vec).collect()
}

/// The parts of output that was asked for with `-z`.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
