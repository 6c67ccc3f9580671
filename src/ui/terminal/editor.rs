//! The user's editor and diff tool, run on temporary files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::SystemTime;

use tempfile::TempDir;

use super::Terminal;
use super::tty::Tty;
use crate::agent::event::{BlockKind, Proposal};
use crate::agent::frontend::{Approval, Frontend};
use crate::support::change::FileChange;
use crate::support::files::{self, At, FileError};

/// What `sh` exits with when it cannot find the command.
const NOT_FOUND: i32 = 127;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no terminal for an editor; set EDITOR to one that needs none")]
    NoTerminal,
    #[error("cannot find `{0}`; set EDITOR or --editor to a program that is installed")]
    NotFound(String),
    #[error("`{0}` ended with {1}, so its changes were not used")]
    Failed(String, ExitStatus),
    #[error(transparent)]
    File(#[from] FileError),
}

pub async fn edit_text(terminal: &Terminal, text: &str, extension: &str) -> Result<String, Error> {
    let folder = scratch()?;
    let path = folder.path().join("aish").with_extension(extension);
    edit_file(terminal, &path, text.as_bytes()).await?;
    Ok(files::read_text(&path)?.replace("\r\n", "\n"))
}

/// What `e` does at a question. `None` when nothing was changed.
pub async fn revise(
    terminal: &Terminal,
    block: &Proposal,
    diff_tool: Option<&str>,
) -> Result<Option<Approval>, Error> {
    match (&block.change, diff_tool) {
        (Some(change), Some(tool)) => Ok(review(terminal, tool, change).await?.map(Approval::Saved)),
        // The file as it would be is easier to edit than the hunks that make it.
        (Some(change), None) => {
            let folder = scratch()?;
            let path = folder.path().join(name(change));
            let (_, proposed) = change.sides();
            edit_file(terminal, &path, proposed).await?;
            let saved = fs::read(&path).at("read", &path)?;
            Ok((saved != proposed).then_some(Approval::Saved(saved)))
        }
        (None, _) => {
            let extension = if block.kind == BlockKind::Tool { "json" } else { "sh" };
            let body = edit_text(terminal, &block.body, extension).await?;
            Ok((body.trim_end() != block.body.trim_end()).then_some(Approval::Body(body)))
        }
    }
}

/// Opens the file as it is and as proposed. Returns the side that the user saved, if they saved one.
pub async fn review(terminal: &Terminal, tool: &str, change: &FileChange) -> Result<Option<Vec<u8>>, Error> {
    let folder = scratch()?;
    let (before, after) = change.sides();
    let current = Side::write(&folder.path().join("current"), change, before)?;
    let proposed = Side::write(&folder.path().join("proposed"), change, after)?;
    let status = run(terminal, tool, &[&current.path, &proposed.path]).await?;
    let saved = match proposed.saved()? {
        Some(saved) => Some(saved),
        // Some people pull changes into the left side. Saving it untouched, as `:wqa` does, says nothing.
        None => current.saved()?.filter(|saved| saved != before),
    };
    // `diff` and its like exit with 1 to say that the files differ, so only a save can be in doubt.
    if saved.is_some() && !status.success() {
        return Err(Error::Failed(tool.to_owned(), status));
    }
    Ok(saved)
}

struct Side {
    path: PathBuf,
}

impl Side {
    /// The file is dated in the past, so that a save shows even when it changes nothing.
    fn write(folder: &Path, change: &FileChange, bytes: &[u8]) -> Result<Self, FileError> {
        files::private_dir(folder)?;
        let path = folder.join(name(change));
        files::write_private(&path, bytes)?;
        fs::File::open(&path)
            .and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH))
            .at("write", &path)?;
        Ok(Self { path })
    }

    fn saved(&self) -> Result<Option<Vec<u8>>, FileError> {
        let modified = fs::metadata(&self.path).and_then(|file| file.modified()).at("read", &self.path)?;
        (modified != SystemTime::UNIX_EPOCH).then(|| fs::read(&self.path).at("read", &self.path)).transpose()
    }
}

fn name(change: &FileChange) -> &OsStr {
    change.path.file_name().unwrap_or(OsStr::new("file"))
}

fn scratch() -> Result<TempDir, FileError> {
    tempfile::Builder::new().prefix("aish-edit-").tempdir().at("write in", &std::env::temp_dir())
}

async fn edit_file(terminal: &Terminal, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    files::write_private(path, bytes)?;
    let named = |variable| std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
    let installed = || ["nano", "vim"].into_iter().find(|name| which::which(name).is_ok()).unwrap_or("vi");
    let editor = named("VISUAL").or_else(|| named("EDITOR"));
    let editor = editor.or_else(|| Tty::get().map(|_| installed().to_owned())).ok_or(Error::NoTerminal)?;
    let status = run(terminal, &editor, &[path]).await?;
    if status.success() { Ok(()) } else { Err(Error::Failed(editor, status)) }
}

/// `command` may carry arguments of its own, as `code --wait` does.
async fn run(terminal: &Terminal, command: &str, paths: &[&Path]) -> Result<ExitStatus, Error> {
    let _lent = terminal.lend_terminal();
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.arg("-c").arg(format!("{command} \"$@\"")).arg("sh").args(paths).kill_on_drop(true);
    if let Some(tty) = Tty::get() {
        let stream = || tty.file().try_clone().at("open", Path::new("/dev/tty"));
        shell.stdin(stream()?).stdout(stream()?).stderr(stream()?);
    } else {
        shell.stdin(Stdio::null()).stdout(std::io::stderr());
    }
    let status = shell.status().await.at("run", Path::new(command))?;
    if status.code() == Some(NOT_FOUND) { Err(Error::NotFound(command.to_owned())) } else { Ok(status) }
}
