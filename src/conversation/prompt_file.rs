//! One prompt and its reply on disk: two files, or a combined one.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;

use super::error::Result;
use super::head::{self, Document};
use super::{Chain, Message, Record, Reply, names};
use crate::support::files::{self, At, FileError};

/// Where replies go when they are replaced.
const REPLACED: &str = ".replaced";

/// Writes a whole file: for the owner alone in the store, by the umask in a user's folder.
pub type Writer = fn(&Path, &[u8]) -> Result<(), FileError>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    prompt: Option<String>,
    aish: Option<Message>,
    #[serde(rename = "aish-reply")]
    record: Option<Record>,
}

#[derive(Clone, Debug)]
pub struct PromptFile {
    pub path: PathBuf,
    pub message: Message,
    /// Whether aish saved it from a conversation.
    pub is_saved: bool,
    /// Whether the prompt is in the front matter, and the body is the reply.
    pub is_combined: bool,
    inner_reply: Option<Reply>,
}

impl PromptFile {
    /// `None` for a binary file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = match files::read_text(path) {
            Ok(text) if files::is_binary(text.as_bytes()) && !text.starts_with("---\n") => return Ok(None),
            Err(_) if starts_binary(path) => return Ok(None),
            text => text?,
        };
        let document = Document::split(&text);
        let head: Head = document.head(path)?;
        let (is_saved, is_combined) = (head.aish.is_some(), head.prompt.is_some());
        let (text, inner_reply) = match head.prompt {
            Some(prompt) => (head::tidy(&prompt), reply_in(&document, head.record.unwrap_or_default())),
            None if is_saved => (document.literal(), None),
            None => (document.tidy(), None),
        };
        let message = Message { text, ..head.aish.unwrap_or_default() };
        Ok(Some(Self { path: path.to_owned(), message, is_saved, is_combined, inner_reply }))
    }

    pub fn reply_path(&self) -> PathBuf {
        if self.is_combined { self.path.clone() } else { names::reply_path(&self.path) }
    }

    pub fn reply(&self) -> Result<Option<Reply>> {
        if self.is_combined { Ok(self.inner_reply.clone()) } else { read_reply(&self.reply_path()) }
    }
}

fn starts_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    fs::File::open(path).and_then(|file| file.take(8000).read_to_end(&mut start)).is_ok()
        && files::is_binary(&start)
}

pub fn read_reply(path: &Path) -> Result<Option<Reply>> {
    let Some(text) = files::optional(files::read_text(path))? else { return Ok(None) };
    let document = Document::split(&text);
    Ok(reply_in(&document, document.head(path)?))
}

/// A blank reply is a missing one, unless that is what the model said.
fn reply_in(document: &Document, record: Record) -> Option<Reply> {
    let text = if record.written.is_some() { document.literal() } else { document.tidy() };
    let reply = Reply { text, record };
    (!reply.text.trim().is_empty() || !reply.is_edited()).then_some(reply)
}

/// Front matter always comes first, and turns variables off, so that any text stays literal.
pub fn write_message(path: &Path, message: &Message, write: Writer) -> Result<()> {
    let yaml = format!("view: false\n{}", head::nested("aish", message));
    Ok(write(path, head::join(&yaml, &message.text).as_bytes())?)
}

/// Changes what is recorded about a message that aish saved, keeping any edits to its file.
pub fn annotate(path: &Path, message: &Message, write: Writer) -> Result<()> {
    let text = files::read_text(path)?;
    let document = Document::split(&text);
    if !document.head::<Head>(path).is_ok_and(|head| head.aish.is_some()) {
        return Ok(());
    }
    let yaml = head::set(document.yaml.unwrap_or_default(), "aish", &head::nested("aish", message));
    Ok(write(path, head::join(&yaml, &document.literal()).as_bytes())?)
}

/// Records when a new reply came, what from, and what it said.
pub fn seal(reply: &mut Reply, inputs: Chain) {
    reply.record.seconds = (reply.record.seconds * 1e3).round() / 1e3;
    reply.record.cost = reply.record.cost.map(|cost| (cost * 1e9).round() / 1e9);
    reply.record.time = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    reply.record.inputs = Some(inputs.hex());
    reply.record.written = Some(Chain::of(&reply.text).hex());
}

/// Writes the reply's own file, or removes it.
pub fn write_reply(path: &Path, reply: Option<&Reply>, write: Writer) -> Result<()> {
    match reply {
        Some(reply) => write(path, head::join(&head::lines(&reply.record), &reply.text).as_bytes())?,
        None => _ = files::optional(fs::remove_file(path).at("remove", path))?,
    }
    Ok(())
}

/// Replaces the body of a combined file, keeping the user's keys, comments and line endings.
pub fn write_combined(path: &Path, reply: Option<&Reply>, write: Writer) -> Result<()> {
    let old = files::read_text(path)?;
    let yaml = Document::split(&old).yaml.unwrap_or_default().replace("\r\n", "\n");
    let record = reply.map(|reply| head::nested("aish-reply", &reply.record)).unwrap_or_default();
    let new = head::join(&head::set(&yaml, "aish-reply", &record), reply.map_or("", |reply| &reply.text));
    let windows = old.lines().next().is_some_and(|first| old[first.len()..].starts_with('\r'));
    let new = if windows { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };
    Ok(write(path, new.as_bytes())?)
}

/// Keeps a copy of a file that is about to be replaced, if there is one, with the same mode.
pub fn keep_replaced(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let folder = path.with_file_name(REPLACED);
    if !folder.is_dir() {
        files::private_dir(&folder)?;
        files::write_private(&folder.join(".gitignore"), b"*\n")?;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace(':', "");
    let copy =
        folder.join(format!("{time}-{}", &name[name.ceil_char_boundary(name.len().saturating_sub(200))..]));
    fs::copy(path, &copy).at("write", &copy)?;
    Ok(())
}
