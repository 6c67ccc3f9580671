//! What executables and MCP servers have in common.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::process::Environment;
use crate::prompt;
use crate::support::text;

/// The most that one answer may hold, before it is trimmed for the model.
pub(super) const MAX_ANSWER_BYTES: usize = 16_000_000;

pub(super) type Arguments = Map<String, Value>;

/// What goes back to the model, once trimmed and masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub ok: bool,
    pub text: String,
}

impl Answer {
    pub fn failed(text: String) -> Self {
        Self { ok: false, text }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// Why a plugin gave no answer of its own.
#[derive(Debug)]
pub(super) enum Fault {
    NoStart(String),
    /// With the end of what it wrote to stderr.
    Crashed(String),
    Failed(String),
    Flood,
    Timeout(Duration),
}

impl Fault {
    pub fn explain(&self, plugin: &str) -> String {
        match self {
            Self::NoStart(cause) => prompt!("assistants/tools/no-start", plugin = plugin, cause = cause),
            Self::Crashed(log) => prompt!("assistants/tools/crashed", plugin = plugin, log = log),
            Self::Failed(cause) => prompt!("assistants/tools/failed", plugin = plugin, cause = cause),
            Self::Flood => {
                prompt!("assistants/tools/flood", plugin = plugin, size = text::size(MAX_ANSWER_BYTES as u64))
            }
            Self::Timeout(time) => {
                prompt!("assistants/tools/timeout", plugin = plugin, time = text::duration(*time))
            }
        }
    }
}

/// Dropping one of these futures abandons the work.
#[async_trait::async_trait]
pub(super) trait Plugin: Send + Sync {
    /// Changes when its tools may have.
    fn version(&self) -> String;

    async fn list(&mut self, folder: &Path, env: &Environment) -> Result<Vec<Tool>, Fault>;

    async fn call(
        &mut self,
        tool: &str,
        arguments: Arguments,
        folder: &Path,
        env: &Environment,
    ) -> Result<Answer, Fault>;

    /// Whether it keeps running between calls, and is running now.
    fn is_running(&self) -> bool {
        false
    }

    async fn stop(&mut self) {}
}
