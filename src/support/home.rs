//! Where aish keeps its own files.

use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

#[derive(Debug, thiserror::Error)]
#[error("cannot tell where your home folder is; set HOME, or AISH_HOME to a folder for aish's files")]
pub struct NoHome;

/// aish's three folders. None of them need exist yet.
#[derive(Clone, Debug)]
pub struct Home {
    /// What the user writes: `config.toml`, keys, assistants, saved prompts.
    pub config: PathBuf,
    /// What cannot be made again: conversations, checkpoints, worktrees.
    pub data: PathBuf,
    /// What can: search indexes, build caches, downloaded models.
    pub cache: PathBuf,
}

impl Home {
    /// The platform's usual places, or `AISH_HOME` for everything.
    pub fn locate() -> Result<Self, NoHome> {
        if let Some(root) = std::env::var_os("AISH_HOME").filter(|root| !root.is_empty()) {
            return Ok(Self::under(Path::new(&root)));
        }
        let own = |base: Option<PathBuf>| base.map(|base| resolve(&base.join("aish"))).ok_or(NoHome);
        Ok(Self {
            config: own(dirs::config_dir())?,
            data: own(dirs::data_dir())?,
            cache: own(dirs::cache_dir())?,
        })
    }

    pub fn under(root: &Path) -> Self {
        let root = resolve(root);
        Self { config: root.clone(), cache: root.join("cache"), data: root }
    }
}

/// An absolute path free of symlinks, as far as it exists, so that paths compare by prefix.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(known.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or(path)
}

/// The deepest folder, from `start` up, that holds all of `paths`.
pub fn holding_all<'a, 'b>(start: &'a Path, paths: impl Iterator<Item = &'b PathBuf> + Clone) -> &'a Path {
    start
        .ancestors()
        .find(|folder| paths.clone().all(|path| path.starts_with(folder)))
        .unwrap_or(Path::new("/"))
}

/// Resolves `.` and `..` by name alone, for a path that may be gone or may hold links.
pub fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

/// A folder name that stands for a project: readable, and distinct for each path.
pub fn project_key(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(24).collect();
    format!("{name}-{}", &fingerprint(root.as_os_str().as_encoded_bytes())[..10])
}

/// SHA-256, in hexadecimal.
pub fn fingerprint(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// 128 bits that nobody can guess, in hexadecimal.
pub fn random_token() -> std::io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(hex(&bytes))
}

/// A path as people write it, with `~` for their home folder.
pub fn tilde(path: &Path) -> String {
    match dirs::home_dir()
        .filter(|home| home.parent().is_some())
        .and_then(|home| path.strip_prefix(home).ok())
    {
        Some(rest) if rest.is_empty() => "~".to_owned(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    }
}

/// The reverse of [`tilde`], for paths that no shell has expanded.
pub fn expand_tilde(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(path),
    }
}
