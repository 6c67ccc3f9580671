//! One writer at a time for a folder.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::error::{Error, Result};
use crate::support::files::{At, Lock};

/// Keeps other aish processes from writing to a folder. The kernel lets go when this one ends.
pub fn lock(folder: &Path) -> Result<Lock> {
    let file = File::open(folder).at("open", folder)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Locked { folder: folder.to_owned() }),
        // Some network file systems cannot lock a folder, which is no reason to refuse the work.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(Lock(file)),
    }
}
