//! The user's repositories: running git in them, and copying them for the worktree.
//!
//! aish runs git only in the user's folder. A block can write to the worktree's private repository, and so
//! could make git run anything there.

pub mod adopt;
pub mod commit;
mod disarm;
pub mod mirror;
mod reverts;
mod stash;
mod status;

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use super::error::{Error, Result};
use crate::support::git::GitDirs;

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
