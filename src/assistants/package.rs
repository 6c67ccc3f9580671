//! All the files of one assistant, to copy or to fingerprint.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use super::definition::is_executable;
use crate::support::files::At;
use crate::support::home;

pub(super) const MAX_FILES: usize = 20_000;
pub(super) const MAX_BYTES: u64 = 200_000_000;

/// The files and links under `root`, or `root` itself when it is a file, in a fixed order.
fn walk(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut walker = ignore::WalkBuilder::new(root);
    walker
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let (mut paths, mut bytes) = (Vec::new(), 0);
    for entry in walker.build() {
        let path = entry.map_err(std::io::Error::other).at("read", root)?.into_path();
        let metadata = path.symlink_metadata().at("read", &path)?;
        if metadata.is_file() || metadata.is_symlink() && (path != root || path.is_file()) {
            bytes += path.metadata().map_or(0, |target| target.len());
            paths.push(path);
        }
        if paths.len() > MAX_FILES || bytes > MAX_BYTES {
            return Err(Error::TooLarge(root.to_owned()));
        }
    }
    Ok(paths)
}

pub(super) fn fingerprint(root: &Path) -> Result<String, Error> {
    let mut manifest = String::new();
    for path in walk(root)? {
        let content = if path.is_file() { fs::read(&path).at("read", &path)? } else { Vec::new() };
        let link = fs::read_link(&path).ok();
        if link.is_some() && path.is_dir() {
            refuse_link_outside(&path, root)?;
        }
        let facts = (path.strip_prefix(root).ok(), is_executable(&path), link, home::fingerprint(&content));
        manifest.push_str(&format!("{facts:?}\n"));
    }
    Ok(home::fingerprint(manifest.as_bytes()))
}

pub(super) fn copy(root: &Path, to: &Path) -> Result<(), Error> {
    for path in walk(root)? {
        let target = to.join(path.trim_prefix(root));
        fs::create_dir_all(target.parent().unwrap_or(to)).at("create", &target)?;
        match fs::read_link(&path) {
            Ok(link) => {
                refuse_link_outside(&path, root)?;
                std::os::unix::fs::symlink(link, &target).at("create", &target)?;
            }
            Err(_) => _ = fs::copy(&path, &target).at("copy", &path)?,
        }
    }
    Ok(())
}

/// What such a link leads to would be neither shown nor watched.
fn refuse_link_outside(link: &Path, root: &Path) -> Result<(), Error> {
    match link.canonicalize().is_ok_and(|target| target.starts_with(home::resolve(root))) {
        true => Ok(()),
        false => Err(Error::LinkOutside(link.to_owned())),
    }
}
