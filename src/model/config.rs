//! The `[providers]` and `[prices]` tables of the user's `config.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::catalog::Price;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    /// New services, and changes to the built-in ones.
    pub providers: BTreeMap<String, ProviderConfig>,
    /// By `PROVIDER:NAME`.
    pub prices: BTreeMap<String, Price>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProviderConfig {
    #[serde(alias = "base-url", alias = "base_url")]
    pub url: Option<String>,
    pub api: Option<Api>,
    /// The environment variable that holds the key.
    pub key_variable: Option<String>,
    /// The context window of its models, in tokens.
    pub window: Option<u64>,
    /// How long a reply may be silent before it counts as stalled.
    pub stall_seconds: Option<f64>,
    /// How long the waits between tries take in all.
    pub retry_seconds: Option<f64>,
}

/// How a service is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Ollama,
    Bedrock,
    #[serde(skip)]
    Local,
    #[serde(skip)]
    Replay,
}
