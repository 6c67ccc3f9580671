//! What is kept for one conversation. It needs no worktree and no repository: either can go, and the work stays.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::files::entry::{Entry, below};
use super::files::folder::{Folder, copy_file, now, remove_all};
use super::files::ignores::Ignores;
use super::files::store::Store;
use super::history::{Direction, History, Step};
use super::projects::Projects;
use super::review::{Review, Unmerged};
use super::{Data, former_roots, stored};
use crate::support::change::FileChange;
use crate::support::files::{At, Lock, optional, private_dir};
use crate::support::home::Home;

const HISTORY: &str = "history.json";
const LEFT: &str = "left.json";
const CONTENTS: &str = "contents";

/// Past this, beyond what the unmerged work itself takes, the oldest half of the steps is forgotten.
const MAX_STORED_BYTES: u64 = 1 << 30;

/// Another aish holds a conversation's lock for a moment while it sees whether its worktree is free.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Thread {
    pub id: String,
    pub history: History,
    pub store: Store,
    pub unmerged: Unmerged,
    folder: PathBuf,
    summary: PathBuf,
    _lock: Lock,
}

/// Saved apart from the history, and only while there is work, so that lists are quick.
#[derive(Serialize, Deserialize)]
struct Summary {
    #[serde(with = "stored::paths")]
    roots: Vec<PathBuf>,
    unmerged: Unmerged,
}

impl Thread {
    pub fn open(data: &Data, id: &str) -> Result<Self> {
        let started = Instant::now();
        loop {
            match Self::try_open(data, id)? {
                Some(thread) => return Ok(thread),
                None if started.elapsed() > PATIENCE => return Err(Error::Busy),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// `None` if it is open elsewhere.
    pub fn try_open(data: &Data, id: &str) -> Result<Option<Self>> {
        let folder = data.thread(id);
        let Some(lock) = stored::try_lock(&folder)? else { return Ok(None) };
        Ok(Some(Self {
            id: id.to_owned(),
            history: stored::load(&folder.join(HISTORY))?.unwrap_or_default(),
            store: Store::new(folder.join(CONTENTS)),
            unmerged: read_summary(&data.summary(id)).map_or_default(|summary| summary.unmerged),
            summary: data.summary(id),
            folder,
            _lock: lock,
        }))
    }

    pub fn save(&self) -> Result<()> {
        self.store.flush()?;
        stored::save(&self.folder.join(HISTORY), &self.history)
    }

    /// Saves the history after a change to the work.
    pub fn save_work(&mut self, ignores: &Ignores) -> Result<()> {
        let work = &self.history.work;
        let unmerged =
            Review::new(&self.history, &self.store, ignores).summarize(work, &self.store, &self.unmerged)?;
        // In this order, a crash cannot leave work that no list mentions.
        self.store.flush()?;
        self.set_unmerged(unmerged)?;
        self.save()
    }

    pub fn set_unmerged(&mut self, unmerged: Unmerged) -> Result<()> {
        if unmerged == self.unmerged {
            return Ok(());
        }
        if unmerged == Unmerged::default() {
            optional(fs::remove_file(&self.summary).at("remove", &self.summary))?;
        } else {
            self.summary.parent().map_or(Ok(()), private_dir)?;
            stored::save(
                &self.summary,
                &Summary { roots: self.history.roots.clone(), unmerged: unmerged.clone() },
            )?;
        }
        self.unmerged = unmerged;
        Ok(())
    }

    /// Notes that the conversation is being left.
    pub fn leave(&self) -> Result<()> {
        stored::save(&self.folder.join(LEFT), &now())
    }

    /// When it was last left.
    pub fn left(&self) -> Option<i64> {
        stored::load(&self.folder.join(LEFT)).ok().flatten()
    }

    /// Where something that the store cannot hold is put aside when aish displaces it.
    pub fn vault(&self, entry: &Entry) -> PathBuf {
        self.folder.join("vault").join(entry.id.to_string())
    }

    /// Moves a large file or a repository into the vault.
    pub fn put_aside(&self, path: &Path, entry: &Entry) -> Result<()> {
        self.fill_vault(path, entry, |place| fs::rename(path, place))
    }

    /// Gives the vault a large file that has to stay where it is for now.
    pub fn copy_aside(&self, path: &Path, entry: &Entry) -> Result<()> {
        self.fill_vault(path, entry, |place| fs::hard_link(path, place).or_else(|_| copy_file(path, place)))
    }

    fn fill_vault(
        &self,
        path: &Path,
        entry: &Entry,
        put: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<()> {
        let (arriving, place) = (self.folder.join("vault/arriving"), self.vault(entry));
        private_dir(&self.folder.join("vault"))?;
        let arrived = remove_all(&arriving).and_then(|()| put(&arriving)).and_then(|()| remove_all(&place));
        Ok(arrived.and_then(|()| fs::rename(&arriving, &place)).at("keep a copy of", path)?)
    }

    /// Drops what no step needs any more.
    pub fn trim(&mut self) -> Result<()> {
        let work = self.history.work.values().flat_map(|change| change.entries()).filter(Entry::is_stored);
        if self.store.size() > MAX_STORED_BYTES + work.map(|entry| entry.size).sum::<u64>()
            && self.history.done.len() > 1
        {
            self.history.done.drain(..self.history.done.len() / 2);
            self.save()?;
            self.store.retain(self.history.entries().map(|entry| entry.id).collect())?;
        }
        let aside = stored::children(&self.folder.join("vault"));
        if !aside.is_empty() {
            let unstored = self.history.entries().filter(|entry| !entry.is_stored());
            let needed: FxHashSet<PathBuf> = unstored.map(|entry| self.vault(&entry)).collect();
            for unneeded in aside.iter().filter(|path| !needed.contains(*path)) {
                remove_all(unneeded).at("remove", unneeded)?;
            }
        }
        Ok(())
    }

    pub fn delete(mut self) -> Result<()> {
        self.set_unmerged(Unmerged::default())?;
        Ok(remove_all(&self.folder).at("remove", &self.folder)?)
    }
}

fn read_summary(path: &Path) -> Option<Summary> {
    stored::load(path).ok().flatten()
}

/// Whether a conversation has ever opened its files.
pub fn exists(home: &Home, id: &str) -> bool {
    Data::of(home).thread(id).exists()
}

/// What a conversation has not merged, as of its last checkpoint. That may be only files that MERGE leaves behind.
pub fn unmerged(home: &Home, id: &str) -> Option<Unmerged> {
    read_summary(&Data::of(home).summary(id)).map(|summary| summary.unmerged)
}

/// Like [`super::Workspace::diff`], for a conversation that may be open elsewhere.
pub fn diff(home: &Home, id: &str, show: impl FnMut(FileChange)) -> Result<()> {
    let store = Store::new(Data::of(home).thread(id).join(CONTENTS));
    unmerged(home, id).unwrap_or_default().diff(&store, show)
}

/// Each step that is in effect, oldest first: its label and the files that it changed. It takes no lock.
pub fn checkpoints(home: &Home, id: &str) -> Result<Vec<(String, Vec<PathBuf>)>> {
    let history = stored::load::<History>(&Data::of(home).thread(id).join(HISTORY))?.unwrap_or_default();
    let describe = |step: Step| {
        let mut paths = step.other_side;
        paths.extend(step.real.into_keys().map(|path| (path, None)));
        (step.label, paths.keys().filter(|path| below(&paths, path).next().is_none()).cloned().collect())
    };
    Ok(history.done.into_iter().map(describe).collect())
}

/// The conversations that have [`unmerged`] files in any of these projects.
pub fn with_unmerged(home: &Home, projects: &Projects) -> Vec<(String, Unmerged)> {
    let summaries = stored::children(&Data::of(home).summaries());
    let mut here = projects.roots();
    if !summaries.is_empty() {
        here.extend(projects.list.iter().flat_map(|project| former_roots(home, &project.root)));
    }
    let read = |path: PathBuf| {
        let Summary { roots, unmerged } = read_summary(&path)?;
        let is_here = roots.iter().any(|root| here.contains(root));
        is_here.then_some((Data::id_of(&path)?, unmerged))
    };
    summaries.into_iter().filter_map(read).collect()
}

/// Gives the new conversation `to` the files that `from` had at a [`super::Workspace::position`].
/// `from` may be open. The user's folder stays as it is.
pub fn fork(home: &Home, from: &str, position: u64, to: &str) -> Result<()> {
    let data = Data::of(home);
    let source = data.thread(from);
    let Some(mut history) = stored::load::<History>(&source.join(HISTORY))? else { return Ok(()) };
    let nothing = Default::default();
    while history.undone.iter().any(|step| step.id == position) {
        history.cross(Direction::Forward, &nothing);
    }
    while history.position() > position {
        history.cross(Direction::Back, &nothing);
    }
    let mut fork = Thread::open(&data, to)?;
    for file in [source.join(CONTENTS)].into_iter().chain(stored::children(&source.join("vault"))) {
        let copy = fork.folder.join(file.trim_prefix(&source));
        if file.is_file() {
            copy.parent().map_or(Ok(()), private_dir)?;
            copy_file(&file, &copy).at("copy", &file)?;
        }
    }
    // Steps that wrote to the user's folder are for the first conversation alone to take back.
    let own = history.done.iter().rposition(|step| !step.real.is_empty()).map_or(0, |last| last + 1);
    history.done.drain(..own);
    history.undone.clear();
    let real = Folder { top: history.top.clone(), roots: Vec::new() };
    let roots: Vec<PathBuf> =
        history.roots.iter().filter_map(|root| Some(root.strip_prefix(&real.top).ok()?.into())).collect();
    fork.history = history;
    fork.save_work(&Ignores::new(&real, &real.top, &roots))
}
