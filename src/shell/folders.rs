//! The folders that a conversation's blocks use besides the worktree.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use super::Setup;
use crate::support::files::{self, At, FileError};
use crate::support::home::{Home, fingerprint, resolve};

/// A conversation's logs go once it has made none for this long.
const KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Setup {
    pub(super) fn folder(&self) -> PathBuf {
        shells(&self.home).join(&self.conversation)
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.folder().join("logs")
    }

    /// Build caches, shared by all conversations and never used by anything unconfined.
    pub(super) fn caches(&self) -> PathBuf {
        self.home.cache.join("build")
    }

    /// Wrappers that confined blocks find first on their `PATH`.
    pub(super) fn wrappers(&self) -> PathBuf {
        self.home.cache.join("wrappers")
    }

    pub(super) fn temp(&self) -> PathBuf {
        temp_of(&self.folder())
    }

    /// The sandbox's rules can name only what exists.
    pub(super) fn make_folders(&self) -> Result<(), FileError> {
        let temp = self.temp();
        let folders = [&self.home.config, &self.logs(), &self.caches(), &temp];
        folders.into_iter().filter(|path| !path.exists()).try_for_each(|path| files::private_dir(path))?;
        let found = fs::symlink_metadata(&temp).at("use", &temp)?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it is not your own folder; remove it or set TMPDIR"))
                .at("use", &temp);
        }
        Ok(())
    }

    /// Removes what this conversation left empty, and what others left long ago.
    pub(super) fn tidy(&self) {
        let wrote_logs =
            fs::remove_dir(self.logs()).is_err_and(|error| error.kind() != io::ErrorKind::NotFound);
        _ = fs::remove_dir(self.temp());
        // Only a conversation that adds to the pile pays for going through it.
        for folder in fs::read_dir(shells(&self.home)).into_iter().filter(|_| wrote_logs).flatten().flatten()
        {
            let logs = folder.path().join("logs");
            let age = fs::metadata(&logs).and_then(|logs| logs.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT) {
                _ = fs::remove_dir_all(logs);
            }
        }
    }
}

/// Removes a conversation's logs, carried state and temp folder.
pub fn forget(home: &Home, conversation: &str) {
    let folder = shells(home).join(conversation);
    _ = fs::remove_dir_all(temp_of(&folder));
    _ = fs::remove_dir_all(folder);
}

fn shells(home: &Home) -> PathBuf {
    home.data.join("shells")
}

/// Under the system's temp folder, because the path of a socket inside it must stay short.
fn temp_of(folder: &Path) -> PathBuf {
    let key = fingerprint(folder.as_os_str().as_encoded_bytes());
    resolve(&env::temp_dir()).join(format!("aish-{}", &key[..12]))
}
