//! Hides credentials in text that is sent to a model or saved.
//!
//! A secret becomes `[masked:NAME]`. Masking keeps the number of lines, so line numbers stay true.

mod files;
mod shapes;
mod variables;

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

pub(super) use files::holds_secrets;
use variables::{Reach, Rule};

use crate::support::home::expand_tilde;

const OPENING: &str = "[masked:";

/// Share one through an `Arc`: every method takes `&self`.
#[derive(Default)]
pub struct Masker {
    known: RwLock<Vec<Known>>,
    /// Whether the folders below the roots have been searched since the last refresh.
    has_searched: AtomicBool,
}

struct Known {
    name: String,
    /// The name, numbered when several values have had it.
    label: String,
    value: String,
    reach: Reach,
}

/// A secret's place in a text.
struct Found {
    at: Range<usize>,
    label: String,
}

impl Found {
    fn mask(&self) -> String {
        format!("{OPENING}{}]", self.label)
    }
}

impl Masker {
    /// Knows the credentials in this process's environment and in the `.env` files of `folders`.
    pub fn new(folders: &[PathBuf]) -> Self {
        let masker = Self::default();
        masker.refresh(folders);
        for (name, value) in std::env::vars_os() {
            masker.consider(&name.to_string_lossy(), &value.to_string_lossy(), Rule::Named);
        }
        masker
    }

    /// Reads the `.env` files in `folders` again. Values that have left them stay masked.
    pub fn refresh(&self, folders: &[PathBuf]) {
        self.has_searched.store(false, Ordering::Relaxed);
        self.learn_files(files::near(folders, 0));
    }

    /// Reads the `.env` files below `folders` too, once for each refresh. Start-up does not wait for this.
    pub fn search(&self, folders: &[PathBuf]) {
        if !self.has_searched.swap(true, Ordering::Relaxed) {
            self.learn_files(files::near(folders, usize::MAX));
        }
    }

    /// Reads the `.env` files that `script` names, which it may just have made, and those in `folder`, where it ran.
    pub fn learn_from_script(&self, script: &str, folder: &Path) {
        let words = script.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=".contains(c));
        let named = words.filter(|word| word.rsplit('/').next().is_some_and(holds_secrets));
        self.learn_files(named.map(|name| folder.join(expand_tilde(name))).collect());
        self.learn_files(files::near(&[folder.to_owned()], 0));
    }

    fn learn_files(&self, paths: Vec<PathBuf>) {
        for path in paths {
            files::read(&path).inspect(|text| self.learn_from(&path.to_string_lossy(), text));
        }
    }

    /// Takes in the values of a file that is about to be shown, if it is one of secrets.
    pub fn learn_from(&self, path: &str, text: &str) {
        let Some(name) = path.rsplit('/').next().filter(|name| holds_secrets(name)) else { return };
        // The ids of cloud resources look random too, and commands need them.
        let rule = if name.contains(".tfvars") { Rule::Named } else { Rule::NamedOrRandom };
        for (name, value) in variables::assignments(text) {
            self.consider(name, value, rule);
        }
        for (column, value) in name.contains(".csv").then(|| variables::cells(text)).into_iter().flatten() {
            self.consider(&column.replace(' ', "_"), value, Rule::Named);
        }
    }

    /// Masks a whole file. Do this before cutting it: a key's middle lines do not look like a key.
    pub fn mask_file<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        self.learn_from(path, text);
        self.mask(text)
    }

    /// Adds a value that is known to be a credential, such as a stored API key.
    pub fn add(&self, name: &str, value: &str) {
        if let Some(reach) = variables::reach_of_credential(value.trim()) {
            self.remember(name, value.trim(), reach);
        }
    }

    fn consider(&self, name: &str, value: &str, rule: Rule) {
        for (value, reach) in variables::secrets(name, value, rule) {
            self.remember(name, value, reach);
        }
    }

    /// Programs print a value in JSON and in URLs too.
    fn remember(&self, name: &str, value: &str, reach: Reach) {
        let json = serde_json::Value::from(value).to_string();
        let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        for spelling in [value, &json[1..json.len() - 1], &value.bytes().map(encode).collect::<String>()] {
            self.remember_spelling(name, spelling, reach);
        }
    }

    fn remember_spelling(&self, name: &str, value: &str, reach: Reach) {
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        if known.iter().any(|old| old.value == value && (old.name == name || old.reach == Reach::Anywhere)) {
            return;
        }
        let label = match known.iter().filter(|old| old.name == name).count() {
            0 => name.to_owned(),
            earlier => format!("{name}-{}", earlier + 1),
        };
        known.push(Known { name: name.to_owned(), label, value: value.to_owned(), reach });
    }

    /// `text` with each secret replaced by its mask. Masking twice changes nothing more.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in found {
            masked.extend([&text[copied..secret.at.start], &secret.mask()]);
            copied = secret.at.end;
        }
        Cow::Owned(masked + &text[copied..])
    }

    /// Puts back the values behind the masks in `text`, which is meant for a file that holds `original`.
    ///
    /// Only that file's own secrets come back, or a model could copy any secret to where a block can
    /// read it. The error is a mask that stands for none of them.
    pub fn restore<'a>(&self, text: &'a str, original: &str) -> Result<Cow<'a, str>, String> {
        if !text.contains(OPENING) {
            return Ok(Cow::Borrowed(text));
        }
        let own = self.find(original);
        let mut restored = String::with_capacity(text.len());
        let mut copied = 0;
        for at in masks(text) {
            let mask = &text[at.clone()];
            let mut values = own.iter().filter(|own| own.mask() == mask).map(|own| &original[own.at.clone()]);
            let value = match values.next() {
                Some(value) if values.all(|other| other == value) => value,
                None if original.contains(mask) => mask,
                _ => return Err(mask.to_owned()),
            };
            restored.extend([&text[copied..at.start], value]);
            copied = at.end;
        }
        Ok(Cow::Owned(restored + &text[copied..]))
    }

    /// The first mask in `text`.
    pub fn mask_in(text: &str) -> Option<&str> {
        masks(text).next().map(|at| &text[at])
    }

    /// The secrets in `text`, in order and apart.
    fn find(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        for known in self.known.read().unwrap_or_else(PoisonError::into_inner).iter() {
            let starts = memchr::memmem::find_iter(text.as_bytes(), &known.value);
            let places = starts.map(|start| start..start + known.value.len());
            let secret = places.filter(|at| known.reach.covers(&known.name, text, at));
            found.extend(secret.map(|at| Found { at, label: known.label.clone() }));
        }
        shapes::find(text, &mut found);
        if found.is_empty() {
            return found;
        }
        let masked: Vec<_> = masks(text).collect();
        found.retain(|secret| {
            let next = masked.partition_point(|mask| mask.end <= secret.at.start);
            masked.get(next).is_none_or(|mask| secret.at.end <= mask.start)
        });
        found.sort_by_key(|secret| (secret.at.start, std::cmp::Reverse(secret.at.end)));
        found.dedup_by(|later, earlier| {
            let overlaps = later.at.start < earlier.at.end;
            if overlaps {
                earlier.at.end = earlier.at.end.max(later.at.end);
            }
            overlaps
        });
        found
    }
}

/// Where `text` holds masks.
fn masks(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let label = start + OPENING.len();
        let end = label + text[label..].find(|c| !variables::is_name_char(c))?;
        (end > label && text[end..].starts_with(']')).then_some(start..end + 1)
    })
}
