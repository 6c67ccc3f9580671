//! Reading and writing whole files, with errors that name the file.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// The largest prompt or message file that aish reads.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Names the file in an I/O error: `fs::read(path).at("read", path)?`.
pub trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError { action, path: path.to_owned(), cause: cause.into() })
    }
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: Result<T, FileError>) -> Result<Option<T>, FileError> {
    match result {
        Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Text from bytes: UTF-8, or what a byte order mark says. `None` when the bytes are neither.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then(|| text.into_owned())
}

/// Reads a text file that a person may have saved. Line endings are left as they are.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    read_text_up_to(path, MAX_TEXT_BYTES)
}

/// `limit` is a whole number of MiB, in bytes.
pub fn read_text_up_to(path: &Path, limit: u64) -> Result<String, FileError> {
    let invalid = |why: String| Err(io::Error::new(io::ErrorKind::InvalidData, why)).at("read", path);
    // Without `NONBLOCK`, opening a named pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = fs::File::from(rustix::fs::open(path, flags, Mode::empty()).at("read", path)?);
    let metadata = file.metadata().at("read", path)?;
    if !metadata.is_file() && !metadata.is_dir() {
        return invalid("it is a pipe or a device; make it an ordinary file".to_owned());
    }
    let mut bytes = Vec::new();
    if metadata.len() <= limit {
        bytes.reserve(metadata.len() as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).at("read", path)?;
    }
    if metadata.len().max(bytes.len() as u64) > limit {
        return invalid(format!("it is larger than {} MiB; shorten it", limit >> 20));
    }
    decode(&bytes).map_or_else(|| invalid("it is not UTF-8 text; save it as UTF-8".to_owned()), Ok)
}

/// Makes a folder, and any missing parents, for the owner alone.
pub fn private_dir(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// Replaces a file in one step, readable by the owner alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace(path, bytes, 0o600, None)
}

/// Replaces a file in one step, keeping its mode. A new file follows the umask.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace(path, bytes, 0o666, fs::metadata(path).ok().map(|old| old.permissions()))
}

fn replace(path: &Path, bytes: &[u8], mode: u32, exact: Option<Permissions>) -> Result<(), FileError> {
    let folder = path.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    let created = builder.prefix(".aish-tmp").permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    let mut staged = created.at("write", path)?;
    staged.as_file_mut().write_all(bytes).at("write", path)?;
    if let Some(permissions) = exact {
        staged.as_file().set_permissions(permissions).at("write", path)?;
    }
    staged.persist(path).map(drop).at("write", path)
}

/// Git's rule: a NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

/// A locked file. Closing it would not be enough to let go: a child that another thread is just starting
/// has a copy of the descriptor, and with it the lock, until it runs its program.
pub struct Lock(pub fs::File);

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
