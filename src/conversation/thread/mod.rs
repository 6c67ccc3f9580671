//! One open conversation. Every change is on disk, in one atomic step, before its method returns.

mod history;
mod own_files;
mod stamps;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::stamps::Stamps;
use super::error::{Error, Result};
use super::index::Index;
use super::meta::{self, Meta, Saved};
use super::prompt_file::PromptFile;
use super::system::System;
use super::tree::{Folder, Source, Tree};
use super::{Chain, Exchange, Location, Record, Summary, Turn, exchange, lock, names};
use crate::support::files::{self, At, Lock};

pub struct Thread {
    index: Index,
    location: Location,
    meta: Meta,
    system: System,
    exchanges: Vec<Exchange>,
    stamps: Stamps,
    problems: Vec<String>,
    /// The fingerprint of the history before an exchange, so that a step need not read it all again.
    chain: Option<(usize, Chain)>,
    /// Files in aish's own folder that wait for the first message. `None` once that folder exists.
    waiting: Option<BTreeMap<PathBuf, Vec<u8>>>,
    lock: Option<Lock>,
}

impl Thread {
    pub(super) fn new(index: Index, location: Location, meta: Meta) -> Self {
        Self {
            index,
            location,
            meta,
            system: System::default(),
            exchanges: Vec::new(),
            stamps: Stamps::default(),
            problems: Vec::new(),
            chain: None,
            waiting: Some(BTreeMap::new()),
            lock: None,
        }
    }

    pub(super) fn open(index: Index, location: Location, lock: Option<Lock>) -> Result<Self> {
        let mut thread = Self { lock, ..Self::new(index, location, Meta::default()) };
        if thread.location.state.is_dir() {
            thread.waiting = None;
        }
        if !thread.location.is_stored()
            && let Err(newer @ Error::Newer { .. }) = Saved::read(thread.folder())
        {
            return Err(newer);
        }
        match Saved::read(&thread.location.state) {
            Ok(saved) => thread.meta = saved.unwrap_or_default().meta,
            Err(newer @ Error::Newer { .. }) => return Err(newer),
            Err(error) => thread.problems.push(format!("{error}; its title and settings are lost")),
        }
        thread.stamps = Stamps::of(thread.folder())?;
        thread.load_files();
        thread.fill_title();
        Ok(thread)
    }

    pub fn id(&self) -> &str {
        &self.location.id
    }

    /// Where the messages are, or will be.
    pub fn folder(&self) -> &Path {
        &self.location.folder
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Whether the store has it yet.
    pub fn is_saved(&self) -> bool {
        self.waiting.is_none()
    }

    /// Whether this process holds it, and is not just looking.
    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    pub fn turns(&self) -> Vec<Turn<'_>> {
        exchange::turns(&self.exchanges)
    }

    /// The tokens, time and cost of all the replies.
    pub fn total(&self) -> Record {
        exchange::total(&self.exchanges)
    }

    pub fn summary(&self) -> Summary {
        Summary {
            location: self.location.clone(),
            meta: self.meta.clone(),
            updated: self.stamps.latest().unwrap_or_else(SystemTime::now),
            turns: self.turns().len(),
            cost: self.total().cost,
        }
    }

    /// A line for each damaged file found since the last call.
    pub fn take_problems(&mut self) -> Vec<String> {
        std::mem::take(&mut self.problems)
    }

    /// The whole system prompt, with the user's `.aillyrc` if there is one. `None` until it is set.
    pub fn system(&self) -> Option<String> {
        self.system.text()
    }

    /// Sets aish's part of the system prompt. What the user wrote or changed in `.aillyrc` stays, and counts.
    pub fn set_system(&mut self, text: &str) -> Result<()> {
        self.system.set(text);
        self.chain = None;
        if self.is_saved() { self.write_system() } else { Ok(()) }
    }

    /// Writes only if something changed.
    pub fn update(&mut self, change: impl FnOnce(&mut Meta)) -> Result<()> {
        let before = self.meta.clone();
        change(&mut self.meta);
        if self.meta != before && self.is_saved() { self.write_meta() } else { Ok(()) }
    }

    /// Reads the files again if anyone changed them, and says whether they had.
    pub fn refresh(&mut self) -> Result<bool> {
        if self.location.is_stored() && !self.is_saved() {
            return Ok(false);
        }
        if self.lock.is_some() && self.location.is_stored() && !self.folder().exists() {
            return self.restore().map(|()| false);
        }
        let stamps = Stamps::of(self.folder())?;
        let changed = stamps != self.stamps;
        if changed {
            self.stamps = stamps;
            self.load_files();
        }
        Ok(changed)
    }

    /// Saves a conversation that has no message yet.
    pub fn persist(&mut self) -> Result<()> {
        let Some(waiting) = self.waiting.clone() else { return Ok(()) };
        let state = self.location.state.clone();
        self.index.update(self.id(), Some(&self.meta), || {
            files::private_dir(&state)?;
            self.write_meta()
        })?;
        if self.location.is_stored() {
            self.lock = Some(lock(&state)?);
        }
        self.write_system()?;
        self.waiting = None;
        waiting.into_iter().try_for_each(|(path, bytes)| self.write_own(path, bytes))
    }

    /// Makes this the latest conversation of its folders.
    pub fn touch(&mut self) -> Result<()> {
        self.persist()?;
        self.index.update(self.id(), Some(&self.meta), || {
            // The folder's time is the order when the index is rebuilt.
            _ = File::open(&self.location.state).and_then(|folder| folder.set_modified(SystemTime::now()));
            Ok(())
        })
    }

    fn load_files(&mut self) {
        let (root, with_ignored) = (self.folder().to_owned(), self.location.is_stored());
        // A chapter is continued with its book's system text, unless that is another user's.
        let owner = |path: &Path| path.metadata().map(|file| file.uid()).ok();
        let climbs = !with_ignored && owner(&root.with_file_name(names::SYSTEM)) == owner(&root);
        let mut tree =
            Tree::read(&Source { root, max_depth: Some(1), with_ignored, climbs, ..Source::default() });
        let Folder { scope, prompts, mut errors, .. } = tree.folders.pop().unwrap_or_default();
        errors.append(&mut tree.errors);
        self.system = System::read(self.folder(), &self.location.state, scope.system());
        self.exchanges = prompts.into_iter().map(|prompt| prompt.exchange).collect();
        self.chain = None;
        if self.location.is_stored() {
            // A user's folder may hold images and empty files. Here they are messages that came to harm.
            let read: HashSet<_> = self.exchanges.iter().filter_map(|it| it.path.file_name()).collect();
            let unread = self.stamps.prompts().filter(|name| !read.contains(name));
            let blank = unread
                .map(|name| self.location.folder.join(name))
                .filter(|path| PromptFile::read(path).is_ok());
            errors.extend(blank.map(|path| Error::Damaged { path, problem: "it holds no text".to_owned() }));
        }
        self.problems.extend(errors.iter().map(|error| format!("{error}. Going on without it.")));
    }

    fn fill_title(&mut self) {
        if let (true, Some(first)) = (self.meta.title.is_empty(), self.exchanges.first()) {
            self.meta.title = meta::title_from(&first.message.text);
        }
    }

    fn write_meta(&self) -> Result<()> {
        let path = self.location.state.join(meta::FILE);
        let saved = Saved::new(self.id(), (!self.location.is_stored()).then(|| self.folder()), &self.meta);
        Ok(files::write_private(&path, &serde_json::to_vec_pretty(&saved).at("write", &path)?)?)
    }

    fn write_system(&mut self) -> Result<()> {
        self.system.write(self.folder(), &self.location.state)?;
        self.stamps.note(&self.folder().join(names::SYSTEM));
        Ok(())
    }
}
