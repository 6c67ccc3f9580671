//! Finding a conversation a worktree, and giving it back.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::error::{Error, Result};
use super::files::entry::{Kind, Paths, leaf};
use super::files::folder::{Folder, Meta, now};
use super::git::mirror;
use super::history::History;
use super::job::{Listener, Watcher};
use super::slot::{Record, Slot, worktree_in};
use super::thread::Thread;
use super::{Data, Layout, Mode, News, Projects, Workspace, moved, stored, transaction};
use crate::support::files::{At, Lock, private_dir};
use crate::support::home::Home;
use crate::support::root::Root;
use crate::support::user::Level;

const MAX_NEIGHBOURS: usize = 200;

struct Opening<'a> {
    home: &'a Home,
    data: Data,
    projects: Projects,
    watcher: Watcher,
}

impl Workspace {
    /// Opens the files of conversation `id`, new or resumed, and follows the user.
    ///
    /// Setting `cancel` stops this call and any later one. That, or being killed, is harmless at any moment.
    pub fn open(
        home: &Home,
        projects: &Projects,
        id: &str,
        user: Arc<dyn Listener>,
        cancel: Arc<AtomicBool>,
    ) -> Result<Self> {
        let data = Data::of(home);
        let mut thread = Thread::open(&data, id)?;
        if transaction::recover_all(&data, &thread)? {
            user.notice(
                Level::Warning,
                "A MERGE or /undo was interrupted, and has been rolled back; run it again.",
            );
        }
        let projects = take_up(home, &mut thread, projects)?;
        projects.list.iter().try_for_each(|project| moved::remember(&data, &project.root))?;
        let opening = Opening { home, data: data.clone(), projects, watcher: Watcher { user, cancel } };
        let mut workspace = opening.find_worktree(thread)?;
        if workspace.slot.record.closed.take().is_some() {
            workspace.slot.record.spare = false;
            workspace.slot.save_record()?;
        }
        std::thread::spawn(move || data.tidy().inspect_err(|error| tracing::debug!("tidying up: {error}")));
        Ok(workspace)
    }

    /// Leaves the worktree for the next conversation, unless it holds work. Take a checkpoint first.
    pub fn close(mut self) {
        self.slot.record.spare = self.is_spare();
        self.slot.record.closed = Some(now());
        if let Err(error) =
            self.slot.save_copy().and_then(|()| self.slot.save_record()).and_then(|()| self.thread.leave())
        {
            tracing::debug!("closing the worktree: {error}");
        }
    }

    /// Whether the worktree can be given away. Small ignored files do not hold it: the conversation has copies.
    fn is_spare(&self) -> bool {
        let mut made = self.thread.history.work.values().filter_map(|change| leaf(change.after));
        self.unmerged().is_empty() && made.all(|entry| entry.is_stored()) && !self.has_own_commits()
    }

    /// Sees what is in a worktree that holds nobody's work, making its roots if need be.
    pub(super) fn take_stock(&mut self) -> Result<()> {
        if !self.in_place() {
            self.layout.writable.iter().try_for_each(|folder| private_dir(folder))?;
            self.scan_copy(Paths::new())?;
        }
        Ok(())
    }

    /// Fills a worktree that holds nobody's work, and only then calls it this conversation's.
    pub(super) fn claim(&mut self) -> Result<()> {
        self.forget_git()?;
        self.follow_user()?;
        if !self.in_place() {
            self.slot.save_copy()?;
            self.link_neighbours();
            // The user may be in a folder that is not copied, such as one for build output.
            private_dir(&self.layout.start)?;
        }
        self.slot.trim()?;
        self.slot.record.owner = Some(self.thread.id.clone());
        self.slot.record.spare = false;
        self.slot.record.closed = None;
        // This worktree does not know what the conversation last saw, so the files' times have to tell.
        let left = self.thread.left().unwrap_or(i64::MAX);
        let newer = self
            .slot
            .real
            .entries()
            .filter(|(_, item)| item.entry.modified > left && item.entry.kind != Kind::Folder);
        let changed = newer.map(|(folder, item)| folder.join(&*item.name)).collect();
        self.news = News { changed, clashes: std::mem::take(&mut self.news.clashes), ..News::default() };
        self.slot.save_record()
    }

    /// Puts a symlink to each folder beside a project beside its worktree too, so that `../library` can be read.
    fn link_neighbours(&self) {
        for Root { real, work } in &self.layout.roots {
            let beside = real.parent().and_then(|parent| std::fs::read_dir(parent).ok());
            for neighbour in beside.into_iter().flatten().flatten().take(MAX_NEIGHBOURS) {
                let name = neighbour.file_name();
                // Tools search upwards for these, and would find the user's code through them.
                let is_searched_for = name == "node_modules" || name.as_encoded_bytes().starts_with(b".");
                if !is_searched_for && neighbour.file_type().is_ok_and(|kind| !kind.is_file()) {
                    _ = std::os::unix::fs::symlink(neighbour.path(), work.with_file_name(name));
                }
            }
        }
    }

    pub(super) fn is_intact(&self) -> bool {
        self.layout.roots.iter().all(|root| Meta::of(&root.work).is_ok_and(|root| root.kind.is_dir()))
    }
}

/// Matches a conversation's history with the folders that it is being opened in.
fn take_up(home: &Home, thread: &mut Thread, projects: &Projects) -> Result<Projects> {
    let mut projects = projects.clone();
    let roots = projects.roots();
    let same_roots = roots.len() == thread.history.roots.len()
        && roots.iter().all(|root| thread.history.roots.contains(root));
    let has_work = thread.unmerged != Default::default();
    let were_moved = moved::were_moved(home, &thread.history.roots, &roots);
    if let Some(old) = thread.history.roots.first().filter(|_| has_work && !same_roots && !were_moved) {
        return Err(Error::OtherProject(old.clone()));
    }
    if has_work {
        // The folder may have grown too large since, but the work must stay within reach.
        projects.mode = Mode::Worktree;
    }
    if were_moved {
        moved::move_worktree(&Data::of(home), &thread.id, &thread.history.top, &projects)?;
    }
    let in_place = projects.mode != Mode::Worktree;
    if !(same_roots || were_moved) || in_place != thread.history.in_place {
        thread.history = History { last_step: thread.history.last_step, in_place, ..History::default() };
    }
    (thread.history.top, thread.history.roots) = (projects.top(), roots);
    if were_moved {
        let unmerged = std::mem::take(&mut thread.unmerged);
        thread.set_unmerged(unmerged)?;
        thread.save()?;
    }
    Ok(projects)
}

impl Opening<'_> {
    /// The conversation's own worktree, else a spare one, else a new one.
    fn find_worktree(&self, thread: Thread) -> Result<Workspace> {
        let slots = self.data.slots(&self.projects);
        let mut known: Vec<_> =
            stored::children(&slots).into_iter().map(|slot| (Record::read(&slot), slot)).collect();
        if let Some((_, slot)) = known.iter().find(|(record, _)| record.owner.as_ref() == Some(&thread.id)) {
            // Holding the conversation, nobody else can do more than glance at its worktree.
            let lock = Lock(stored::lock_file(slot)?);
            lock.0.lock().at("lock", slot)?;
            if Record::read(slot).owner.as_ref() == Some(&thread.id) {
                let mut workspace = self.assemble(thread, slot, lock);
                return workspace.follow().map(|()| workspace);
            }
        }
        // Spares that were used last have the warmest caches.
        known.sort_by_key(|(record, _)| std::cmp::Reverse((record.spare, record.closed)));

        let candidates = known.into_iter().filter(|(record, _)| record.is_free() || record.closed.is_none());
        for slot in candidates.map(|(_, slot)| slot).chain(Data::unused_slots(&slots)) {
            let Some(lock) = stored::try_lock(&slot)? else { continue };
            let Some(owner) = Record::read(&slot).owner else {
                let mut workspace = self.assemble(thread, &slot, lock);
                return workspace.follow().map(|()| workspace);
            };
            if let Some(mut workspace) = self.vacate(&owner, &slot, lock)? {
                workspace.thread = thread;
                return workspace.claim().map(|()| workspace);
            }
        }
        Err(Error::Busy)
    }

    /// Takes a worktree from its last owner, if nothing would be lost. Changes with no checkpoint, as after a
    /// crash, are recorded for that owner.
    fn vacate(&self, owner: &str, slot: &Path, lock: Lock) -> Result<Option<Workspace>> {
        let Ok(Some(mut thread)) = Thread::try_open(&self.data, owner) else { return Ok(None) };
        if thread.history.roots.is_empty() {
            (thread.history.top, thread.history.roots) = (self.projects.top(), self.projects.roots());
        }
        let mut workspace = self.assemble(thread, slot, lock);
        if workspace.slot.record.owner.is_none() {
            workspace.take_stock()?;
        } else if !workspace.in_place() {
            workspace.record_strays()?;
            if !workspace.is_spare() {
                workspace.close();
                return Ok(None);
            }
        }
        workspace.slot.record.owner = None;
        workspace.slot.save_record()?;
        Ok(Some(workspace))
    }

    fn assemble(&self, thread: Thread, slot: &Path, lock: Lock) -> Workspace {
        let (mode, top, real_roots) = (self.projects.mode, self.projects.top(), self.projects.roots());
        let copy_top = match mode {
            Mode::Worktree => worktree_in(slot, &top),
            Mode::InPlace { .. } => top.clone(),
        };
        let relative = |path: &PathBuf| path.strip_prefix(&top).ok().map(Path::to_owned);
        let roots: Vec<PathBuf> = real_roots.iter().filter_map(relative).collect();
        let copies: Vec<PathBuf> =
            roots.iter().map(|root| copy_top.join(root).components().collect()).collect();
        let pairs: Vec<_> =
            real_roots.iter().cloned().zip(copies.clone()).map(|(real, work)| Root { real, work }).collect();
        let (writable, protected) = match mode {
            Mode::Worktree => {
                // The links to the projects' neighbours are in the folder around the worktree.
                let around = copy_top.parent().map(Path::to_owned);
                (
                    copies.into_iter().chain([mirror::folder_in(slot)]).collect(),
                    real_roots.into_iter().chain(around).collect(),
                )
            }
            Mode::InPlace { .. } => (real_roots, Vec::new()),
        };
        let mut layout = Layout { mode, roots: pairs.clone(), start: PathBuf::new(), writable, protected };
        layout.start = layout.to_worktree(&self.projects.start);
        let own = [&self.home.data, &self.home.config, &self.home.cache];
        let mut workspace = Workspace {
            data: self.data.clone(),
            layout,
            hidden: own.into_iter().chain(self.data.folders()).filter_map(relative).collect(),
            real: Folder { top: top.clone(), roots: Vec::new() },
            copy: Folder { top: copy_top, roots: pairs },
            roots,
            thread,
            slot: Slot::load(slot.to_owned(), lock),
            watcher: self.watcher.clone(),
            looked: std::time::SystemTime::now(),
            news: News::default(),
            reported: Paths::new(),
        };
        if !workspace.is_intact() {
            workspace.slot.record.owner = None;
        }
        workspace
    }
}
