//! Files that must not be replaced, because another program is in the middle of them.

use std::path::Path;

use rustix::fs::CWD;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::error::{Error, Result};
use super::files::entry::{Changes, Kind};
use super::files::folder::open_file;

/// A database that is replaced under its program loses what that writes next, or is mixed with the old one's journal.
pub fn refuse(top: &Path, changes: &Changes) -> Result<()> {
    for (path, change) in changes {
        if !change.before.is_some_and(|old| matches!(old.kind, Kind::File | Kind::Large)) {
            continue;
        }
        // SQLite leaves this behind when its program crashes.
        let mut journal = path.clone();
        journal.as_mut_os_string().push("-wal");
        let has_journal = !changes.contains_key(&journal)
            && top.join(journal).metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        if has_journal || is_locked(&top.join(path)) {
            return Err(Error::InUse(path.clone()));
        }
    }
    Ok(())
}

fn is_locked(path: &Path) -> bool {
    open_file(CWD, path.as_os_str())
        .is_ok_and(|file| matches!(fcntl_getlk(file, &Flock::from(FlockType::WriteLock)), Ok(Some(_))))
}
