//! The order of conversations by last use, so that listing a few does not open them all.
//!
//! The file is a cache. Its first line describes the store's folder as it was, and whenever that
//! no longer holds (someone copied or removed a conversation) it is rebuilt from the folders.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::error::Result;
use super::meta::{Meta, Saved};
use crate::support::files::{self, At};
use crate::support::home::fingerprint;

#[derive(Clone, Debug)]
pub struct Index {
    pub root: PathBuf,
    pub file: PathBuf,
}

/// A line for each conversation, newest first: its id, then a key for each of its folders.
pub struct Entries(String);

impl Entries {
    pub fn ids(&self, project: Option<&Path>) -> impl Iterator<Item = &str> {
        self.ids_of(project.as_slice())
    }

    /// Those that have any of `folders`; with none, all.
    pub fn ids_of(&self, folders: &[&Path]) -> impl Iterator<Item = &str> + use<'_> {
        let keys: Vec<String> = folders.iter().map(|folder| key(folder)).collect();
        let is_wanted = move |line: &&str| keys.is_empty() || keys.iter().any(|key| line.contains(key));
        self.0.lines().filter(is_wanted).filter_map(|line| line.split('/').next())
    }
}

fn key(folder: &Path) -> String {
    format!("/{}", &fingerprint(folder.as_os_str().as_encoded_bytes())[..12])
}

fn entry(id: &str, meta: &Meta) -> String {
    let elsewhere = (!meta.projects.contains(&meta.started_in)).then_some(&meta.started_in);
    let keys: String =
        meta.projects.iter().chain(elsewhere).chain(&meta.called_from).map(|folder| key(folder)).collect();
    format!("{id}{keys}/\n")
}

impl Index {
    pub fn read(&self) -> Result<Entries> {
        if let Some(entries) = self.current() {
            return Ok(Entries(entries));
        }
        let Some(_lock) = files::optional(self.lock())? else { return Ok(Entries(String::new())) };
        // Another aish may have been writing it.
        if let Some(entries) = self.current() {
            return Ok(Entries(entries));
        }
        let stamp = self.stamp();
        let entries = self.rebuild()?;
        self.write(&stamp, &[&entries]);
        Ok(Entries(entries))
    }

    /// Runs `change`, which may make or remove the folder `id`. Then that conversation comes first, or
    /// with no `meta` is dropped.
    pub fn update(&self, id: &str, meta: Option<&Meta>, change: impl FnOnce() -> Result<()>) -> Result<()> {
        files::private_dir(&self.root)?;
        let _lock = self.lock()?;
        let is_first = || fs::read_dir(&self.root).is_ok_and(|mut folders| folders.next().is_none());
        let (before, entries) = (self.stamp(), self.current().or_else(|| is_first().then(String::new)));
        change()?;
        let Some(entries) = entries else { return Ok(()) };
        let (stamp, first) = (self.stamp(), meta.map_or_default(|meta| entry(id, meta)));
        if stamp == before && meta.is_some() && entries.starts_with(&first) {
            return Ok(());
        }
        let prefix = format!("{id}/");
        let mut found = memchr::memmem::find_iter(entries.as_bytes(), &prefix);
        let start = found.find(|&at| at == 0 || entries[..at].ends_with('\n')).unwrap_or(entries.len());
        let rest = entries[start..].split_once('\n').map_or("", |(_, rest)| rest);
        self.write(&stamp, &[&first, &entries[..start], rest]);
        Ok(())
    }

    fn lock(&self) -> Result<File, files::FileError> {
        let folder = File::open(&self.root).at("open", &self.root)?;
        folder.lock().at("lock", &self.root)?;
        Ok(folder)
    }

    fn stamp(&self) -> String {
        let describe =
            |it: fs::Metadata| format!("{} {} {}.{}", it.ino(), it.nlink(), it.mtime(), it.mtime_nsec());
        format!("1 {}\n", fs::metadata(&self.root).map_or_default(describe))
    }

    fn current(&self) -> Option<String> {
        let (mut text, stamp) = (fs::read_to_string(&self.file).ok()?, self.stamp());
        (text.starts_with(&stamp) && text.ends_with("\n.")).then(|| {
            text.pop();
            text.drain(..stamp.len());
            text
        })
    }

    /// The final dot shows that the file is whole. Failing to write costs only a rebuild.
    fn write(&self, stamp: &str, parts: &[&str]) {
        let text = [&[stamp], parts, &["."]].concat().concat();
        _ = fs::remove_file(&self.file);
        let folder = self.file.parent().map_or(Ok(()), files::private_dir);
        if let Err(error) = folder.and_then(|()| files::write_private(&self.file, text.as_bytes())) {
            tracing::debug!("{error}");
        }
    }

    fn rebuild(&self) -> Result<String> {
        let folders: Vec<_> = fs::read_dir(&self.root).at("read", &self.root)?.flatten().collect();
        let describe = |folder: &fs::DirEntry| {
            let id = folder
                .file_name()
                .into_string()
                .ok()
                .filter(|id| !id.starts_with('.') && !id.contains('\n'))?;
            let used = fs::metadata(folder.path()).ok().filter(fs::Metadata::is_dir)?.modified().ok()?;
            let meta = Saved::read(&folder.path()).ok().flatten().unwrap_or_default().meta;
            Some((used, entry(&id, &meta)))
        };
        let mut entries: Vec<_> = folders.par_iter().filter_map(describe).collect();
        entries.sort_unstable_by(|a, b| b.cmp(a));
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }
}
