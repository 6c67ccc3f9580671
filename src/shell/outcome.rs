//! What came of a script.

use std::path::PathBuf;
use std::time::Duration;

use super::{Diagnosis, Job};
use crate::prompt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The exit status, or 128 plus the signal that ended the shell.
    Exit(i32),
    Timeout,
    Interrupted,
    /// A background block that is still going.
    Running,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub ending: Ending,
    pub duration: Duration,
    /// The head and tail of the output, as a person would have read it on a terminal.
    pub text: String,
    /// The whole output, when `text` leaves some out.
    pub log: Option<PathBuf>,
    /// What is still running.
    pub job: Option<Job>,
    /// Where the next block starts, when this one changed it.
    pub directory: Option<PathBuf>,
    pub diagnosis: Option<Diagnosis>,
}

impl Outcome {
    /// What the model should know besides the ending and the text.
    pub fn notes(&self) -> Vec<String> {
        let log = self.log.as_ref().map(|log| prompt!("shell/log", log = log.display()));
        let job = self.job.as_ref().map(|job| prompt!("shell/job", id = job.id, log = job.log.display()));
        let moved = self.directory.as_ref().map(|path| prompt!("shell/directory", path = path.display()));
        let diagnosis = self.diagnosis.map(|diagnosis| match diagnosis {
            Diagnosis::Sandbox => prompt!("shell/stopped"),
            Diagnosis::ReadOnly => prompt!("shell/read-only"),
            Diagnosis::Network => prompt!("shell/offline"),
        });
        let timeout = (self.ending == Ending::Timeout)
            .then(|| prompt!("shell/timeout", seconds = self.duration.as_secs()));
        [timeout, log, job, moved, diagnosis].into_iter().flatten().collect()
    }
}
