//! Picks a model's files from a Hugging Face repository, and remembers them for use offline.

use std::path::{Component, Path};
use std::time::Duration;

use reqwest::{RequestBuilder, Url};
use serde::{Deserialize, Serialize};

use super::Weights;
use super::download::{Download, Stop};
use crate::model::error::{Error, Failure, Fault};
use crate::model::http;
use crate::model::retry::Tries;
use crate::model::services::variable;
use crate::support::files::{self, At};
use crate::support::user::User;
use crate::support::{home, text};

/// Used when no quantisation is named, best first for a laptop.
const USUAL: [&str; 4] = ["q4_k_m", "q4_0", "q5_k_m", "q8_0"];

pub struct Repository {
    name: String,
    /// A quantisation, such as `q8_0`, or a file's name, in lower case.
    wanted: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Listed {
    path: String,
    /// Only large files have it, as all models are.
    lfs: Option<Large>,
}

#[derive(Clone, Debug, Deserialize)]
struct Large {
    /// SHA-256.
    oid: String,
    size: u64,
}

/// Paths in the repository.
#[derive(Serialize, Deserialize)]
struct Choice {
    /// A large model comes in several.
    parts: Vec<String>,
    projector: Option<String>,
}

impl Repository {
    pub fn parse(spec: &str) -> Result<Self, Error> {
        let spec = spec
            .trim_start_matches("https://")
            .trim_start_matches("huggingface.co/")
            .trim_start_matches("hf.co/");
        let (name, wanted) = spec.split_once(':').map_or((spec, None), |(name, wanted)| (name, Some(wanted)));
        let is_word = |word: &str| {
            word.starts_with(char::is_alphanumeric)
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name)) {
            return Err(Error::Setup(format!(
                "`{spec}` is neither a GGUF file nor a Hugging Face repository; write local:OWNER/NAME or local:./FILE.gguf"
            )));
        }
        Ok(Self { name: name.to_owned(), wanted: wanted.map(str::to_ascii_lowercase) })
    }

    /// Downloads whatever is not in `models` yet.
    pub async fn fetch(&self, models: &Path, retry: Duration, user: &dyn User) -> Result<Weights, Error> {
        let folder = models.join(&self.name);
        let wanted = self.wanted.as_deref().unwrap_or_default();
        let record = folder.join(format!(".{}.json", &home::fingerprint(wanted.as_bytes())[..10]));
        let known = std::fs::read(&record).ok().and_then(|json| serde_json::from_slice::<Choice>(&json).ok());
        if let Some(weights) = known.and_then(|choice| choice.within(&folder)) {
            return Ok(weights);
        }
        let mut tries = Tries::new(retry);
        loop {
            match self.download(&folder, user).await {
                Ok(choice) => {
                    files::write_atomic(&record, &serde_json::to_vec(&choice).at("write", &record)?)?;
                    let gone =
                        || Error::Local(format!("{} was removed meanwhile; try again", folder.display()));
                    return choice.within(&folder).ok_or_else(gone);
                }
                Err(Stop::Fatal(error)) => return Err(error),
                Err(Stop::Failed { failure, advanced }) => {
                    // A download that is getting somewhere may break as often as it likes.
                    if advanced {
                        tries = Tries::new(retry);
                    }
                    let failure = failure.tidy(variable("HF_TOKEN").as_slice());
                    tries.wait(failure, user).await.map_err(|failure| self.error(&failure))?;
                }
            }
        }
    }

    async fn download(&self, folder: &Path, user: &dyn User) -> Result<Choice, Stop> {
        let listing = get(&format!("api/models/{}/tree/main", self.name))?.query(&[("recursive", "true")]);
        let listing = http::accepted(listing.send().await).await?.json::<Vec<Listed>>().await;
        let listing = listing.map_err(|error| Failure::transport(&error))?;
        let choice = self.choose(&listing).map_err(Stop::Fatal)?;
        for Listed { path, lfs } in
            listing.iter().filter(|file| choice.paths().any(|path| *path == file.path))
        {
            let Some(Large { oid, size }) = lfs else { continue };
            let request = get(&format!("{}/resolve/main/{path}", self.name))?;
            Download { to: &folder.join(path), size: *size, sha256: oid }.run(request, user).await?;
        }
        Ok(choice)
    }

    fn choose(&self, listing: &[Listed]) -> Result<Choice, Error> {
        let is_inside =
            |path: &str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let usable = listing
            .iter()
            .filter(|file| file.lfs.is_some() && file.path.ends_with(".gguf") && is_inside(&file.path));
        let (projectors, mut models): (Vec<&str>, Vec<&str>) =
            usable.map(|file| file.path.as_str()).partition(|path| path.contains("mmproj"));
        models.sort_by_key(|path| (path.len(), *path));
        let named =
            |wanted: &str| models.iter().copied().find(|path| has_word(&path.to_ascii_lowercase(), wanted));
        let first = match &self.wanted {
            Some(wanted) => named(wanted),
            None => {
                USUAL.into_iter().find_map(named).or(models.first().copied().filter(|_| models.len() == 1))
            }
        };
        let first = first.ok_or_else(|| {
            let name = &self.name;
            Error::Setup(match models.is_empty() {
                true => format!("{name} holds no GGUF file; look for a repository whose name ends in -GGUF"),
                false => format!(
                    "name one of the files in {name}, as local:{name}:FILE: {}",
                    text::list(&models, 12)
                ),
            })
        })?;
        let parts = match first.split_once("-00001-of-") {
            Some((stem, _)) => models.iter().filter(|path| path.starts_with(&format!("{stem}-0"))).collect(),
            None => vec![&first],
        };
        let projector = projectors.iter().min_by_key(|path| !has_word(&path.to_ascii_lowercase(), "f16"));
        Ok(Choice {
            parts: parts.iter().map(ToString::to_string).collect(),
            projector: projector.map(ToString::to_string),
        })
    }

    fn error(&self, failure: &Failure) -> Error {
        let advice = match failure.fault {
            Fault::Down | Fault::Certificate => "Check the connection, then /retry: the download resumes.",
            _ => {
                "Check the name, set HF_TOKEN if the repository is gated, or name a file, as in local:./FILE.gguf."
            }
        };
        Error::Local(format!("cannot download {}: {failure}\n{advice}", self.name))
    }
}

impl Choice {
    fn paths(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().chain(&self.projector)
    }

    fn within(&self, folder: &Path) -> Option<Weights> {
        let projector = self.projector.as_ref().map(|path| folder.join(path));
        let weights = Weights { model: folder.join(self.parts.first()?), projector };
        self.paths().all(|path| folder.join(path).is_file()).then_some(weights)
    }
}

/// So that `f16` does not find `bf16`, nor `q4_k` find `q4_k_m`.
fn has_word(path: &str, word: &str) -> bool {
    path.match_indices(word).any(|(at, _)| {
        !path[..at].ends_with(char::is_alphanumeric)
            && !path[at + word.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

fn get(path: &str) -> Result<RequestBuilder, Stop> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let bad =
        || Stop::Fatal(Error::Setup("HF_ENDPOINT is not a web address; correct or unset it".to_owned()));
    let mut url = Url::parse(&endpoint).map_err(|_| bad())?;
    url.path_segments_mut().map_err(|()| bad())?.pop_if_empty().extend(path.split('/'));
    let request = http::downloader(&endpoint)?.get(url);
    Ok(variable("HF_TOKEN").into_iter().fold(request, RequestBuilder::bearer_auth))
}
