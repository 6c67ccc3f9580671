//! The worktree, its checkpoints, and MERGE. Every call blocks.
//!
//! ```ignore
//! let projects = Projects::discover(&[], &cwd, false)?;
//! let mut workspace = Workspace::open(&home, &projects, id, user, cancel)?;
//! workspace.follow()?; // before each turn
//! tell_the_model(workspace.take_news().for_model());
//! run_a_block_in(&workspace.layout().start);
//! workspace.checkpoint("cargo fmt")?;
//! workspace.merge(&MergeOptions::default())?;
//! workspace.close();
//! ```
//!
//! One rule holds it together: the worktree is the user's folder, as last seen, plus the conversation's
//! `work` (see `history`). A checkpoint records where the worktree departs from that. Following the user
//! moves `work` onto their newer files, and `settle` then makes the rule true again. MERGE follows first,
//! so all that is left for it is to write `work` out, in one `transaction`.

mod absorbed;
mod carry;
mod checkpoint;
mod combine;
mod dependencies;
mod disk;
mod error;
mod files;
mod follow;
mod git;
mod history;
mod in_use;
mod job;
mod layout;
mod merge;
mod moved;
mod moves;
mod open;
mod plan;
mod projects;
mod report;
mod resolve;
mod review;
mod settle;
mod slot;
mod stored;
mod thread;
mod transaction;
mod undo;

use std::path::{Path, PathBuf};

use disk::Data;
pub use disk::{disk_usage, remove};
pub use error::Error;
use error::Result;
use files::entry::{Entry, Paths};
use files::folder::Folder;
use files::snapshot::Seal;

pub use job::Listener;
pub use layout::Layout;
pub use merge::{Merge, MergeOptions, Merged};
pub use moved::{former_roots, were_moved};
pub use projects::{Mode, Project, Projects};
pub use report::{Apart, News, Travel, left_behind, names, not_committed};
pub use review::Unmerged;

pub use thread::{checkpoints, diff, exists, fork, unmerged, with_unmerged};

use crate::support::change::FileChange;

/// One conversation's hold on its files. While it lives, no other process has its worktree.
pub struct Workspace {
    data: Data,
    layout: Layout,
    real: Folder,
    /// The worktree. In place, the user's folder again.
    copy: Folder,
    /// The projects, relative to both of those.
    roots: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    thread: thread::Thread,
    slot: slot::Slot,
    watcher: job::Watcher,
    /// When the last look at the user's folder began.
    looked: std::time::SystemTime,
    news: News,
    /// Clashes that have been in the news already.
    reported: Paths,
}

impl Workspace {
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// What has not reached the user's folder, as of the last checkpoint.
    pub fn unmerged(&self) -> &Unmerged {
        &self.thread.unmerged
    }

    /// Passes each file that MERGE would change to `show`, as of the last checkpoint.
    pub fn diff(&self, show: impl FnMut(FileChange)) -> Result<()> {
        self.unmerged().diff(&self.thread.store, show)
    }

    /// Stands for the files as they are now, for [`fork`].
    pub fn position(&self) -> u64 {
        self.thread.history.position()
    }

    /// What blocks have changed that no merge can bring over.
    pub fn apart(&self) -> Apart {
        Apart { packages: self.changed_dependencies(), git: self.has_own_head() }
    }

    /// The user's folders that are ignored, and too large to have been copied.
    pub fn left_out(&self) -> Vec<PathBuf> {
        let folders = self.slot.real.sealed(Seal::Bulk).filter(|_| !self.in_place());
        folders.map(|folder| self.real.top.join(folder)).collect()
    }

    /// What the user has changed since this was last asked.
    pub fn take_news(&mut self) -> News {
        std::mem::take(&mut self.news)
    }

    fn in_place(&self) -> bool {
        self.layout.mode != Mode::Worktree
    }

    /// What the worktree should hold at `path`.
    fn wanted(&self, path: &Path) -> Option<Entry> {
        self.thread.history.work.get(path).map_or_else(|| self.slot.real.get(path), |change| change.after)
    }

    /// Whether `folder` is a project's root, or lies above one.
    fn is_frame(&self, folder: &Path) -> bool {
        self.roots.iter().any(|root| root.starts_with(folder))
    }

    fn content(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        if !entry.is_stored() {
            return Ok(None);
        }
        let own = self.thread.store.get(entry.id)?;
        Ok(if own.is_some() { own } else { self.slot.store.get(entry.id)? })
    }

    /// Makes the conversation hold its own copy of a content, whatever becomes of the worktree.
    fn keep(&self, entry: &Entry) -> Result<()> {
        if entry.is_stored()
            && !self.thread.store.contains(entry.id)?
            && let Some(bytes) = self.slot.store.get(entry.id)?
        {
            self.thread.store.put(entry.id, &bytes)?;
        }
        Ok(())
    }

    /// Where a large file or a repository can be copied from. `path` is the likeliest place.
    fn locate(&self, path: &Path, entry: &Entry) -> Option<PathBuf> {
        let sides = [(&self.copy, &self.slot.copy), (&self.real, &self.slot.real)];
        let there =
            || sides.iter().find(|(_, seen)| seen.get(path).is_some_and(|seen| seen.same_content(entry)));
        let anywhere = || {
            sides.iter().find_map(|(side, seen)| {
                let (folder, item) = seen.entries().find(|(_, item)| item.entry.same_content(entry))?;
                Some(side.top.join(folder).join(&*item.name))
            })
        };
        let aside = Some(self.thread.vault(entry)).filter(|aside| aside.exists());
        aside.or_else(|| there().map(|(side, _)| side.top.join(path))).or_else(anywhere)
    }
}
