//! Runs scripts: confined or not, with their output captured and their processes accounted for.
//!
//! ```ignore
//! shell::serve_if_keeper(); // first in main(), before any thread starts
//! let shell = Shell::new(Setup { home, conversation, roots, start, writable, protected, env, key_variables });
//! let confinement = match shell.confinement_holds().await {
//!     Ok(()) => Confinement::On { network: confirmed, read_only: plan },
//!     Err(_why) => Confinement::Off, // only once the user has said yes
//! };
//! let options = Options { confinement, timeout: Some(timeout), output_lines: 200, fresh: false };
//! let outcome = shell.run("cargo test", options, &mut |text| show(text), &cancel).await?;
//! tell_model(outcome.ending, outcome.text, outcome.notes());
//! shell.stop_jobs().await; // dropping the shell ends them too, without waiting
//! ```
//!
//! Jobs are drained by tokio tasks, so the runtime must keep running while the user types.

mod diagnosis;
mod environment;
mod folders;
mod jobs;
mod keeper;
mod outcome;
mod output;
mod processes;
mod run;
mod running;
mod sandbox;
mod standby;
mod state;
mod terminal;
mod watch;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use diagnosis::Diagnosis;
pub use folders::forget;
pub use jobs::Job;
pub use keeper::{Program, Tethered, serve_if_keeper};
pub use outcome::{Ending, Outcome};
pub use output::{Limits, Trimmed, Trimmer};
pub use run::Shell;
pub use sandbox::{Access, Policy};

use crate::support::files::FileError;
use crate::support::home::Home;
use crate::support::root::Root;

/// Receives a running script's output, at a bounded rate.
pub type OnOutput<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Where one conversation's blocks run. Every path is absolute.
#[derive(Clone, Debug)]
pub struct Setup {
    pub home: Home,
    /// The conversation's id, which names its logs, carried state and temp folder.
    pub conversation: String,
    pub roots: Vec<Root>,
    /// Where the first block starts, inside a worktree.
    pub start: PathBuf,
    /// What blocks may change besides the worktrees, such as their private repositories.
    pub writable: Vec<PathBuf>,
    /// What blocks may read, even among aish's own files, but not change.
    pub protected: Vec<PathBuf>,
    /// Variables that differ in the worktree, such as `PATH` and `VIRTUAL_ENV`.
    pub env: Vec<(OsString, OsString)>,
    /// The variables that hold aish's keys.
    pub key_variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    Off,
    On { network: bool, read_only: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub confinement: Confinement,
    pub timeout: Option<Duration>,
    pub output_lines: usize,
    /// Neither use nor change what earlier blocks left: their directory, variables and functions.
    pub fresh: bool,
}

/// How to run a script unconfined, from the user's own environment.
#[derive(Clone, Copy, Debug)]
pub struct HostOptions<'a> {
    pub directory: &'a Path,
    /// Hand over the controlling terminal, if there is one. Output then goes there, not to the callback.
    pub terminal: bool,
    /// Leave the user's pagers on, as for a command that they typed.
    pub pagers: bool,
    pub timeout: Option<Duration>,
    pub output_lines: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("bash is not on your PATH; install it, since aish runs every command with it")]
    NoBash,
    #[error("the script holds a NUL byte, which bash cannot read")]
    Nul,
    #[error("cannot start {program}: {cause}")]
    Start { program: String, cause: String },
    #[error("{0}")]
    Sandbox(String),
    #[error("cannot run the command: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}
