//! Nothing in a project runs or loosens anything until the user has seen and accepted it.

use std::path::{Path, PathBuf};

use crate::support::files::{private_dir, write_private};
use crate::support::home::{Home, fingerprint, project_key, resolve, tilde};
use crate::support::user::{Level, User};

#[derive(Clone, Debug)]
pub struct Trust {
    /// One file for each accepted origin, holding the fingerprint of what was accepted.
    records: PathBuf,
    accept_all: bool,
}

impl Trust {
    /// `accept_all` is `--trust`: it holds for this run and records nothing.
    pub fn new(home: &Home, accept_all: bool) -> Self {
        Self { records: home.data.join("trust"), accept_all }
    }

    /// Whether the user accepts `risky`: the lines of the file or folder at `origin` that need trust.
    /// Asks the first time and after each change to them.
    pub async fn check(&self, origin: &Path, risky: &str, user: &dyn User) -> bool {
        let risky = risky.trim();
        if risky.is_empty() || self.accept_all {
            return true;
        }
        // The folder is resolved and the name is not: a link to another project's file earns none of its trust.
        let place = resolve(origin.parent().unwrap_or(origin)).join(origin.file_name().unwrap_or_default());
        let (record, print) = (self.records.join(project_key(&place)), fingerprint(risky.as_bytes()));
        if std::fs::read(&record).is_ok_and(|accepted| accepted == print.as_bytes()) {
            return true;
        }
        let (name, shown) = (tilde(origin), risky.replace('\n', "\n  "));
        match user.confirm(&format!("{name} asks for:\n  {shown}\nTrust it?")).await {
            Some(true) => {
                if let Err(error) =
                    private_dir(&self.records).and_then(|()| write_private(&record, print.as_bytes()))
                {
                    user.notice(Level::Warning, &format!("{error}; you will be asked again"));
                }
                return true;
            }
            Some(false) => user.notice(Level::Info, "Going on without those settings."),
            None => user.notice(
                Level::Warning,
                &format!(
                    "Ignored as not trusted, in {name}:\n  {shown}\nAccept it at a terminal, or pass --trust."
                ),
            ),
        }
        false
    }
}
