//! `/add`, `/drop` and `@path`.

use super::{Error, Result, Session};
use crate::context::attach::{self, Content, Target};
use crate::context::{Scope, mentions};
use crate::conversation::Attachment;
use crate::support::root::Root;
use crate::support::text;

impl From<attach::Error> for Error {
    fn from(error: attach::Error) -> Self {
        Self::Usage(error.to_string())
    }
}

impl Session {
    /// Has `names` go with the next message: all of them, or none. Returns each one's name and tokens.
    pub async fn add_files(&mut self, names: &[String]) -> Result<Vec<(String, usize)>> {
        let scope = self.attachable().await?;
        let read = |name: &String| Target::find(name, &scope)?.read(&self.masker);
        let contents = names.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let mut all = self.added_files().await?;
        all.extend(contents.iter().map(|content| (content.name.clone(), content.tokens())));
        self.check_room(all).await?;
        for content in &contents {
            if !self.state.added.contains(&content.name) {
                self.state.added.push(content.name.clone());
            }
        }
        self.save_state()?;
        // Or `aish -r` would find no conversation to send them in.
        self.thread.persist()?;
        Ok(contents.iter().map(|content| (content.name.clone(), content.tokens())).collect())
    }

    /// What waits for the next message, with its tokens.
    pub async fn added_files(&self) -> Result<Vec<(String, usize)>> {
        Ok(self.read_added().await?.iter().map(|content| (content.name.clone(), content.tokens())).collect())
    }

    /// Takes attachments out of later requests, whether they were sent already or not; all, if `names` is empty.
    pub async fn drop_files(&mut self, names: &[String]) -> Result<Vec<String>> {
        let scope = self.attachable().await?;
        let found = names.iter().filter_map(|name| Target::find(name, &scope).ok()).map(|target| target.name);
        let spellings: Vec<String> = found.chain(names.iter().cloned()).collect();
        let chosen = |name: &str| names.is_empty() || spellings.iter().any(|spelling| spelling == name);
        let mut dropped = self.state.compaction.drop_attachments(self.thread.exchanges(), chosen);
        dropped.extend(self.state.added.extract_if(.., |name| chosen(name)));
        self.save_state()?;
        Ok(dropped)
    }

    /// Saves what goes with `message`: the added files as they are now, and the ones that it mentions.
    pub(super) async fn attachments(&mut self, message: &str) -> Result<Vec<Attachment>> {
        let mut contents = self.read_added().await?;
        let mentions = mentions(message);
        if !mentions.is_empty() {
            let scope = self.attachable().await?;
            for target in mentions.iter().filter_map(|names| self.mentioned(names, &scope)) {
                if contents.iter().all(|content| content.name != target.name) {
                    let content = target.read(&self.masker)?;
                    let tokens = text::count(content.tokens(), "token");
                    self.inform(&format!("Attached {} (about {tokens}).", content.name));
                    contents.push(content);
                }
            }
        }
        if !contents.is_empty() {
            self.check_room(
                contents.iter().map(|content| (content.name.clone(), content.tokens())).collect(),
            )
            .await?;
        }
        let save = |content: &Content| Ok(self.thread.attach(&content.name, content.mime, &content.bytes)?);
        contents.iter().map(save).collect()
    }

    /// A message may hold text from anywhere, so it cannot send a stranger's choice of the user's own files.
    fn mentioned(&self, names: &[&str], scope: &Scope) -> Option<Target> {
        let mut found = names.iter().map(|name| Target::find(name, scope));
        match found.find(|found| !matches!(found, Err(attach::Error::Missing(_))))? {
            Ok(target) if !target.is_outside || target.is_media() => return Some(target),
            Ok(Target { name, .. }) => {
                self.warn(&format!("{name} is outside the project, so it is not attached; /add attaches it."))
            }
            Err(error) => self.warn(&error.to_string()),
        }
        None
    }

    async fn read_added(&self) -> Result<Vec<Content>> {
        if self.state.added.is_empty() {
            return Ok(Vec::new());
        }
        let scope = Scope { cwd: self.root().to_owned(), ..self.attachable().await? };
        let read = self.state.added.iter().map(|name| Target::find(name, &scope)?.read(&self.masker));
        Ok(read.filter_map(|read| read.map_err(|error| self.warn(&error.to_string())).ok()).collect())
    }

    /// Leaves the model a quarter of a request to work in.
    async fn check_room(&mut self, mut files: Vec<(String, usize)>) -> Result<()> {
        files.sort_unstable();
        files.dedup();
        let model = self.model().await?;
        let (room, tokens) =
            (self.prompt_limit(&model) * 3 / 4, files.iter().map(|file| file.1).sum::<usize>());
        if tokens <= room {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "cannot attach {}: that is about {}, and there is room for {}; attach less, or let the model read what it needs",
            text::list(files.iter().map(|file| &file.0), 5),
            text::count(tokens, "token"),
            text::thousands(room as u64)
        )))
    }

    /// The files as the model has them. Only unmerged work is worth waiting for the worktree.
    async fn attachable(&self) -> Result<Scope> {
        self.masker.search(&self.projects.roots());
        let roots = if self.unmerged().await?.is_empty() {
            self.projects.roots().iter().map(|root| Root::in_place(root)).collect()
        } else {
            self.scope().await?.roots
        };
        Ok(Scope { roots, cwd: self.launch.folder.clone() })
    }
}
