//! The services that aish knows, as data, and what the user's settings make of them.

use std::time::Duration;

use reqwest::Url;

use super::config::{Api, Config, ProviderConfig};
use super::error::Error;
use super::http;

const OPENAI_URL: &str = "https://api.openai.com/v1";

/// The window of a model on the user's machine: room for real work, in memory that a laptop has.
pub const LAPTOP_WINDOW: u64 = 32_768;

/// How a Chat Completions service is asked to reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thinking {
    /// `"reasoning_effort": LEVEL`
    Effort,
    /// `"reasoning": {"effort": LEVEL}`
    Nested,
    /// `"thinking": {"type": "enabled"}`
    Switch,
    /// `"chat_template_kwargs": {"enable_thinking": true}`, and the level.
    Template,
}

/// One row of the table. Empty text stands for none.
#[derive(Clone, Copy, Debug)]
pub struct Preset {
    pub name: &'static str,
    pub api: Api,
    pub url: &'static str,
    pub url_variable: &'static str,
    pub key_variable: &'static str,
    /// What the keys it issues begin with.
    pub key_prefix: &'static str,
    pub default_model: &'static str,
    pub thinking: Thinking,
    /// Whether it accepts `stream_options`.
    pub usage_option: bool,
}

const COMPATIBLE: Preset = Preset {
    name: "",
    api: Api::Chat,
    url: "",
    url_variable: "",
    key_variable: "",
    key_prefix: "",
    default_model: "",
    thinking: Thinking::Effort,
    usage_option: true,
};

/// In the order in which keys and running servers are looked for.
pub const PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        api: Api::Anthropic,
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variable: "ANTHROPIC_API_KEY",
        key_prefix: "sk-ant-",
        default_model: "claude-sonnet",
        ..COMPATIBLE
    },
    Preset {
        name: "openai",
        api: Api::Responses,
        url: OPENAI_URL,
        url_variable: "OPENAI_BASE_URL",
        key_variable: "OPENAI_API_KEY",
        key_prefix: "sk-proj-",
        default_model: "gpt",
        ..COMPATIBLE
    },
    Preset {
        name: "openrouter",
        url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        key_prefix: "sk-or-",
        default_model: "openrouter/auto",
        thinking: Thinking::Nested,
        ..COMPATIBLE
    },
    Preset {
        name: "gemini",
        url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: "GEMINI_API_KEY",
        key_prefix: "AIza",
        default_model: "gemini-flash-latest",
        ..COMPATIBLE
    },
    Preset {
        name: "deepseek",
        url: "https://api.deepseek.com/v1",
        key_variable: "DEEPSEEK_API_KEY",
        default_model: "deepseek-flash",
        thinking: Thinking::Switch,
        ..COMPATIBLE
    },
    Preset {
        name: "groq",
        url: "https://api.groq.com/openai/v1",
        key_variable: "GROQ_API_KEY",
        key_prefix: "gsk_",
        default_model: "openai/gpt-oss-120b",
        ..COMPATIBLE
    },
    Preset {
        name: "mistral",
        url: "https://api.mistral.ai/v1",
        key_variable: "MISTRAL_API_KEY",
        default_model: "mistral-medium-latest",
        usage_option: false,
        ..COMPATIBLE
    },
    Preset {
        name: "bedrock",
        api: Api::Bedrock,
        key_variable: "AWS_BEARER_TOKEN_BEDROCK",
        key_prefix: "ABSK",
        default_model: "claude-sonnet",
        ..COMPATIBLE
    },
    Preset {
        name: "ollama",
        api: Api::Ollama,
        url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        ..COMPATIBLE
    },
    Preset {
        name: "lmstudio",
        url: "http://127.0.0.1:1234/v1",
        url_variable: "LMSTUDIO_BASE_URL",
        ..COMPATIBLE
    },
    Preset {
        name: "llama-server",
        url: "http://127.0.0.1:8080/v1",
        url_variable: "LLAMA_SERVER_BASE_URL",
        key_variable: "LLAMA_API_KEY",
        thinking: Thinking::Template,
        ..COMPATIBLE
    },
    Preset {
        name: "vllm",
        url: "http://127.0.0.1:8000/v1",
        url_variable: "VLLM_BASE_URL",
        key_variable: "VLLM_API_KEY",
        thinking: Thinking::Template,
        ..COMPATIBLE
    },
    Preset {
        name: "local",
        api: Api::Local,
        default_model: "qwen",
        thinking: Thinking::Template,
        ..COMPATIBLE
    },
    Preset { name: "replay", api: Api::Replay, default_model: "tour", ..COMPATIBLE },
];

/// A preset with the user's settings and environment applied.
#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    pub preset: Preset,
    pub api: Api,
    /// Without a final slash. Empty for a service that finds its own address.
    pub url: String,
    pub key_variable: String,
    pub window: Option<u64>,
    pub stall: Duration,
    pub retry: Duration,
}

impl Service {
    /// `None` when neither the table nor the settings have the name.
    pub fn find(name: &str, config: &Config) -> Result<Option<Self>, Error> {
        let preset = PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name));
        let own = config.providers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        if preset.is_none() && own.is_none() {
            return Ok(None);
        }
        let own = own.map_or_default(|(_, own)| own.clone());
        Self::new(name.to_ascii_lowercase(), *preset.unwrap_or(&COMPATIBLE), own).map(Some)
    }

    fn new(name: String, preset: Preset, own: ProviderConfig) -> Result<Self, Error> {
        let api = own.api.unwrap_or(preset.api);
        let url = match (variable(preset.url_variable), own.url) {
            (Some(url), _) => address(&url, api, preset.url_variable)?,
            (None, Some(url)) => address(&url, api, &format!("providers.{name}.url"))?,
            (None, None) if preset.name.is_empty() && api != Api::Bedrock => {
                return Err(Error::Setup(format!("[providers.{name}] in config.toml needs a url")));
            }
            (None, None) => preset.url.to_owned(),
        };
        let seconds = |given: Option<f64>, usual: f64, key: &str| {
            Duration::try_from_secs_f64(given.unwrap_or(usual).clamp(f64::MIN, 86_400.0))
                .map_err(|_| Error::Setup(format!("providers.{name}.{key} must be 0 or more")))
        };
        // A laptop can read a long prompt for many minutes without a word.
        let slow = api == Api::Local || api == Api::Ollama || http::is_loopback(&url);
        Ok(Self {
            api: if own.api.is_none() && api == Api::Responses && url != OPENAI_URL {
                Api::Chat
            } else {
                api
            },
            key_variable: own.key_variable.unwrap_or_else(|| preset.key_variable.to_owned()),
            window: own.window.filter(|window| *window > 0),
            stall: seconds(own.stall_seconds, if slow { 1200.0 } else { 300.0 }, "stall-seconds")?,
            retry: seconds(own.retry_seconds, 20.0, "retry-seconds")?,
            name,
            preset,
            url,
        })
    }

    /// Whether it is at an address other than the table's.
    pub fn is_moved(&self) -> bool {
        self.url != self.preset.url
    }

    /// Whether a request without a key is sure to fail.
    pub fn needs_key(&self) -> bool {
        !self.is_moved() && self.url.starts_with("https:")
    }

    /// Whether its models run on the user's own hardware, or not at all.
    pub fn is_free(&self) -> bool {
        matches!(self.api, Api::Local | Api::Replay | Api::Ollama) || self.preset.url.starts_with("http:")
    }
}

/// An environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A base URL from the forms that people write it in.
fn address(given: &str, api: Api, source: &str) -> Result<String, Error> {
    let given = given.trim().trim_end_matches('/');
    let full = match given {
        _ if given.contains("://") => given.to_owned(),
        _ if given.starts_with(':') => format!("http://127.0.0.1{given}"),
        _ if api == Api::Ollama && !given.contains(':') => format!("http://{given}:11434"),
        // Anything else without a scheme could send a key in the clear.
        _ if api == Api::Ollama || http::is_loopback(&format!("http://{given}")) => format!("http://{given}"),
        _ => String::new(),
    };
    let url =
        Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::Setup(format!("{source} is not a web address; it must start with http:// or https://"))
        })?;
    let url = url.as_str().trim_end_matches('/');
    let surplus = if matches!(api, Api::Anthropic | Api::Ollama) { "/v1" } else { "/chat/completions" };
    Ok(url.trim_suffix(surplus).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_taken_as_people_write_them() {
        for (given, api, url) in [
            ("0.0.0.0", Api::Ollama, Some("http://0.0.0.0:11434")),
            (":9", Api::Ollama, Some("http://127.0.0.1:9")),
            ("box.test:9/v1/", Api::Ollama, Some("http://box.test:9")),
            (" HTTPS://Box.test/v1/ ", Api::Anthropic, Some("https://box.test")),
            ("localhost:9/v1/chat/completions", Api::Chat, Some("http://localhost:9/v1")),
            ("box.test/v1", Api::Chat, None),
            ("ftp://box.test", Api::Chat, None),
        ] {
            assert_eq!(address(given, api, "it").ok().as_deref(), url, "{given}");
        }
    }
}
