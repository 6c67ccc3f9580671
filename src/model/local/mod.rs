//! `local:` runs a GGUF model on this machine, with everything that takes: llama.cpp, the download, the server.

mod download;
mod hub;
mod install;
mod server;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Mutex;

use self::hub::Repository;
use self::server::Server;
use super::error::{Error, Failure, Fault};
use super::services::LAPTOP_WINDOW;
use super::types::Request;
use super::wire::chat::Chat;
use super::wire::{Pieces, Provider, Target};
use crate::support::home::{self, Home};
use crate::support::user::User;

/// Whether a name is a path, rather than a repository's `OWNER/NAME[:QUANT]`.
pub fn is_file(name: &str) -> bool {
    name.starts_with(['/', '.', '~']) || name.ends_with(".gguf") && !name.contains(':')
}

enum Source {
    File(PathBuf),
    Hub(Repository),
}

/// The files that llama-server is given.
struct Weights {
    model: PathBuf,
    /// What lets a model see images.
    projector: Option<PathBuf>,
}

pub struct Local {
    source: Source,
    cache: PathBuf,
    server: Mutex<Option<Server>>,
    /// 0 until the server has said.
    window: AtomicU64,
}

impl Local {
    pub fn new(name: &str, home: &Home) -> Result<Self, Error> {
        let source = match home::expand_tilde(name) {
            _ if !is_file(name) => Source::Hub(Repository::parse(name)?),
            file if file.is_file() => Source::File(file),
            _ => {
                return Err(Error::Setup(format!(
                    "there is no file {name}; name a GGUF file, or a repository as OWNER/NAME"
                )));
            }
        };
        Ok(Self { source, cache: home.cache.clone(), server: Mutex::default(), window: 0.into() })
    }
}

#[async_trait::async_trait]
impl Provider for Local {
    async fn prepare(&self, target: &Target, user: &dyn User) -> Result<(), Error> {
        let mut server = self.server.lock().await;
        if server.as_mut().is_some_and(Server::is_running) {
            return Ok(());
        }
        let program = install::llama_server(&self.cache, user).await?;
        let weights = match &self.source {
            Source::File(file) => Weights { model: file.clone(), projector: None },
            Source::Hub(repository) => {
                repository.fetch(&self.cache.join("models"), target.service.retry, user).await?
            }
        };
        let window = target.service.window.unwrap_or(LAPTOP_WINDOW);
        let started = Server::start(&program, &weights, window, target.service.stall, user).await?;
        self.window.store(started.window, Relaxed);
        *server = Some(started);
        Ok(())
    }

    fn window(&self) -> Option<u64> {
        Some(self.window.load(Relaxed)).filter(|window| *window > 0)
    }

    async fn stream(
        &self,
        target: &Target,
        _: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let address =
            self.server.lock().await.as_ref().map(|server| (server.url.clone(), server.key.clone()));
        let (url, key) = address.ok_or_else(|| Failure::new(Fault::Down, "llama-server is not running"))?;
        let mut target = target.clone();
        target.service.url = format!("{url}/v1");
        Chat.stream(&target, Some(&key), request).await
    }
}

/// The last lines of a program's output, where it says why it failed.
fn last_lines(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(8)..].join("\n")
}
