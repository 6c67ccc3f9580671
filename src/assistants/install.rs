//! Adding assistants to the user's own folder, and taking them out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::catalog::{Assistants, BUILT_IN, locate, open_any};
use super::definition::{Assistant, Origin};
use super::{Error, package};
use crate::support::files::{self, At};
use crate::support::home;
use crate::support::user::{Level, Progress, User};

impl Assistants {
    /// Installs a built-in's name, a file, a folder or a git URL. `None` when the user says no.
    ///
    /// Nothing of it runs here, and the question is about a private copy, so what was shown is what is kept.
    pub async fn install(
        &self,
        source: &str,
        here: &Path,
        user: &dyn User,
    ) -> Result<Option<Assistant>, Error> {
        files::private_dir(&self.own)?;
        let stage = tempfile::Builder::new().prefix(".new").tempdir_in(&self.own).at("write", &self.own)?;
        let staged = fetch(source, here, stage.path(), user).await?;
        let assistant = open_any(&staged, Origin::User)?;
        let (name, powers) = (&assistant.name, assistant.powers());
        if !powers.is_empty() {
            let question = format!(
                "@{name} has tools, which run outside the sandbox with your rights. It\n  {}\nInstall it?",
                powers.join("\n  ")
            );
            if !user.confirm(&question).await.ok_or_else(|| Error::NeedsConsent(powers.join("; ")))? {
                return Ok(None);
            }
        }
        if let Some(old) = locate(&self.own, name)? {
            let kept = self.set_aside(&old)?;
            user.notice(Level::Info, &format!("The earlier @{name} is now in {}", home::tilde(&kept)));
        }
        let target = self.own.join(if staged.is_dir() { name.clone() } else { format!("{name}.md") });
        fs::rename(&staged, &target).at("write", &target)?;
        self.get(name).map(Some)
    }

    /// Returns where its files went: the user may have written them, so they are not deleted.
    pub fn uninstall(&self, name: &str) -> Result<PathBuf, Error> {
        match locate(&self.own, name)? {
            Some(path) => self.set_aside(&path),
            None => Err(match self.get(name)?.file {
                Some(file) => Error::InProject(file),
                None => Error::BuiltIn(name.to_owned()),
            }),
        }
    }

    fn set_aside(&self, path: &Path) -> Result<PathBuf, Error> {
        let removed = self.own.join(".removed");
        files::private_dir(&removed)?;
        let slot = tempfile::Builder::new().prefix("").tempdir_in(&removed).at("write", &removed)?.keep();
        let target = slot.join(path.file_name().unwrap_or_default());
        fs::rename(path, &target).at("move", path)?;
        Ok(target)
    }
}

/// Copies `source` into `stage` and returns the copy.
async fn fetch(source: &str, here: &Path, stage: &Path, user: &dyn User) -> Result<PathBuf, Error> {
    if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == source.trim_start_matches('@')) {
        let file = stage.join(format!("{name}.md"));
        files::write_private(&file, text.as_bytes())?;
        return Ok(file);
    }
    let mut path = home::resolve(&here.join(home::expand_tilde(source)));
    if !path.exists() && is_git_url(source) {
        let name = source.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let name = Some(name.trim_end_matches(".git").trim_matches('.')).filter(|name| !name.is_empty());
        path = stage.join(".clone").join(name.unwrap_or("repository"));
        user.progress(Some(Progress { label: "Cloning".to_owned(), fraction: None }));
        let cloned = clone(source, &path).await;
        user.progress(None);
        cloned?;
    } else if !path.exists() {
        return Err(Error::NoSource(source.to_owned()));
    }
    // Read in place first, so that a mistake is reported under the name that the user knows.
    let name = open_any(&path, Origin::User)?.name;
    let copy = stage.join(if path.is_dir() { name } else { format!("{name}.md") });
    match path.is_dir() {
        true => package::copy(&path, &copy)?,
        false => _ = fs::copy(&path, &copy).at("copy", &path)?,
    }
    Ok(copy)
}

fn is_git_url(source: &str) -> bool {
    source.contains("://") || source.split_once(':').is_some_and(|(host, _)| host.contains('@'))
}

async fn clone(url: &str, to: &Path) -> Result<(), Error> {
    let mut git = tokio::process::Command::new("git");
    git.args(["clone", "--quiet", "--depth", "1", "--", url]).arg(to).env("GIT_TERMINAL_PROMPT", "0");
    let output = git.stdin(Stdio::null()).kill_on_drop(true).output().await.at("run", Path::new("git"))?;
    match output.status.success() {
        true => Ok(()),
        false => Err(Error::Clone(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
