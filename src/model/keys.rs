//! Keys from the environment and from the user's private key file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::services::{Service, variable};
use crate::support::files::{self, At};
use crate::support::home::{Home, tilde};
use crate::support::sync::lock;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct KeyFile {
    version: u32,
    #[serde(default)]
    keys: Vec<SavedKey>,
}

/// A key is saved with its address, so that pointing a provider elsewhere does not take the key along.
#[derive(Serialize, Deserialize)]
struct SavedKey {
    provider: String,
    url: String,
    key: String,
}

pub struct Keys {
    folder: PathBuf,
    /// Keys given in this run, by provider. They outrank the environment, which the user cannot change now.
    fresh: Mutex<BTreeMap<String, String>>,
}

impl Keys {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.config.clone(), fresh: Mutex::default() }
    }

    /// Looks again at every request, so a key saved by another aish is picked up.
    pub fn get(&self, service: &Service) -> Result<Option<String>, Error> {
        if let Some(key) = lock(&self.fresh).get(&service.name) {
            return Ok(Some(key.clone()));
        }
        if let Some(key) = variable(&service.key_variable) {
            return checked(&key, &service.key_variable).map(Some);
        }
        let saved = self.read()?.into_iter().find(|saved| saved.is_for(service));
        saved.map(|saved| checked(&saved.key, &tilde(&self.path()))).transpose()
    }

    pub fn set(&self, service: &Service, key: &str) -> Result<(), Error> {
        let key = checked(key, "that")?;
        files::private_dir(&self.folder)?;
        let folder = std::fs::File::open(&self.folder).at("open", &self.folder)?;
        folder.lock().at("lock", &self.folder)?;
        let mut keys = self.read()?;
        keys.retain(|saved| !saved.is_for(service));
        keys.push(SavedKey { provider: service.name.clone(), url: service.url.clone(), key: key.clone() });
        let text = toml::to_string(&KeyFile { version: VERSION, keys }).map_err(std::io::Error::other);
        files::write_private(&self.path(), text.at("write", &self.path())?.as_bytes())?;
        lock(&self.fresh).insert(service.name.clone(), key);
        Ok(())
    }

    /// Every saved key. A file that cannot be read is reported when a key is needed from it.
    pub fn saved(&self) -> impl Iterator<Item = String> {
        self.read().unwrap_or_default().into_iter().map(|saved| saved.key)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("keys.toml")
    }

    fn read(&self) -> Result<Vec<SavedKey>, Error> {
        let path = self.path();
        let Some(text) = files::optional(files::read_text(&path))? else { return Ok(Vec::new()) };
        // The parser's own message would quote the line, key and all.
        match toml::from_str::<KeyFile>(&text) {
            Ok(file) if file.version <= VERSION => Ok(file.keys),
            Ok(_) => Err(Error::Setup(format!("{} is from a newer aish; upgrade aish", tilde(&path)))),
            Err(error) => {
                let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
                let line = memchr::memchr_iter(b'\n', before).count() + 1;
                Err(Error::Setup(format!(
                    "{} is damaged at line {line}; mend it, or delete it and use /set-key",
                    tilde(&path)
                )))
            }
        }
    }
}

impl SavedKey {
    fn is_for(&self, service: &Service) -> bool {
        self.provider == service.name && self.url == service.url
    }
}

fn checked(key: &str, source: &str) -> Result<String, Error> {
    let key = key.trim().trim_matches(['"', '\'']);
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Setup(format!(
            "{source} does not hold a key: a key is one word of ASCII letters, digits and signs; copy it again"
        )));
    }
    Ok(key.to_owned())
}
