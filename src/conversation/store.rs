//! All of a user's conversations: finding, listing, searching, forking and deleting them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::error::{Error, Result};
use super::index::Index;
use super::meta::{Meta, Saved, title_from};
use super::{Thread, lock};
use crate::support::files::At;
use crate::support::home::{self, Home};
use crate::support::text;

#[derive(Clone, Debug)]
pub struct Store {
    index: Index,
}

/// Where a conversation is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub id: String,
    /// Has the messages: a folder in the store, or the user's own prompt folder.
    pub folder: PathBuf,
    /// Has aish's own files, and is always in the store. So a prompt folder from elsewhere cannot
    /// bring settings, such as a test command, with it.
    pub(super) state: PathBuf,
}

impl Location {
    /// Whether the messages are in the store, and not in a folder of the user's.
    pub fn is_stored(&self) -> bool {
        self.folder == self.state
    }
}

/// A row of a list of conversations.
#[derive(Clone, Debug)]
pub struct Summary {
    pub location: Location,
    pub meta: Meta,
    pub updated: SystemTime,
    pub turns: usize,
    pub cost: Option<f64>,
}

/// A conversation that a search found, and part of the line that matches best.
#[derive(Clone, Debug)]
pub struct Hit {
    pub summary: Summary,
    pub excerpt: String,
}

impl Store {
    /// Touches no file.
    pub fn new(home: &Home) -> Self {
        let (root, file) = (home.data.join("conversations"), home.cache.join("conversations.index"));
        Self { index: Index { root, file } }
    }

    /// Nothing is written until the first message, or [`Thread::persist`].
    pub fn create(&self, meta: Meta) -> Thread {
        loop {
            let id = format!("{:08x}", getrandom::u32().unwrap_or_else(|_| fastrand::u32(..)));
            let state = self.index.root.join(&id);
            if !state.exists() {
                return Thread::new(self.index.clone(), Location { id, folder: state.clone(), state }, meta);
            }
        }
    }

    /// Opens a conversation for writing. No other process can until the thread is dropped.
    pub fn open(&self, location: &Location) -> Result<Thread> {
        Thread::open(self.index.clone(), location.clone(), Some(lock(&location.folder)?))
    }

    /// Opens a conversation to look at, even one that is in use.
    pub fn read(&self, location: &Location) -> Result<Thread> {
        Thread::open(self.index.clone(), location.clone(), None)
    }

    /// The conversation last used in any of these projects, or started in any of these folders.
    pub fn latest(&self, folders: &[&Path]) -> Result<Option<Location>> {
        Ok(self.index.read()?.ids_of(folders).find_map(|id| self.by_id(id)))
    }

    /// The conversation with exactly this id.
    pub fn by_id(&self, id: &str) -> Option<Location> {
        if id.is_empty() || id.starts_with('.') || id.contains('/') {
            return None;
        }
        let state = self.index.root.join(id);
        let elsewhere = Saved::read(&state).ok().flatten().and_then(|saved| saved.folder);
        let folder = elsewhere.map_or_else(|| state.clone(), PathBuf::from);
        folder.is_dir().then(|| Location { id: id.to_owned(), folder, state })
    }

    /// By id, folder path, title or unique id prefix, in that order. A bare word is taken for a folder
    /// only if it is not a title, so that "docs" finds the conversation of that name and "./docs" the folder.
    pub fn find(&self, query: &str) -> Result<Location> {
        let folder = home::expand_tilde(query);
        if query.trim().is_empty() {
            return Err(Error::NotFound(query.to_owned()));
        } else if let Some(found) = self.by_id(query) {
            return Ok(found);
        } else if (query.contains('/') || query.starts_with(['.', '~'])) && folder.is_dir() {
            return Ok(self.by_folder(&folder));
        }
        let entries = self.index.read()?;
        let ids: Vec<&str> = entries.ids(None).collect();
        let wanted = query.trim().to_lowercase();
        let mut found: Vec<&str> = ids.iter().copied().filter(|id| id.starts_with(&wanted)).collect();
        // Four digits of an id are no accident, and then no title need be read.
        if found.len() != 1 || wanted.len() < 4 {
            let has_title = |id: &&str| self.title(id).to_lowercase() == wanted;
            let titled: Vec<&str> = ids.par_iter().copied().filter(has_title).collect();
            if !titled.is_empty() {
                found = titled;
            } else if folder.is_dir() {
                return Ok(self.by_folder(&folder));
            }
        }
        match found[..] {
            [_, _, ..] => Err(Error::Ambiguous { query: query.to_owned(), ids: text::list(found, 8) }),
            [id] => self.by_id(id).ok_or_else(|| Error::NotFound(query.to_owned())),
            _ => Err(Error::NotFound(query.to_owned())),
        }
    }

    fn by_folder(&self, folder: &Path) -> Location {
        let folder = home::resolve(folder);
        let stored = folder.strip_prefix(&self.index.root).ok().and_then(|id| self.by_id(id.to_str()?));
        stored.unwrap_or_else(|| {
            let id = home::fingerprint(folder.as_os_str().as_encoded_bytes())[..10].to_owned();
            Location { state: self.index.root.join(&id), id, folder }
        })
    }

    pub fn title(&self, id: &str) -> String {
        Saved::read(&self.index.root.join(id)).ok().flatten().unwrap_or_default().meta.title
    }

    /// The ids of one project's conversations, or of all, newest first.
    pub fn ids(&self, project: Option<&Path>) -> Result<Vec<String>> {
        Ok(self.index.read()?.ids(project).map(str::to_owned).collect())
    }

    pub fn count(&self, project: Option<&Path>) -> Result<usize> {
        Ok(self.index.read()?.ids(project).count())
    }

    /// The `most` recent conversations of one project, or of all.
    pub fn list(&self, project: Option<&Path>, most: usize) -> Result<Vec<Summary>> {
        let entries = self.index.read()?;
        Ok(entries
            .ids(project)
            .filter_map(|id| self.by_id(id))
            .take(most)
            .map(|at| self.summary(at))
            .collect())
    }

    /// One that cannot be opened is still listed, with the reason for a title.
    pub fn summary(&self, location: Location) -> Summary {
        self.read(&location).map(|thread| thread.summary()).unwrap_or_else(|error| Summary {
            location,
            meta: Meta { title: format!("({error})"), ..Meta::default() },
            updated: SystemTime::now(),
            turns: 0,
            cost: None,
        })
    }

    /// The `most` recent conversations that hold every one of the words, whatever their case.
    pub fn search(&self, words: &str, most: usize) -> Result<Vec<Hit>> {
        let words: Vec<String> = words.split_whitespace().map(str::to_lowercase).collect();
        let mut hits = Vec::new();
        for ids in self.ids(None)?.chunks(256) {
            hits.par_extend(ids.par_iter().filter_map(|id| hit(&self.read(&self.by_id(id)?).ok()?, &words)));
            if hits.len() >= most {
                break;
            }
        }
        hits.truncate(most);
        Ok(hits)
    }

    /// A new conversation with the first `exchanges` of another.
    pub fn fork(&self, original: &Thread, exchanges: usize) -> Result<Thread> {
        let title = format!("{} (fork)", original.meta().title.trim_end_matches(" (fork)"));
        let mut fork = self.create(Meta { title, ..original.meta().clone() });
        fork.copy_from(original, exchanges)?;
        Ok(fork)
    }

    /// Of a user's own prompt folder, only what aish remembered about it goes. Hold its [`lock`] meanwhile.
    pub fn delete(&self, location: &Location) -> Result<()> {
        if !location.state.exists() {
            return Ok(());
        }
        self.index.update(&location.id, None, || {
            Ok(fs::remove_dir_all(&location.state).at("remove", &location.state)?)
        })
    }
}

fn hit(thread: &Thread, words: &[String]) -> Option<Hit> {
    let said = thread.exchanges().iter().flat_map(|exchange| {
        [exchange.message.text.as_str(), exchange.reply.as_ref().map_or("", |reply| &reply.text)]
    });
    let texts: Vec<&str> = said.chain([thread.meta().title.as_str()]).collect();
    let lower: Vec<String> = texts.iter().map(|text| text.to_lowercase()).collect();
    if !words.iter().all(|word| lower.iter().any(|text| text.contains(word))) {
        return None;
    }
    let lines = texts.iter().zip(&lower).flat_map(|(text, lower)| text.lines().zip(lower.lines()));
    let missing = |lower: &str| words.iter().filter(|word| !lower.contains(*word)).count();
    let (line, _) = lines.min_by_key(|(_, lower)| missing(lower))?;
    Some(Hit { summary: thread.summary(), excerpt: excerpt(line, words) })
}

/// From a few words before the first that matches.
fn excerpt(line: &str, words: &[String]) -> String {
    let all: Vec<&str> = line.split_whitespace().collect();
    let first = all.iter().position(|it| words.iter().any(|word| it.to_lowercase().contains(word)));
    let start = first.unwrap_or(0).saturating_sub(2);
    format!("{}{}", if start > 0 { "…" } else { "" }, title_from(&all[start..].join(" ")))
}
