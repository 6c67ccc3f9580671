//! Starting a plugin's program: its environment, and the tether that ends it with aish.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::net::unix::pipe;

use super::plugin::Fault;
use crate::shell::{Program, Tethered};

const FOLDER_VARIABLE: &str = "AISH_ASSISTANT_DIR";

/// The user's environment without the model keys, and with the assistant's own `env`.
pub(super) struct Environment {
    pub hidden: Vec<String>,
    pub added: BTreeMap<String, String>,
    /// Where the assistant's files are.
    pub folder: Option<PathBuf>,
    /// The user's own folder, which blocks cannot change.
    pub project: PathBuf,
}

impl Environment {
    /// Fills in `${NAME}` and `${NAME:-default}`.
    pub fn expand(&self, mut text: &str) -> Result<String, Fault> {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            let Some((variable, after)) = rest.split_once('}') else { break };
            let (name, default) = variable.split_once(":-").map_or((variable, None), |(a, b)| (a, Some(b)));
            let name = name.trim_prefix("env:");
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

    pub async fn spawn(
        &self,
        program: &Path,
        args: &[String],
        own: &BTreeMap<String, String>,
        folder: &Path,
    ) -> Result<(Tethered, Pipes), Fault> {
        // A relative program is the assistant's, never one that a block left in the worktree.
        let program = match &self.folder {
            Some(home) if program.components().count() > 1 => home.join(program),
            _ => program.to_owned(),
        };
        let mut env: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        env.retain(|name, _| !self.hidden.iter().any(|hidden| name == hidden.as_str()));
        env.extend(self.folder.iter().map(|folder| (FOLDER_VARIABLE.into(), folder.into())));
        env.insert("PWD".into(), folder.into());
        for (name, value) in self.added.iter().chain(own) {
            env.insert(name.into(), self.expand(value)?.into());
        }
        let mut args: Vec<OsString> =
            args.iter().map(|arg| self.expand(arg).map(Into::into)).collect::<Result<_, _>>()?;
        // These two would also look for their code in the worktree, and so run a block's work unconfined.
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if name == "npx" {
            args.splice(..0, ["--prefix".into(), self.project.clone().into()]);
        } else if name.starts_with("python") && args.iter().any(|arg| arg == "-m") {
            env.insert("PYTHONSAFEPATH".into(), "1".into());
        }
        let request = Program {
            path: program.clone().into(),
            args,
            env: env.into_iter().collect(),
            directory: folder.into(),
        };
        match Tethered::spawn(&request).await {
            Ok((child, stdin, stdout, stderr)) => Ok((child, Pipes { stdin, stdout, stderr })),
            Err(error) => Err(Fault::NoStart(format!("{error}; {}", advice(&program)))),
        }
    }
}

fn advice(program: &Path) -> &'static str {
    match program.is_absolute() && program.is_file() {
        true => "check that it is executable, and that its #! line names a program and does not end in CRLF",
        false => "install it, or give its full path",
    }
}

pub(super) struct Pipes {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}
