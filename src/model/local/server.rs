//! A private llama-server that cannot outlive aish.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::{Child, Command};

use super::{Weights, last_lines};
use crate::model::error::Error;
use crate::model::http;
use crate::model::retry::ClearProgress;
use crate::support::files::At;
use crate::support::home::{random_token, tilde};
use crate::support::text;
use crate::support::user::{Progress, User};

/// Runs its arguments until they end or its input closes, then ends its own process group.
/// The kernel closes that pipe however aish ends, even by `kill -9`.
const WATCHDOG: &str = r#"exec 3<&0
"$@" 3<&- </dev/null &
server=$!
{ read -r _ <&3; kill -s KILL 0; } &
wait "$server"
kill -s KILL 0"#;

pub struct Server {
    pub url: String,
    pub key: String,
    pub window: u64,
    /// Dropping it closes the pipe.
    watchdog: Child,
    log: File,
}

impl Server {
    /// Returns once the model is loaded.
    pub async fn start(
        program: &Path,
        weights: &Weights,
        window: u64,
        patience: Duration,
        user: &dyn User,
    ) -> Result<Self, Error> {
        let _clear = ClearProgress(user);
        let model = tilde(&weights.model);
        let name = weights.model.file_name().unwrap_or_default().display();
        user.progress(Some(Progress { label: format!("Loading {name}"), fraction: None }));
        let mut server = Self::spawn(program, weights, window).at("start", program)?;
        let outcome = match tokio::time::timeout(patience, server.ready()).await {
            Ok(true) => return Ok(server),
            Ok(false) => "stopped".to_owned(),
            Err(_) => format!("was not ready after {}", text::duration(patience)),
        };
        let mut log = Vec::new();
        _ = server.log.rewind().and_then(|()| server.log.read_to_end(&mut log));
        Err(Error::Local(format!(
            "llama-server {outcome} while loading {model}:\n{}\n\
             Check that the file is a whole GGUF model that fits in memory, and that llama.cpp is newer than it.",
            last_lines(&log)
        )))
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.watchdog.try_wait(), Ok(None))
    }

    fn spawn(program: &Path, weights: &Weights, window: u64) -> io::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let (key, log) = (random_token()?, tempfile::tempfile()?);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, "aish"]).arg(program).arg("--model").arg(&weights.model);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--ctx-size", &window.to_string()]);
        command.args(["--parallel", "1", "--jinja"]);
        if let Some(projector) = &weights.projector {
            command.arg("--mmproj").arg(projector);
        }
        // Other users can read a command line, but not an environment.
        command.env("LLAMA_API_KEY", &key);
        // A group of its own also keeps Ctrl-C at the terminal from reaching it.
        command.process_group(0).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        Ok(Self { url: format!("http://127.0.0.1:{port}"), key, window, watchdog: command.spawn()?, log })
    }

    /// False if it stops first.
    async fn ready(&mut self) -> bool {
        while self.is_running() {
            if let Some(window) = self.loaded_window().await {
                self.window = window;
                return true;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        false
    }

    /// Less than was asked for, if the model was trained on less.
    async fn loaded_window(&self) -> Option<u64> {
        let request = http::client(&self.url).ok()?.get(format!("{}/props", self.url)).bearer_auth(&self.key);
        let properties: Value = request.send().await.ok()?.error_for_status().ok()?.json().await.ok()?;
        Some(properties["default_generation_settings"]["n_ctx"].as_u64().unwrap_or(self.window))
    }
}
