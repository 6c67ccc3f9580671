//! Starting a plugin's program: its environment, and a process group that goes when it is dropped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::plugin::Fault;

const FOLDER_VARIABLE: &str = "AISH_ASSISTANT_DIR";

/// The user's environment without the model keys, and with the assistant's own `env`.
pub(super) struct Environment {
    pub hidden: Vec<String>,
    pub added: BTreeMap<String, String>,
    /// Where the assistant's files are.
    pub folder: Option<PathBuf>,
}

impl Environment {
    /// Fills in `${NAME}` and `${NAME:-default}`.
    pub fn expand(&self, mut text: &str) -> Result<String, Fault> {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            let Some((variable, after)) = rest.split_once('}') else { break };
            let (name, default) = variable.split_once(":-").map_or((variable, None), |(a, b)| (a, Some(b)));
            let name = name.strip_prefix("env:").unwrap_or(name);
            if self.hidden.iter().any(|hidden| hidden == name) {
                return Err(Fault::NoStart(format!("{name} is a model key, which plugins never get")));
            }
            let value = match name {
                FOLDER_VARIABLE => self.folder.as_ref().map(|folder| folder.display().to_string()),
                _ => std::env::var(name).ok().filter(|value| !value.is_empty()),
            };
            let missing = || Fault::NoStart(format!("the environment variable {name} is not set"));
            filled.extend([before, value.as_deref().or(default).ok_or_else(missing)?]);
            text = after;
        }
        Ok(filled + text)
    }

    pub fn spawn(
        &self,
        program: &Path,
        args: &[String],
        own: &BTreeMap<String, String>,
        folder: &Path,
    ) -> Result<(Process, Pipes), Fault> {
        // A relative program is the assistant's, never one that a block left in the worktree.
        let program = match &self.folder {
            Some(home) if program.components().count() > 1 => home.join(program),
            _ => program.to_owned(),
        };
        let mut command = Command::new(&program);
        for name in &self.hidden {
            command.env_remove(name);
        }
        command.envs(self.folder.iter().map(|folder| (FOLDER_VARIABLE, folder))).env("PWD", folder);
        for (name, value) in self.added.iter().chain(own) {
            command.env(name, self.expand(value)?);
        }
        for arg in args {
            command.arg(self.expand(arg)?);
        }
        command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn().map_err(|cause| not_started(&program, &cause))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        match pipes {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Process { child, group }, Pipes { stdin, stdout, stderr }))
            }
            _ => Err(Fault::NoStart("it has no pipes".to_owned())),
        }
    }
}

fn not_started(program: &Path, cause: &std::io::Error) -> Fault {
    let shown = program.display();
    Fault::NoStart(match cause.kind() {
        std::io::ErrorKind::NotFound if program.is_file() => {
            format!("the interpreter on the first line of {shown} is missing, or that line ends in CRLF")
        }
        std::io::ErrorKind::NotFound => format!("{shown} was not found; install it, or give its full path"),
        _ => format!("{shown}: {cause}"),
    })
}

pub(super) struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub(super) struct Process {
    pub child: Child,
    group: Option<Pid>,
}

impl Process {
    pub fn end(&mut self) {
        if let Some(group) = self.group.take() {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
