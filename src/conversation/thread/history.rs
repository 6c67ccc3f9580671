//! Adding to a conversation's messages and replies, and changing them.

use std::collections::BTreeMap;

use super::{Stamps, Thread};
use crate::conversation::error::{Error, Result};
use crate::conversation::prompt_file::{self, Writer};
use crate::conversation::{Chain, Exchange, Kind, Message, Part, Reply, TurnStatus, meta, names};
use crate::support::files;

impl Thread {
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
        self.stamps.note(&path);
        self.exchanges.push(Exchange {
            message,
            reply: None,
            is_saved: true,
            reply_path: names::reply_path(&path),
            path,
        });
        Ok(())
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
        self.annotate_turn(|message| message.status = Some(status))
    }

    /// Records how the last turn left the files.
    pub fn set_checkpoint(&mut self, checkpoint: u64) -> Result<()> {
        self.annotate_turn(|message| message.checkpoint = Some(checkpoint))
    }

    /// How the first `exchanges` left the files, as far as that was recorded.
    pub fn checkpoint(&self, exchanges: usize) -> u64 {
        self.exchanges
            .iter()
            .take(exchanges)
            .rev()
            .find_map(|exchange| exchange.message.checkpoint)
            .unwrap_or(0)
    }

    /// Saves the user's edit of a message or reply. See [`Exchange::edit`].
    pub fn edit(&mut self, exchange: usize, part: Part, text: &str, seen: &str) -> Result<()> {
        let write = self.writer();
        self.exchanges.get(exchange).ok_or(Error::Empty)?.edit(part, text, seen, write)?;
        self.refresh().map(drop)
    }

    pub(in crate::conversation) fn copy_from(&mut self, original: &Self, exchanges: usize) -> Result<()> {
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
    pub(super) fn restore(&mut self) -> Result<()> {
        (self.waiting, self.stamps) = (Some(BTreeMap::new()), Stamps::default());
        self.persist()?;
        std::mem::take(&mut self.exchanges).into_iter().try_for_each(|exchange| self.push(exchange))
    }

    fn replace_reply(&mut self, reply: Option<Reply>) -> Result<()> {
        let write = self.writer();
        let last = self.exchanges.last_mut().ok_or(Error::Empty)?;
        last.replace_reply(reply, write)?;
        self.stamps.note(&last.reply_path);
        Ok(())
    }

    fn annotate_turn(&mut self, change: impl FnOnce(&mut Message)) -> Result<()> {
        let write = self.writer();
        let start = self.exchanges.iter().rposition(|exchange| exchange.message.kind == Kind::Typed);
        let Exchange { message, path, .. } =
            self.exchanges.get_mut(start.unwrap_or(0)).ok_or(Error::Empty)?;
        change(message);
        let was_known = self.stamps.knows(path);
        if path.exists() {
            prompt_file::annotate(path, message, write)?;
        }
        // Otherwise the user has edited it during the turn, and the next refresh must see that.
        if was_known {
            self.stamps.note(path);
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

    fn writer(&self) -> Writer {
        if self.location.is_stored() { files::write_private } else { files::write_atomic }
    }
}
