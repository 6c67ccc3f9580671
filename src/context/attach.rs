//! Files, folders, images and PDFs that the user sends along with a message.

use std::path::Path;

use super::walk::Folder;
use super::{Masker, PathError, Place, Scope, excerpt, kinds};
use crate::conversation::Attachment;
use crate::model::{Media, Message};
use crate::prompt;
use crate::support::home::{self, tilde};
use crate::support::root::Root;
use crate::support::text;

/// The type of an attachment that is text: one or more files, each fenced under its name.
const TEXT: &str = "text/markdown";
const PDF: &str = "application/pdf";

const MAX_TEXT_BYTES: u64 = 2_000_000;
const MAX_IMAGE_BYTES: u64 = 5_000_000;
const MAX_PDF_BYTES: u64 = 20_000_000;
const MAX_FILES: usize = 1000;

/// Each message is written for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot attach {0}: there is no such file or folder")]
    Missing(String),
    #[error("cannot attach {0}: it leads out of the project or into .git; name the file itself with /add")]
    Escapes(String),
    #[error("cannot attach {0}: .aishignore lists it")]
    Hidden(String),
    #[error("cannot attach {0}: it is not text, a PNG, JPEG, GIF or WebP image, or a PDF")]
    Unknown(String),
    #[error("cannot attach {0}: it is larger than {limit}; attach a part of it", limit = text::size(*.1))]
    TooLarge(String, u64),
    #[error("cannot attach {0}: it has more than {MAX_FILES} files; attach a part of it")]
    TooMany(String),
    #[error("cannot attach {0}: {1}")]
    Unreadable(String, std::io::Error),
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        match error {
            PathError::Outside(name) | PathError::GitFolder(name) => Self::Escapes(name),
            PathError::Missing(name) => Self::Missing(name),
            PathError::NotAFile(name) => Self::Unknown(name),
            PathError::TooLarge(name, limit) => Self::TooLarge(name, limit),
            PathError::Io(name, cause) => Self::Unreadable(name, cause),
        }
    }
}

/// Something to attach, found and not yet read.
pub struct Target {
    /// From the project's root, or in full.
    pub name: String,
    pub is_outside: bool,
    scope: Scope,
    root: Root,
    place: Place,
}

/// An attachment's content. Text is masked.
pub struct Content {
    pub name: String,
    pub mime: &'static str,
    pub bytes: Vec<u8>,
}

impl Target {
    /// Finds `name` as the model would see it, or else, like a file that git ignores, in the user's folder.
    pub fn find(name: &str, scope: &Scope) -> Result<Self, Error> {
        let in_place = scope.roots.iter().map(|root| Root::in_place(&root.real)).collect();
        let full = scope.cwd.join(home::expand_tilde(name));
        let mut escapes = false;
        for scope in [scope.clone(), Scope { roots: in_place, cwd: scope.cwd.clone() }] {
            match scope.locate_existing(name) {
                Ok(place) if place.absolute().exists() => {
                    let mut roots = scope.roots.iter().rev();
                    let root = roots.find(|root| root.work == place.parts().0).cloned();
                    let root = root.ok_or_else(|| Error::Missing(name.to_owned()))?;
                    let name = Some(place.label()).filter(|name| !name.is_empty()).unwrap_or(".".to_owned());
                    return Ok(Self { name, is_outside: false, scope, root, place });
                }
                Err(PathError::Outside(_)) => escapes |= names_inside(&full, &scope),
                Err(PathError::GitFolder(_)) => escapes = true,
                _ => {}
            }
        }
        let real = full.canonicalize().map_err(|_| Error::Missing(name.to_owned()))?;
        if escapes {
            return Err(Error::Escapes(name.to_owned()));
        }
        let folder = real.parent().filter(|_| !real.is_dir()).unwrap_or(&real);
        let (scope, root) = (Scope::of(folder), Root::in_place(folder));
        let mut place = scope.within(&root, real.trim_prefix(folder));
        place.name = tilde(&real).into();
        Ok(Self { name: place.label(), is_outside: true, scope, root, place })
    }

    /// Whether it is an image or a PDF.
    pub fn is_media(&self) -> bool {
        self.place
            .read_at_most(MAX_PDF_BYTES)
            .ok()
            .flatten()
            .is_some_and(|bytes| media_type(&bytes).is_some())
    }

    pub fn read(&self, masker: &Masker) -> Result<Content, Error> {
        let name = self.name.clone();
        let hidden = || Error::Hidden(name.clone());
        let (_, path) = self.place.parts();
        let root = Folder::root(&self.root).ok_or_else(|| Error::Missing(name.clone()))?;
        if self.place.absolute().is_dir() {
            let folder = root.reach(path).ok_or_else(hidden)?;
            return Ok(Content::text(name, &self.files_in(folder, masker)?));
        }
        if root.hides_file(path) {
            return Err(hidden());
        }
        let bytes = self.place.read_at_most(MAX_PDF_BYTES)?.ok_or_else(|| Error::Missing(name.clone()))?;
        let mime = media_type(&bytes);
        let limit = match mime {
            Some(PDF) => MAX_PDF_BYTES,
            Some(_) => MAX_IMAGE_BYTES,
            None => MAX_TEXT_BYTES,
        };
        match (mime, excerpt::text_of(&bytes)) {
            (None, None) => Err(Error::Unknown(name)),
            _ if bytes.len() as u64 > limit => Err(Error::TooLarge(name, limit)),
            (Some(mime), _) => Ok(Content { name, mime, bytes }),
            (None, Some(text)) => Ok(Content::text(name.clone(), &fenced(&name, &text, masker))),
        }
    }

    /// The text files that are not ignored, and the names of the other files.
    fn files_in(&self, folder: Folder, masker: &Masker) -> Result<String, Error> {
        let (mut parts, mut left_out, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (folder, listing) in folder.breadth_first(usize::MAX) {
            for file in listing.files.iter().filter_map(|name| folder.entry(name)) {
                let place = self.scope.within(&self.root, &file.path);
                let name = if self.is_outside { tilde(&place.absolute()) } else { place.label() };
                let content = kinds::is_worth_reading(&name).then(|| place.read_at_most(MAX_TEXT_BYTES));
                let content = content.and_then(Result::ok).flatten();
                match content.as_deref().and_then(excerpt::text_of) {
                    Some(text) => {
                        bytes += text.len() as u64;
                        parts.push(fenced(&name, &text, masker));
                    }
                    None => left_out.push(name),
                }
                if bytes > MAX_TEXT_BYTES {
                    return Err(Error::TooLarge(self.name.clone(), MAX_TEXT_BYTES));
                } else if parts.len() + left_out.len() > MAX_FILES {
                    return Err(Error::TooMany(self.name.clone()));
                }
            }
        }
        if !left_out.is_empty() {
            parts.push(prompt!("attach/left-out", files = text::list(left_out, 50)));
        }
        Ok(parts.join("\n\n"))
    }
}

/// Whether `path` looks as if it were in a project, before any link is followed.
fn names_inside(path: &Path, scope: &Scope) -> bool {
    let plain = home::without_dots(path);
    scope.roots.iter().any(|root| plain.starts_with(&root.real))
}

fn fenced(name: &str, text: &str, masker: &Masker) -> String {
    excerpt::fenced(name, &masker.mask_file(name, text).replace("\r\n", "\n"))
}

/// By the first bytes, since services refuse an image whose name misleads.
fn media_type(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [b'%', b'P', b'D', b'F', b'-', ..] => PDF,
        _ => return None,
    })
}

impl Content {
    fn text(name: String, files: &str) -> Self {
        Self { name, mime: TEXT, bytes: prompt!("attach/text", files = files).into_bytes() }
    }

    pub fn tokens(&self) -> usize {
        estimate(self.mime, &self.bytes)
    }
}

pub(super) fn media_tokens(media: &Media) -> usize {
    estimate(&media.mime, &media.data)
}

/// Services scale an image to about the same size, and read a PDF's page as an image and its text.
fn estimate(mime: &str, bytes: &[u8]) -> usize {
    const IMAGE: usize = 1600;
    const PAGE: usize = 2000;
    match mime {
        TEXT => text::tokens(&String::from_utf8_lossy(bytes)),
        // Pages in compressed object streams cannot be counted this way. The server's count decides then.
        PDF => PAGE * memchr::memmem::find_iter(bytes, "/MediaBox").count().max(1),
        _ => IMAGE,
    }
}

/// Puts a saved attachment before the rest of `message`.
pub fn add_to(message: &mut Message, attachment: &Attachment, bytes: Vec<u8>, masker: &Masker) {
    let Attachment { name, mime, .. } = attachment;
    if mime == TEXT {
        prepend(message, &masker.mask(&String::from_utf8_lossy(&bytes)));
    } else {
        message.media.insert(0, Media { name: name.clone(), mime: mime.clone(), data: bytes.into() });
    }
}

pub(super) fn prepend(message: &mut Message, text: &str) {
    if !text.is_empty() {
        message.text = format!("{text}\n\n{}", message.text).into();
    }
}
