//! The workspace's own files: versioned JSON, paths that need not be UTF-8, and locks.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{Error, Result};
use crate::support::files::{At, Lock, optional, private_dir, write_private};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    state: T,
}

pub fn save(path: &Path, state: &impl Serialize) -> Result<()> {
    Ok(write_private(path, &serde_json::to_vec(&Versioned { format: FORMAT, state }).at("write", path)?)?)
}

/// Like [`save`], but against a power cut too.
pub fn save_durably(path: &Path, state: &impl Serialize) -> Result<()> {
    save(path, state)?;
    Ok(File::open(path).and_then(|file| file.sync_data()).at("write", path)?)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = optional(fs::read(path).at("read", path))? else { return Ok(None) };
    let damaged =
        |error: serde_json::Error| Error::Damaged { path: path.to_owned(), problem: error.to_string() };
    let file: Versioned<&serde_json::value::RawValue> = serde_json::from_slice(&bytes).map_err(damaged)?;
    if file.format > FORMAT {
        return Err(Error::Newer(path.to_owned()));
    }
    serde_json::from_str(file.state.get()).map_err(damaged)
}

/// Opens the lock file of a folder, making both if need be. A lock ends with its process.
pub fn lock_file(folder: &Path) -> Result<File> {
    private_dir(folder)?;
    let path = folder.join("lock");
    Ok(File::options().append(true).create(true).open(&path).at("create", &path)?)
}

/// `None` if another process has the folder.
pub fn try_lock(folder: &Path) -> Result<Option<Lock>> {
    let file = lock_file(folder)?;
    match file.try_lock() {
        // Whoever had the lock may have removed the folder.
        Ok(()) => Ok(file.metadata().is_ok_and(|file| file.nlink() > 0).then_some(Lock(file))),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(cause)) => Ok(Err(cause).at("lock", folder)?),
    }
}

/// What is in a folder, sorted. Nothing, if there is no such folder.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path()).collect();
    children.sort();
    children
}

/// A byte that is not UTF-8 becomes a NUL, which no path holds, and two hexadecimal digits.
fn encode(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\0{byte:02x}"));
    }
    text
}

fn decode(text: &str) -> PathBuf {
    let mut parts = text.split('\0');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    OsString::from_vec(bytes).into()
}

/// `#[serde(with)]` for one path.
pub mod path {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&encode(path))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        String::deserialize(deserializer).map(|text| decode(&text))
    }
}

/// `#[serde(with)]` for a list or a set of paths.
pub mod paths {
    use super::*;

    pub fn serialize<'a, S: Serializer>(
        paths: impl IntoIterator<Item = &'a PathBuf>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.into_iter().map(|path| encode(path)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, C: FromIterator<PathBuf>>(
        deserializer: D,
    ) -> Result<C, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.iter().map(|text| decode(text)).collect())
    }
}

/// `#[serde(with)]` for a map whose keys are paths.
pub mod by_path {
    use std::collections::BTreeMap;

    use super::*;

    pub fn serialize<S: Serializer, T: Serialize>(
        map: &BTreeMap<PathBuf, T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_map(map.iter().map(|(path, value)| (encode(path), value)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<PathBuf, T>, D::Error> {
        Ok(BTreeMap::<String, T>::deserialize(deserializer)?
            .into_iter()
            .map(|(text, value)| (decode(&text), value))
            .collect())
    }
}
