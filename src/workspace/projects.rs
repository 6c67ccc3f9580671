//! Which folders a conversation is about. This precedes the first request, so it starts no process.

use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::error::{Error, Result};
use super::files::entry::LARGE_BYTES;
use super::files::folder::{Folder, Next, walk};
use super::files::ignores::{Ignores, seal_for};
use crate::support::git::GitDirs;
use crate::support::home::{holding_all, resolve};

/// A plain folder with more than this is worked in, not copied.
const PLAIN_FILES: usize = 10_000;
const PLAIN_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Worktree,
    InPlace { undo: bool },
}

#[derive(Clone, Debug)]
pub struct Project {
    /// The top of the repository, or the plain folder itself.
    pub root: PathBuf,
    pub is_repository: bool,
}

#[derive(Clone, Debug)]
pub struct Projects {
    /// Never empty, and none lies inside another.
    pub list: Vec<Project>,
    /// The real folder that blocks start in.
    pub start: PathBuf,
    pub mode: Mode,
}

impl Projects {
    /// With no `folders`, the project is the one around `cwd`.
    pub fn discover(folders: &[PathBuf], cwd: &Path, no_worktree: bool) -> Result<Self> {
        let cwd = resolve(cwd);
        let mut named: Vec<PathBuf> = folders.iter().map(|folder| resolve(&cwd.join(folder))).collect();
        if named.is_empty() {
            named.push(cwd.clone());
        }
        if let Some(bad) = named.iter().find(|folder| !folder.is_dir()) {
            return Err(Error::NotAFolder(bad.clone()));
        }
        let home = dirs::home_dir().map(|home| resolve(&home));
        let is_vast = |folder: &Path| {
            folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
        };

        let mut list: Vec<Project> = Vec::new();
        for folder in &named {
            // A repository of dotfiles in the home folder does not make all below it one project.
            let mut candidates = folder.ancestors().take_while(|above| above == folder || !is_vast(above));
            let project = match candidates.find(|above| GitDirs::at(above).is_some()) {
                Some(root) if !is_sealed(root, folder) => {
                    Project { root: root.to_owned(), is_repository: true }
                }
                _ => Project { root: folder.clone(), is_repository: false },
            };
            if !list.iter().any(|other| project.root.starts_with(&other.root)) {
                list.retain(|other| !other.root.starts_with(&project.root));
                list.push(project);
            }
        }

        let in_place = no_worktree || list.iter().any(|project| is_vast(&project.root));
        let mut unbounded = list.iter().filter(|project| !project.is_repository || is_vast(&project.root));
        let mode = match unbounded.all(|project| fits(&project.root, in_place)) {
            true if !in_place => Mode::Worktree,
            undo => Mode::InPlace { undo },
        };
        let start =
            if named.iter().any(|folder| cwd.starts_with(folder)) { cwd } else { named.swap_remove(0) };
        // The worktree has no such folder: its repositories are apart from its files.
        let in_git = start.ancestors().find(|above| above.ends_with(".git")).and_then(Path::parent);
        let in_git = in_git.filter(|top| list.iter().any(|project| top.starts_with(&project.root)));
        Ok(Self { start: in_git.unwrap_or(&start).to_owned(), list, mode })
    }

    /// The project that conversations are filed under, and whose settings count.
    pub fn first(&self) -> &Path {
        self.list.first().map_or(&self.start, |project| &project.root)
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        self.list.iter().map(|project| project.root.clone()).collect()
    }

    /// The deepest folder that holds every project. Paths are shown relative to it.
    pub fn top(&self) -> PathBuf {
        holding_all(&self.start, self.list.iter().map(|project| &project.root)).to_owned()
    }
}

/// Whether `folder` lies in a repository's dependencies or build output. Checkpoints of the repository would
/// pass over all that is done there, so it has to be a project of its own.
fn is_sealed(repository: &Path, folder: &Path) -> bool {
    let (real, roots) = (Folder { top: repository.to_owned(), roots: Vec::new() }, [PathBuf::new()]);
    let ignores = Ignores::new(&real, repository, &roots);
    let inside = folder.strip_prefix(repository).into_iter().flat_map(Path::ancestors);
    inside.filter(|path| path.parent().is_some()).any(|path| {
        let has = |name: &str| repository.join(path).join(name).exists();
        seal_for(path, has, || ignores.is_ignored(path, true)).is_some()
            && ignores.is_included(path, true) != Some(true)
            && !ignores.is_tracked(path)
    })
}

/// Whether checkpoints of a folder are affordable. In place, a large file rules them out: it has no second copy.
fn fits(root: &Path, in_place: bool) -> bool {
    let (mut files, mut bytes) = (0, 0);
    root.parent().is_some()
        && walk(root, |path, meta| {
            files += 1;
            bytes += meta.size;
            let is_apart = || {
                path.ends_with(".git") || seal_for(path, |name| path.join(name).exists(), || false).is_some()
            };
            if files > PLAIN_FILES || bytes > PLAIN_BYTES || in_place && meta.size > LARGE_BYTES {
                Next::Stop
            } else if meta.kind == FileType::Directory && !is_apart() {
                Next::Enter
            } else {
                Next::Skip
            }
        })
}
