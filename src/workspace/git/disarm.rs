//! Taking away whatever blocks have told git to run, before the user's own command runs in the worktree unconfined.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::adopt;
use crate::support::files::At;
use crate::support::git::GitDirs;
use crate::workspace::Workspace;
use crate::workspace::error::Result;
use crate::workspace::files::entry::Paths;
use crate::workspace::files::folder::{Next, remove_all, walk};

impl Workspace {
    /// Follow the user first.
    pub fn disarm_git(&mut self) -> Result<()> {
        let known = self.slot.copy.repositories().chain(self.slot.record.mirrors.keys());
        let (mut pending, mut seen) = (known.cloned().collect::<Vec<_>>(), Paths::new());
        while let Some(top) = pending.pop() {
            if seen.insert(top.clone()) {
                self.disarm_one(&top)?;
                // `git status` enters what the index names, even in a build folder that no scan looks into.
                let inner =
                    inner_repositories(&self.copy.top.join(&top)).into_iter().map(|name| top.join(name));
                pending.extend(inner.filter(|inner| self.copy.open(inner).is_ok()));
            }
        }
        Ok(())
    }

    fn disarm_one(&self, top: &Path) -> Result<()> {
        let link = self.copy.top.join(top).join(".git");
        if self.copy.open(&top.join(".git")).is_ok() {
            adopt::disarm(&link)?;
        } else if !(self.slot.record.mirrors.contains_key(top) && self.restore_commands(top)?)
            && self.copy.open(top).is_ok()
        {
            remove_all(&link).at("remove", &link)?;
        }
        Ok(())
    }
}

/// The folders that git would enter as submodules of the repository at `top`, relative to it.
fn inner_repositories(top: &Path) -> Vec<PathBuf> {
    let Some(index) = GitDirs::at(top).map(|dirs| dirs.own.join("index")).filter(|index| index.is_file())
    else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if let Ok(index) = git2::Index::open(&index) {
        let links = index.iter().filter(|entry| entry.mode == u32::from(git2::FileMode::Commit));
        found.extend(links.map(|entry| PathBuf::from(OsStr::from_bytes(&entry.path))));
    } else {
        // libgit2 cannot read a split index, which could name any of these.
        walk(top, |path, _| {
            let is_git = path.ends_with(".git");
            found.extend(
                path.parent()
                    .filter(|_| is_git)
                    .and_then(|folder| folder.strip_prefix(top).ok())
                    .map(PathBuf::from),
            );
            if is_git { Next::Skip } else { Next::Enter }
        });
    }
    // An index that a block wrote may name any path.
    found.retain(|name| name.components().all(|part| matches!(part, std::path::Component::Normal(_))));
    found
}
