//! One open conversation. Every change is on disk, in one atomic step, before its method returns.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Error, Result};
use super::index::Index;
use super::meta::{self, Meta, Saved};
use super::prompt_file::{self, PromptFile, Writer};
use super::system::System;
use super::tree::{Folder, Source, Tree};
use super::{
    Attachment, Chain, Exchange, Kind, Location, Message, Record, Reply, Summary, Turn, TurnStatus, exchange,
    names,
};
use crate::support::files::{self, At};

/// Enough about each file of the history to see that it changed.
type Stamps = BTreeMap<String, (u64, u64, SystemTime)>;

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
    lock: Option<File>,
}

/// Keeps other aish processes from writing to a folder. The kernel lets go when this one ends.
pub fn lock(folder: &Path) -> Result<File> {
    let file = File::open(folder).at("open", folder)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Locked { folder: folder.to_owned() }),
        // Some network file systems cannot lock a folder, which is no reason to refuse the work.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

impl Thread {
    pub(super) fn new(index: Index, location: Location, meta: Meta) -> Self {
        Self {
            index,
            location,
            meta,
            system: System::default(),
            exchanges: Vec::new(),
            stamps: Stamps::new(),
            problems: Vec::new(),
            chain: None,
            waiting: Some(BTreeMap::new()),
            lock: None,
        }
    }

    pub(super) fn open(index: Index, location: Location, lock: Option<File>) -> Result<Self> {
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
        thread.refresh()?;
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
            updated: self.stamps.values().map(|stamp| stamp.2).max().unwrap_or_else(SystemTime::now),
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

    /// Sets aish's part of the system prompt. An `.aillyrc` that the user wrote or edited stays, and follows it.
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
        let stamps = self.look()?;
        if stamps == self.stamps && !stamps.is_empty() {
            return Ok(false);
        }
        let changed = std::mem::replace(&mut self.stamps, stamps) != self.stamps;
        self.load_files();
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

    pub fn append(&mut self, message: Message) -> Result<()> {
        if self.meta.title.is_empty() && message.kind == Kind::Typed {
            self.update(|meta| meta.title = meta::title_from(&message.text))?;
        }
        if !self.is_saved() {
            self.persist()?;
        } else if message.kind == Kind::Typed {
            self.touch()?;
        }
        let last = self.exchanges.last().and_then(|last| last.path.file_name());
        let mut name = names::after(last.map(|last| last.to_string_lossy()).as_deref());
        // A damaged message, or the reply to a deleted one, may hold a name.
        while [name.clone(), name.clone() + names::REPLY_SUFFIX]
            .iter()
            .any(|it| self.folder().join(it).exists())
        {
            name = names::after(Some(&name));
        }
        let path = self.folder().join(name);
        prompt_file::write_message(&path, &message, self.writer())?;
        self.stamp(&path);
        self.exchanges.push(Exchange { message, reply: None, reply_path: names::reply_path(&path), path });
        Ok(())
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

    /// Answers the last message. A reply that it replaces is kept in `.replaced`.
    pub fn set_reply(&mut self, mut reply: Reply) -> Result<()> {
        self.persist()?;
        reply.seal(self.inputs()?);
        self.replace_reply(Some(reply))
    }

    /// Leaves the last message unanswered. The reply is kept in `.replaced`.
    pub fn remove_reply(&mut self) -> Result<()> {
        self.replace_reply(None)
    }

    /// Records how the last turn ended.
    pub fn set_status(&mut self, status: TurnStatus) -> Result<()> {
        let start = self.exchanges.iter().rposition(|exchange| exchange.message.kind == Kind::Typed);
        self.annotate(start.unwrap_or(0), |message| message.status = Some(status))
    }

    /// Records the state of the files for a message, when that is known only after sending it.
    pub fn set_checkpoint(&mut self, exchange: usize, checkpoint: &str) -> Result<()> {
        self.annotate(exchange, |message| message.checkpoint = Some(checkpoint.to_owned()))
    }

    /// Keeps an image or document, for [`Message::media`].
    pub fn attach(&mut self, name: &str, mime: &str, bytes: &[u8]) -> Result<Attachment> {
        let attachment = Attachment::new(name, mime, bytes);
        self.write_own(attachment.path(&self.location.state), bytes.to_vec())?;
        Ok(attachment)
    }

    pub fn media(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        // A conversation that was copied out of the store has its media beside its messages.
        attachment.read(self.folder()).or_else(|_| attachment.read(&self.location.state))
    }

    /// Reads what [`save`](Self::save) wrote under `name`.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.own_path(name);
        match &self.waiting {
            None => meta::read_json(&path),
            Some(waiting) => {
                let parsed = waiting.get(&path).map(|bytes| serde_json::from_slice(bytes));
                parsed.transpose().map_err(|error| meta::damaged(&path, &error))
            }
        }
    }

    /// Keeps any other state of the conversation, as the file `.NAME.json`.
    pub fn save<T: Serialize>(&mut self, name: &str, value: &T) -> Result<()> {
        let path = self.own_path(name);
        let bytes = serde_json::to_vec(value).at("write", &path)?;
        self.write_own(path, bytes)
    }

    /// Removes what [`save`](Self::save) wrote, if anything.
    pub fn forget(&mut self, name: &str) -> Result<()> {
        let path = self.own_path(name);
        match &mut self.waiting {
            Some(waiting) => _ = waiting.remove(&path),
            None => _ = files::optional(fs::remove_file(&path).at("remove", &path))?,
        }
        Ok(())
    }

    pub(super) fn copy_from(&mut self, original: &Self, exchanges: usize) -> Result<()> {
        if let Some(system) = original.system() {
            self.set_system(&system)?;
        }
        self.persist()?;
        for exchange in original.exchanges.iter().take(exchanges) {
            for attachment in &exchange.message.media {
                if let Ok(bytes) = original.media(attachment) {
                    self.attach(&attachment.name, &attachment.mime, &bytes)?;
                }
            }
            self.push(exchange.clone())?;
        }
        Ok(())
    }

    fn push(&mut self, exchange: Exchange) -> Result<()> {
        self.append(exchange.message)?;
        self.replace_reply(exchange.reply)
    }

    /// Writes everything again after the folder was deleted from under a running conversation.
    fn restore(&mut self) -> Result<()> {
        (self.waiting, self.stamps) = (Some(BTreeMap::new()), Stamps::new());
        self.persist()?;
        std::mem::take(&mut self.exchanges).into_iter().try_for_each(|exchange| self.push(exchange))
    }

    fn replace_reply(&mut self, reply: Option<Reply>) -> Result<()> {
        let write = self.writer();
        let last = self.exchanges.last_mut().ok_or(Error::Empty)?;
        last.replace_reply(reply, write)?;
        let path = last.reply_path.clone();
        self.stamp(&path);
        Ok(())
    }

    fn annotate(&mut self, exchange: usize, change: impl FnOnce(&mut Message)) -> Result<()> {
        let write = self.writer();
        let Exchange { message, path, .. } = self.exchanges.get_mut(exchange).ok_or(Error::Empty)?;
        change(message);
        let path = path.clone();
        let was_known = self.stamps.get(&file_name(&path)).copied() == stamp(fs::metadata(&path));
        if path.exists() {
            prompt_file::annotate(&path, &self.exchanges[exchange].message, write)?;
        }
        // Otherwise the user has edited it during the turn, and the next refresh must see that.
        if was_known {
            self.stamp(&path);
        }
        Ok(())
    }

    /// The fingerprint of all that comes before the last reply.
    fn inputs(&mut self) -> Result<Chain> {
        let (last, earlier) = self.exchanges.split_last().ok_or(Error::Empty)?;
        let (done, chain) =
            self.chain.unwrap_or_else(|| (0, Chain::of(self.system.in_aillyrc(self.location.is_stored()))));
        let chain = earlier[done..].iter().fold(chain, Chain::after);
        self.chain = Some((earlier.len(), chain));
        Ok(chain.then(&last.message.for_model()))
    }

    fn look(&self) -> Result<Stamps> {
        let folder = self.folder();
        let counts = |name: &String| {
            names::is_prompt(name) || name.ends_with(names::REPLY_SUFFIX) || name == names::SYSTEM
        };
        let describe = |entry: fs::DirEntry| {
            Some((entry.file_name().into_string().ok().filter(counts)?, stamp(entry.metadata())?))
        };
        Ok(fs::read_dir(folder).at("read", folder)?.flatten().filter_map(describe).collect())
    }

    fn load_files(&mut self) {
        let (root, with_ignored) = (self.folder().to_owned(), self.location.is_stored());
        let mut tree = Tree::read(&Source { root, max_depth: Some(1), with_ignored, ..Source::default() });
        let Folder { scope, prompts, mut errors, .. } = tree.folders.pop().unwrap_or_default();
        errors.append(&mut tree.errors);
        self.system = System::read(self.folder(), &self.location.state, scope.system());
        self.exchanges = prompts.into_iter().map(|prompt| prompt.exchange).collect();
        self.chain = None;
        if self.location.is_stored() {
            // A user's folder may hold images and empty files. Here they are messages that came to harm.
            let read: HashSet<String> = self.exchanges.iter().map(|it| file_name(&it.path)).collect();
            let unread = self.stamps.keys().filter(|name| names::is_prompt(name) && !read.contains(*name));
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

    fn writer(&self) -> Writer {
        if self.location.is_stored() { files::write_private } else { files::write_atomic }
    }

    fn own_path(&self, name: &str) -> PathBuf {
        self.location.state.join(format!(".{name}.json"))
    }

    fn write_own(&mut self, path: PathBuf, bytes: Vec<u8>) -> Result<()> {
        if let Some(waiting) = &mut self.waiting {
            waiting.insert(path, bytes);
            return Ok(());
        }
        if let Some(folder) = path.parent().filter(|folder| *folder != self.location.state) {
            files::private_dir(folder)?;
        }
        Ok(files::write_private(&path, &bytes)?)
    }

    fn write_meta(&self) -> Result<()> {
        let path = self.location.state.join(meta::FILE);
        let saved = Saved::new(self.id(), (!self.location.is_stored()).then(|| self.folder()), &self.meta);
        Ok(files::write_private(&path, &serde_json::to_vec_pretty(&saved).at("write", &path)?)?)
    }

    fn write_system(&mut self) -> Result<()> {
        self.system.write(self.folder(), &self.location.state)?;
        self.stamp(&self.folder().join(names::SYSTEM));
        Ok(())
    }

    /// Notes a write of our own, so that `refresh` does not take it for someone's edit.
    fn stamp(&mut self, path: &Path) {
        match stamp(fs::metadata(path)) {
            Some(stamp) => self.stamps.insert(file_name(path), stamp),
            None => self.stamps.remove(&file_name(path)),
        };
    }
}

fn stamp(file: std::io::Result<fs::Metadata>) -> Option<(u64, u64, SystemTime)> {
    let file = file.ok().filter(fs::Metadata::is_file)?;
    Some((file.ino(), file.len(), file.modified().ok()?))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
