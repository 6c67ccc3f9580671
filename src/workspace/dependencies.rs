//! Private copies of `node_modules`, virtualenvs and the like, pointed at the worktree's code.

use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use rayon::prelude::*;
use rustix::fs::{CWD, FileType};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::error::Result;
use super::files::entry::{Entry, Id, Kind, Paths};
use super::files::folder::{
    Folder, Meta, Next, copy_file, is_missing, make_folder, names_in, now, open_folder, remove_all, split,
    walk,
};
use super::files::repoint::repoint;
use super::files::snapshot::Seal;
use super::job::Job;
use crate::support::files::At;
use crate::support::root::Root;
use crate::support::user::Level;

/// Installers leave their mark near the top of a folder, so this many entries tell whether it has changed.
const GLANCE: usize = 3_000;

/// Caches that running the code leaves among the packages.
const LITTER: &[&str] = &["__pycache__", ".cache", ".vite", ".vite-temp"];

/// Scripts and path files are small.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// One folder's last copy.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    /// What a glance at each side gave.
    source: u64,
    copy: u64,
    started: i64,
    finished: i64,
}

impl Workspace {
    /// Copies what the user has installed or changed. Gives the folders that both sides have changed.
    pub(super) fn follow_dependencies(&mut self) -> Result<Paths> {
        // A worktree that changes hands must not pass on what the last conversation did to its packages.
        let thorough = self.slot.record.owner.is_none();
        let recorded = self.slot.record.dependencies.keys().cloned();
        let folders: Paths = self.slot.real.sealed(Seal::Dependencies).chain(recorded).collect();
        let mut clashes = Paths::new();
        for path in folders {
            let (from, to) = (self.real.top.join(&path), self.copy.top.join(&path));
            if self.copy.open(split(&path).0).is_err() || self.slot.copy.get(&path).is_some() {
                continue;
            }
            let known = self.slot.record.dependencies.get(&path).copied().unwrap_or_default();
            let (started, source, is_there) = (now(), glance(&from), to.exists());
            let is_wanted = self.slot.real.seal(&path) == Some(Seal::Dependencies);
            if !thorough && is_wanted && is_there && source == known.source {
                continue;
            }
            if !thorough && is_there && !self.unmerged().is_empty() && glance(&to) != known.copy {
                clashes.insert(path);
                continue;
            }
            if !thorough && is_wanted && !is_there && source == known.source {
                let text = format!(
                    "A block removed {}, but only in the worktree. Yours is as it was, and is copied again.",
                    path.display()
                );
                self.watcher.user.notice(Level::Info, &text);
            }
            if is_wanted {
                let job = self.watcher.start(format!("Copying {}", path.display()), None);
                Copier { worktree: &self.copy, known, job }.copy_folder(&from, &to, 0o755)?;
                self.slot
                    .record
                    .dependencies
                    .insert(path.clone(), Copied { source, copy: glance(&to), started, finished: now() });
            } else {
                remove_all(&to).at("remove", &to)?;
                self.slot.record.dependencies.remove(&path);
            }
            if source != known.source {
                self.news.changed.insert(path);
            }
        }
        Ok(clashes)
    }

    /// The folders in which blocks have installed or removed packages.
    pub(super) fn changed_dependencies(&self) -> Vec<PathBuf> {
        let is_as_copied = |path: &PathBuf| {
            // A block may have moved it.
            let now = glance(&self.copy.top.join(path));
            self.slot.record.dependencies.values().any(|known| known.copy == now)
        };
        self.slot.copy.sealed(Seal::Dependencies).filter(|path| !is_as_copied(path)).collect()
    }
}

fn glance(folder: &Path) -> u64 {
    let (mut hasher, mut seen) = (rustc_hash::FxHasher::default(), 0);
    walk(folder, |path, meta| {
        if LITTER.iter().any(|name| path.ends_with(name)) {
            return Next::Skip;
        }
        (path.file_name(), (!meta.kind.is_dir()).then_some((meta.size, meta.modified))).hash(&mut hasher);
        seen += 1;
        if seen < GLANCE { Next::Enter } else { Next::Stop }
    });
    hasher.finish()
}

struct Copier<'a> {
    worktree: &'a Folder,
    known: Copied,
    job: Job,
}

impl Copier<'_> {
    /// Makes `to` like `from`, passing over files that neither side has touched since the last copy.
    fn copy_folder(&self, from: &Path, to: &Path, mode: u16) -> Result<()> {
        if Meta::of(to).is_ok_and(|there| !there.kind.is_dir()) {
            remove_all(to).at("remove", to)?;
        }
        let existed = make_folder(CWD, to.as_os_str(), mode | 0o700).at("create", to)?;
        // Looking at a name in an open folder costs a fraction of walking its whole path again.
        let (source, copy) =
            (open_folder(CWD, from).ok(), existed.then(|| open_folder(CWD, to).ok()).flatten());
        let list = |folder: &Option<OwnedFd>| {
            folder.as_ref().and_then(|folder| names_in(folder).ok()).unwrap_or_default()
        };
        let look = |folder: &Option<OwnedFd>, name: &OsStr| Meta::at(folder.as_ref()?, name).ok();
        let mut names = list(&source);
        // Compiled copies of an editable install's finder would still name the real folder.
        names.retain(|name| {
            !(name.as_bytes().starts_with(b"__editable__") && name.as_bytes().ends_with(b".pyc"))
        });
        names.sort_unstable();
        self.job.advance(names.len())?;
        for extra in list(&copy).iter().filter(|name| names.binary_search(name).is_err()) {
            remove_all(&to.join(extra)).at("remove", &to.join(extra))?;
        }
        let mut folders = Vec::new();
        for name in names {
            let (from, to) = (from.join(&name), to.join(&name));
            let Some(meta) = look(&source, &name) else { continue };
            if meta.kind.is_dir() {
                folders.push((from, to, meta.mode));
                continue;
            }
            match self.copy_one(&from, &to, &meta, look(&copy, &name)) {
                // An installer may be at work, or the file may be another user's.
                Err(error) if is_missing(&error) || error.kind() == io::ErrorKind::PermissionDenied => {}
                copied => copied.at("copy", &from)?,
            }
        }
        drop((source, copy));
        folders.par_iter().try_for_each(|(from, to, mode)| self.copy_folder(from, to, *mode))
    }

    fn copy_one(&self, from: &Path, to: &Path, meta: &Meta, there: Option<Meta>) -> io::Result<()> {
        let is_rewritten =
            meta.kind == FileType::Symlink || meta.size <= MAX_SCRIPT_BYTES && may_name_the_project(from);
        if let Some(there) = there {
            let is_untouched = meta.changed < self.known.started && there.changed <= self.known.finished;
            if is_untouched && there.modified == meta.modified && (is_rewritten || there.size == meta.size) {
                return Ok(());
            }
            remove_all(to)?;
        }
        let (kind, bytes) = match meta.kind {
            FileType::Symlink => (Kind::Link, fs::read_link(from)?.into_os_string().into_vec()),
            FileType::RegularFile if is_rewritten => {
                let text = fs::read(from)?;
                (Kind::File, repoint(&text, self.worktree.roots.iter().map(Root::inward)).unwrap_or(text))
            }
            FileType::RegularFile => return copy_file(from, to),
            _ => return Ok(()),
        };
        let entry =
            Entry { kind, mode: meta.mode, id: Id::default(), size: meta.size, modified: meta.modified };
        self.worktree.create(CWD, to.as_os_str(), &entry, &bytes, Some(meta.modified))
    }
}

/// Whether installers write absolute paths into files like this one.
fn may_name_the_project(path: &Path) -> bool {
    let (folder, name) = (split(split(path).0).1, split(path).1.as_bytes());
    let endings = [".pth", ".egg-link", "pyvenv.cfg", "direct_url.json", ".modules.yaml"];
    folder == "bin"
        || folder == ".bin"
        || endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
        || name.starts_with(b"_") && name.contains_str("editable")
}
