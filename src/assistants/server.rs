//! One entry of `mcpServers`, in the shape that MCP clients share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct McpServer {
    pub transport: Transport,
    pub disabled: bool,
}

/// How to reach an MCP server.
#[derive(Clone, Debug, Serialize)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type", alias = "transport")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, String>,
    disabled: bool,
}

impl TryFrom<Written> for McpServer {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { kind, command, args, env, url, headers, disabled } = written;
        if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
            return Err("the `sse` transport is not supported: give the server's streamable HTTP address");
        }
        let transport = match (command, url) {
            (Some(command), None) => Transport::Stdio { command, args, env },
            (None, Some(url)) => Transport::Http { url, headers },
            _ => return Err("a server needs either a `command` or a `url`"),
        };
        Ok(Self { transport, disabled })
    }
}

impl McpServer {
    /// Everything that it runs or sends, with variables as they were written.
    pub fn describe(&self, name: &str) -> String {
        match &self.transport {
            Transport::Stdio { command, args, env } => {
                let quoted = |word: &String| match word.contains(char::is_whitespace) || word.is_empty() {
                    true => shell_words::quote(word).into_owned(),
                    false => word.clone(),
                };
                let variables = env.iter().map(|(key, value)| format!("{key}={}", quoted(value)));
                let words: Vec<_> = variables.chain([command].into_iter().chain(args).map(quoted)).collect();
                format!("starts the server {name}: {}", words.join(" "))
            }
            Transport::Http { url, headers } => {
                let sent: String =
                    headers.iter().map(|(key, value)| format!(", sending {key}: {value}")).collect();
                format!("connects to the server {name}: {url}{sent}")
            }
        }
    }
}
