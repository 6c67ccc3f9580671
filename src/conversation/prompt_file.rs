//! One prompt and its reply on disk: two files, or a combined one.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::{Error, Result};
use super::head::{self, Document};
use super::keys::Head;
use super::{Chain, Exchange, Message, REPLY_SUFFIX, Record, Reply};
use crate::support::files::{self, At, FileError};
use crate::support::home::resolve;

/// Where replies go when they are replaced.
const REPLACED: &str = ".replaced";

/// How each page that aish makes begins. An export saved among the prompts is not one of them.
pub const PAGE_START: &str =
    "<!doctype html>\n<html lang='en'><meta charset='utf-8'><meta name='generator' content='aish'>";

/// Writes a whole file: for the owner alone in the store, by the umask in a user's folder.
pub type Writer = fn(&Path, &[u8]) -> Result<(), FileError>;

/// A prompt as it is written, before variables and inherited settings.
#[derive(Debug)]
pub struct PromptFile {
    pub head: Head,
    pub text: String,
    /// The body of a combined file.
    pub inner_reply: Option<Reply>,
}

impl PromptFile {
    /// `None` for a binary file, or an export.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = match files::read_text(path) {
            Ok(text) if is_binary(&text) || text.starts_with(PAGE_START) => return Ok(None),
            Err(_) if starts_binary(path) => return Ok(None),
            text => text?,
        };
        let document = Document::split(&text);
        let mut head = Head::read(&document, path)?;
        let (text, inner_reply) = match &head.prompt {
            Some(prompt) => (head::tidy(prompt), reply_in(&document, head.record.take().unwrap_or_default())),
            None if head.aish.is_some() => (document.literal(), None),
            None => (document.tidy(), None),
        };
        Ok(Some(Self { head, text, inner_reply }))
    }
}

/// What aish saved starts with front matter, and may then hold any character.
fn is_binary(text: &str) -> bool {
    !text.starts_with("---\n") && files::is_binary(text.as_bytes())
}

/// Tells an image or archive from text in an old encoding, which deserves an error.
fn starts_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    fs::File::open(path).and_then(|file| file.take(8000).read_to_end(&mut start)).is_ok()
        && (start.starts_with(b"%PDF") || start.iter().any(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)))
}

pub fn read_reply(path: &Path) -> Result<Option<Reply>> {
    let Some(text) = files::optional(files::read_text(path))? else { return Ok(None) };
    if is_binary(&text) {
        return Err(Error::Damaged { path: path.to_owned(), problem: "it holds no text".to_owned() });
    }
    let document = Document::split(&text);
    Ok(reply_in(&document, document.head(path)?))
}

/// Whether generating would change this file: it holds a reply as the model gave it, or will, or is an export.
pub fn is_generated(path: &Path) -> bool {
    let untouched = |reply: Option<Reply>| reply.is_none_or(|reply| !reply.is_edited());
    if path.as_os_str().as_encoded_bytes().ends_with(REPLY_SUFFIX.as_bytes()) {
        return read_reply(path).is_ok_and(untouched);
    }
    match PromptFile::read(path) {
        Ok(Some(file)) => file.head.prompt.is_some() && untouched(file.inner_reply),
        Ok(None) => files::read_text(path).is_ok_and(|text| text.starts_with(PAGE_START)),
        Err(_) => false,
    }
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

impl Reply {
    /// Records when a new reply came, what from, and what it said.
    pub fn seal(&mut self, inputs: Chain) {
        self.record.seconds = (self.record.seconds * 1e3).round() / 1e3;
        self.record.cost = self.record.cost.map(|cost| (cost * 1e9).round() / 1e9);
        self.record.time = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        self.record.inputs = Some(inputs.hex());
        self.record.written = Some(Chain::of(&self.text).hex());
    }

    fn as_file(&self) -> String {
        let yaml = if self.record == Record::default() { String::new() } else { head::lines(&self.record) };
        head::join(&yaml, &self.text)
    }
}

impl Exchange {
    pub fn is_combined(&self) -> bool {
        self.path == self.reply_path
    }

    /// The reply that is on disk now.
    pub(super) fn reply_now(&self) -> Result<Option<Reply>> {
        if !self.is_combined() {
            return read_reply(&self.reply_path);
        }
        let file = PromptFile::read(&self.path)?.filter(|file| file.head.prompt.is_some());
        let problem =
            || Error::Damaged { path: self.path.clone(), problem: "its prompt has gone".to_owned() };
        Ok(file.ok_or_else(problem)?.inner_reply)
    }

    /// Whether that is no longer the one that was read.
    pub fn reply_changed(&self) -> Result<bool> {
        Ok(self.reply_now()?.as_ref().map(|reply| &reply.text)
            != self.reply.as_ref().map(|reply| &reply.text))
    }

    /// Writes or removes the reply. The one before is kept in `.replaced`.
    pub fn replace_reply(&mut self, reply: Option<Reply>, write: Writer) -> Result<()> {
        if self.reply.is_some() || !self.is_combined() {
            keep_replaced(&self.reply_path)?;
        }
        self.reply = reply;
        self.write_reply(write)
    }

    /// Writes the reply as it is in memory, or removes it.
    pub fn write_reply(&self, write: Writer) -> Result<()> {
        let path = &self.reply_path;
        match &self.reply {
            _ if self.is_combined() => write_combined(path, self.reply.as_ref(), write)?,
            Some(reply) => write(path, reply.as_file().as_bytes())?,
            None => _ = files::optional(fs::remove_file(path).at("remove", path))?,
        }
        Ok(())
    }

    /// Moves the prompt into its front matter and the reply into its body. Both old files are kept in `.replaced`.
    pub fn combine(&mut self) -> Result<()> {
        keep_replaced(&self.path)?;
        write_combined(&self.path, self.reply.as_ref(), files::write_atomic)?;
        let separate = std::mem::replace(&mut self.reply_path, self.path.clone());
        keep_replaced(&separate)?;
        Ok(files::optional(fs::remove_file(&separate).at("remove", &separate)).map(drop)?)
    }
}

/// Keeps text that cannot be written to `path` in `.replaced`, and says where.
pub fn set_aside(path: &Path, text: &str) -> Result<PathBuf> {
    let aside = replaced_path(path)?;
    files::write_private(&aside, text.as_bytes())?;
    Ok(aside)
}

/// Gives `new` Windows line endings if `old` has them.
pub fn with_endings_of(old: &str, new: String) -> String {
    let windows = old.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    if windows { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new }
}

/// Makes `reply` the file's body, keeping the user's keys, comments and line endings.
fn write_combined(path: &Path, reply: Option<&Reply>, write: Writer) -> Result<()> {
    let old = files::read_text(path)?;
    let document = Document::split(&old);
    let mut yaml = document.yaml.unwrap_or_default().replace("\r\n", "\n");
    if Head::read(&document, path)?.prompt.is_none() {
        yaml = head::set(&yaml, "prompt", &head::block("prompt", &document.tidy()));
    }
    let recorded = reply.filter(|reply| reply.record != Record::default());
    let record = recorded.map_or_default(|reply| head::nested("aish-reply", &reply.record));
    let new = head::join(&head::set(&yaml, "aish-reply", &record), reply.map_or("", |reply| &reply.text));
    Ok(write(&resolve(path), with_endings_of(&old, new).as_bytes())?)
}

/// Keeps a copy of a file that is about to be replaced, if there is one, with the same mode.
pub fn keep_replaced(path: &Path) -> Result<()> {
    if path.is_file() {
        let copy = replaced_path(path)?;
        fs::copy(path, &copy).at("write", &copy)?;
    }
    Ok(())
}

fn replaced_path(path: &Path) -> Result<PathBuf> {
    let folder = path.with_file_name(REPLACED);
    if folder.is_symlink() {
        return Err(Error::Damaged { path: folder, problem: "it is a link; remove it".to_owned() });
    } else if !folder.is_dir() {
        files::private_dir(&folder)?;
        files::write_private(&folder.join(".gitignore"), b"*\n")?;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace(':', "");
    Ok(folder.join(format!("{time}-{}", &name[name.ceil_char_boundary(name.len().saturating_sub(200))..])))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Pieces of front matter as people write it, good and bad.
    const HEAD: &str = r"(prompt: (hi|'a\n  b'|\|\n  a\n\n  b|>-\n a|\|\+\n  a\n)\n|# note\n|\n|tags:\n- a\n|view:\n  a: 1\n|skip: false # é\n|\{a: 1\}\n|  b: 2\n|aish-reply:\n  cost: 1\n|\.\.\.\n|[:\[\t'-]){0,5}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 500, ..Default::default() })]

        #[test]
        fn combining_keeps_the_prompt_and_the_reply(
            head in HEAD,
            body in "(---\n|\n|  |a: b|é|#){0,5}",
            text in "(---\n|\n|  |a: b|é){0,5}x",
            windows: bool,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (path, file) = (folder.path().join("1.md"), format!("---\n{head}---\n{body}"));
            fs::write(&path, if windows { file.replace('\n', "\r\n") } else { file }).unwrap();
            let Ok(Some(before)) = PromptFile::read(&path) else { return Ok(()) };
            let mut reply = Reply { text, ..Reply::default() };
            reply.seal(Chain::default());
            write_combined(&path, Some(&reply), files::write_atomic).unwrap();
            let after = PromptFile::read(&path).unwrap().unwrap();
            prop_assert_eq!(after.text, before.text);
            prop_assert!(!after.inner_reply.unwrap().is_edited());
        }
    }
}
