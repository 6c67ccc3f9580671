//! An editor's prompt, as the line that a user would have typed.

use std::io::Write;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResource, EmbeddedResourceResource};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tempfile::NamedTempFile;

use super::markdown;
use crate::agent::{Error, Result, Session};
use crate::commands::{self, Line};
use crate::prompt;
use crate::support::files::At;
use crate::support::home;

/// Pasted images become files that the line mentions, so keep those until it has been sent.
pub fn read(blocks: Vec<ContentBlock>, session: &Session) -> Result<(Line, Vec<NamedTempFile>)> {
    // A file is a plain argument to a command, and an `@mention` in a message.
    let (mut command, mut message) = (String::new(), String::new());
    let (mut excerpts, mut images) = (Vec::new(), Vec::new());
    for block in blocks {
        let (name, attach) = match block {
            ContentBlock::Text(part) => {
                command += &part.text;
                message += &part.text;
                continue;
            }
            ContentBlock::ResourceLink(link) => {
                (name(&link.uri, session), link.uri.starts_with("file:") && !link.uri.contains('#'))
            }
            ContentBlock::Resource(EmbeddedResource {
                resource: EmbeddedResourceResource::TextResourceContents(resource),
                ..
            }) => {
                let (name, text) = (name(&resource.uri, session), markdown::fenced("", &resource.text));
                excerpts.push(prompt!("acp/attached", name = name, text = text));
                (name, false)
            }
            ContentBlock::Image(image) => {
                let file = save(&image.data)?;
                let name = file.path().to_string_lossy().into_owned();
                images.push(file);
                (name, true)
            }
            _ => return Err(Error::Usage("only text, images and files can be attached".to_owned())),
        };
        let space = if message.ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
        let mention = if name.contains(' ') { format!("\"{name}\"") } else { name.clone() };
        command += &format!("{space}{} ", shell_words::quote(&name));
        message += &format!("{space}{}{mention}", if attach { "@" } else { "" });
    }
    let whole = |text: &str| [vec![text.trim().to_owned()], excerpts].concat().join("\n\n");
    let line = match commands::parse(&command, false, &session.launch) {
        Line::Message(_) => Line::Message(whole(&message)),
        Line::Saved(saved, _) => {
            Line::Saved(saved, whole(message.trim().split_once(' ').map_or("", |(_, words)| words)))
        }
        line => line,
    };
    Ok((line, images))
}

fn save(base64: &str) -> Result<NamedTempFile> {
    let bytes = BASE64_STANDARD.decode(base64);
    let bytes = bytes.map_err(|error| Error::Usage(format!("the editor sent a broken image: {error}")))?;
    let mut file = NamedTempFile::with_prefix("image-").at("write in", &std::env::temp_dir())?;
    file.write_all(&bytes).at("write", file.path())?;
    Ok(file)
}

/// A file in the project goes by its relative path, which holds in the worktree too.
fn name(uri: &str, session: &Session) -> String {
    let url = reqwest::Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let Some((path, url)) = url.and_then(|url| Some((url.to_file_path().ok()?, url))) else {
        return uri.to_owned();
    };
    let path = home::resolve(&path);
    let path = path.trim_prefix(&session.launch.folder).to_string_lossy();
    let path = if path.is_empty() { "." } else { &path };
    url.fragment().map_or_else(|| path.to_owned(), |lines| format!("{path}#{lines}"))
}
