//! Where worktrees and checkpoints are kept, and keeping them from piling up.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::error::Result;
use super::files::folder::{Meta, Next, SECOND, now, remove_all, walk};
use super::projects::{Mode, Projects};
use super::slot::Record;
use super::thread::Thread;
use super::{stored, transaction};
use crate::support::files::At;
use crate::support::home::{Home, fingerprint, project_key};

const DAY: i64 = 24 * 3600 * SECOND;
/// How many worktrees that nobody needs are kept warm, and for how long.
const SPARES_PER_PROJECT: usize = 2;
const SPARES: usize = 8;
const SPARE_DAYS: i64 = 14;
/// How long checkpoints are kept once nothing is unmerged.
const HISTORY_DAYS: i64 = 30;

#[derive(Clone)]
pub struct Data {
    worktrees: PathBuf,
    checkpoints: PathBuf,
}

impl Data {
    pub fn of(home: &Home) -> Self {
        Self { worktrees: home.data.join("worktrees"), checkpoints: home.data.join("checkpoints") }
    }

    pub fn folders(&self) -> [&PathBuf; 2] {
        [&self.worktrees, &self.checkpoints]
    }

    /// The folder of a project's numbered worktrees.
    pub fn slots(&self, projects: &Projects) -> PathBuf {
        let mut name = project_key(&projects.top());
        if projects.list.len() > 1 {
            let mut roots: Vec<String> = projects.roots().iter().map(|root| project_key(root)).collect();
            roots.sort();
            name = format!("{name}-{}", &fingerprint(roots.concat().as_bytes())[..6]);
        }
        self.worktrees.join(if projects.mode == Mode::Worktree { name } else { name + "-in-place" })
    }

    pub fn thread(&self, id: &str) -> PathBuf {
        self.checkpoints.join("threads").join(file_name(id))
    }

    /// The places in `slots` that no worktree has.
    pub fn unused_slots(slots: &Path) -> impl Iterator<Item = PathBuf> {
        (1..).map(|number| slots.join(number.to_string())).filter(|slot| !slot.exists())
    }

    pub fn places(&self) -> PathBuf {
        self.checkpoints.join("places")
    }

    pub fn summaries(&self) -> PathBuf {
        self.checkpoints.join("unmerged")
    }

    pub fn summary(&self, id: &str) -> PathBuf {
        self.summaries().join(file_name(id))
    }

    pub fn journals(&self) -> PathBuf {
        self.checkpoints.join("merging")
    }

    pub fn journal(&self, id: &str) -> PathBuf {
        self.journals().join(file_name(id))
    }

    /// The conversation that one of the paths above belongs to.
    pub fn id_of(path: &Path) -> Option<String> {
        let name = path.file_name()?.to_str()?.strip_suffix(".id")?;
        Some(name.replace("%2F", "/").replace("%25", "%"))
    }

    pub fn all_slots(&self) -> impl Iterator<Item = PathBuf> {
        stored::children(&self.worktrees).into_iter().flat_map(|project| stored::children(&project))
    }

    /// Removes what has gone unused. It looks at most once an hour, and may be killed at any moment.
    pub fn tidy(&self) -> Result<()> {
        let marker = self.checkpoints.join("tidied");
        if Meta::of(&marker).is_ok_and(|marker| now() - marker.modified < DAY / 24) {
            return Ok(());
        }
        let mut spares: Vec<_> = self.all_slots().map(|slot| (Record::read(&slot), slot)).collect();
        spares.retain(|(record, _)| record.is_free());
        spares.sort_by_key(|(record, _)| std::cmp::Reverse(record.closed));
        let mut kept: Vec<&PathBuf> = Vec::new();
        for (record, slot) in &spares {
            let siblings = kept.iter().filter(|kept| kept.parent() == slot.parent()).count();
            let used = record.closed.or_else(|| Some(Meta::of(slot).ok()?.modified)).unwrap_or_default();
            if kept.len() < SPARES && siblings < SPARES_PER_PROJECT && now() - used < SPARE_DAYS * DAY {
                kept.push(slot);
            } else {
                remove_slot(slot, Record::is_free)?;
            }
        }
        for folder in stored::children(&self.checkpoints.join("threads")) {
            let is_old = Meta::of(&folder).is_ok_and(|folder| now() - folder.modified > HISTORY_DAYS * DAY);
            let id = Self::id_of(&folder).filter(|id| is_old && !self.journal(id).exists());
            if let Some(thread) = id.and_then(|id| Thread::try_open(self, &id).ok().flatten())
                && thread.unmerged == Default::default()
                && thread.history.unsettled.is_empty()
            {
                thread.delete()?;
            }
        }
        Ok(fs::write(&marker, "").at("write", &marker)?)
    }
}

fn file_name(id: &str) -> String {
    id.replace('%', "%25").replace('/', "%2F") + ".id"
}

/// Does nothing if the worktree is in use, or if `may_go` says no once it is locked.
fn remove_slot(slot: &Path, may_go: impl Fn(&Record) -> bool) -> Result<()> {
    let Some(_lock) = stored::try_lock(slot)? else { return Ok(()) };
    if may_go(&Record::read(slot)) {
        // Without its record, a half-removed worktree is nobody's work. The lock goes last.
        let rest = stored::children(slot).into_iter().filter(|path| !path.ends_with("lock"));
        for path in [Record::path(slot)].into_iter().chain(rest).chain([slot.join("lock")]) {
            remove_all(&path).at("remove", &path)?;
        }
        _ = fs::remove_dir(slot);
        _ = slot.parent().map(fs::remove_dir);
    }
    Ok(())
}

/// Deletes a conversation's checkpoints and unmerged work. A clean worktree is left for the next one to use.
pub fn remove(home: &Home, id: &str) -> Result<()> {
    let data = Data::of(home);
    let thread = Thread::open(&data, id)?;
    transaction::recover(&data, &thread)?;
    let is_its_own = |record: &Record| record.owner.as_deref() == Some(id);
    for slot in data.all_slots().filter(|slot| is_its_own(&Record::read(slot))) {
        if Record::read(&slot).spare {
            let _lock = stored::try_lock(&slot)?;
            stored::save(&Record::path(&slot), &Record { owner: None, ..Record::read(&slot) })?;
        } else {
            remove_slot(&slot, is_its_own)?;
        }
    }
    thread.delete()
}

/// The bytes in all worktrees and checkpoints.
pub fn disk_usage(home: &Home) -> u64 {
    let data = Data::of(home);
    let size = |folder: &PathBuf| {
        let mut bytes = 0;
        walk(folder, |_, meta| {
            bytes += meta.size;
            Next::Enter
        });
        bytes
    };
    let folders: Vec<PathBuf> = data.all_slots().chain([data.checkpoints.clone()]).collect();
    folders.par_iter().map(size).sum()
}
