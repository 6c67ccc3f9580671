//! Tools from an MCP server, which starts at its first use.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService, ServiceError,
};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig, StreamableHttpError,
};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use super::plugin::{Answer, Arguments, Fault, MAX_ANSWER_BYTES, Plugin, Tool};
use super::process::Environment;
use super::server::Transport;
use crate::shell::Tethered;
use crate::support::text;
use crate::{model, prompt};

/// How long a server has to leave by itself.
const GRACE: Duration = Duration::from_millis(500);
const LOG_BYTES: usize = 2000;

type Client = RunningService<RoleClient, ClientConfig>;

pub(super) struct Server {
    transport: Transport,
    connection: Option<Connection>,
}

struct Connection {
    client: Client,
    local: Option<Local>,
    folder: PathBuf,
}

struct Local {
    process: Tethered,
    log: JoinHandle<String>,
}

impl Local {
    /// Ends the server, and says how it ended and what it last wrote to stderr.
    async fn last_words(mut self) -> String {
        let status = tokio::time::timeout(GRACE, self.process.wait()).await.ok().flatten();
        self.process.stop().await;
        let log = tokio::time::timeout(GRACE, self.log).await.ok().and_then(Result::ok).unwrap_or_default();
        format!("{}{}", status.map_or_default(|status| format!("[exit {status}] ")), log.trim())
    }
}

impl Server {
    pub fn new(transport: Transport) -> Self {
        Self { transport, connection: None }
    }

    async fn client(&mut self, folder: &Path, env: &Environment) -> Result<&Client, Fault> {
        let usable =
            self.connection.take().filter(|old| old.folder == folder && !old.client.is_transport_closed());
        let connection = match usable {
            Some(connection) => connection,
            None => connect(&self.transport, folder, env).await?,
        };
        Ok(&self.connection.insert(connection).client)
    }

    /// Anything but an error that the server itself sent ends the connection.
    async fn fault(&mut self, error: ServiceError) -> Fault {
        if let ServiceError::McpError(error) = error {
            return Fault::Failed(error.message.into_owned());
        }
        match (error, self.connection.take().and_then(|connection| connection.local)) {
            (ServiceError::ResponseTooLarge { .. }, _) => Fault::Flood,
            (ServiceError::TransportClosed | ServiceError::TransportSend(_), Some(local)) => {
                Fault::Crashed(local.last_words().await)
            }
            (ServiceError::TransportSend(error), None) => Fault::Failed(network_cause(&error)),
            (error, _) => Fault::Failed(error.to_string()),
        }
    }
}

/// The handshake comes first, because some older servers die on any other first message.
/// One that refuses it speaks only the newest protocol, which has none.
async fn connect(transport: &Transport, folder: &Path, env: &Environment) -> Result<Connection, Fault> {
    let (mut client, mut local) = open(transport, folder, env, ClientLifecycleMode::Initialize).await?;
    if matches!(client, Err(ClientInitializeError::JsonRpcError(_))) {
        let newest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        if let (Ok(second), process) = open(transport, folder, env, newest).await? {
            (client, local) = (Ok(second), process);
        }
    }
    Err(Fault::NoStart(match (client, local) {
        (Ok(client), local) => return Ok(Connection { client, local, folder: folder.to_owned() }),
        (Err(ClientInitializeError::JsonRpcError(refusal)), _) => refusal.message.into_owned(),
        (Err(_), Some(local)) => format!("it did not answer as an MCP server. {}", local.last_words().await),
        (Err(ClientInitializeError::TransportError { error, .. }), None) => network_cause(&error),
        (Err(error), None) => error.to_string(),
    }))
}

async fn open(
    transport: &Transport,
    folder: &Path,
    env: &Environment,
    lifecycle: ClientLifecycleMode,
) -> Result<(Result<Client, ClientInitializeError>, Option<Local>), Fault> {
    let aish = Implementation::new("aish", env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), aish)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    Ok(match transport {
        Transport::Stdio { command, args, env: own } => {
            let (process, pipes) = env.spawn(Path::new(&env.expand(command)?), args, own, folder).await?;
            let stdio = AsyncRwTransport::new_client(pipes.stdout, pipes.stdin)
                .with_max_line_length(MAX_ANSWER_BYTES);
            let local = Local { process, log: tokio::spawn(tail(pipes.stderr)) };
            (config.serve_with_lifecycle(stdio, lifecycle).await, Some(local))
        }
        Transport::Http { url, headers } => {
            (config.serve_with_lifecycle(http(url, headers, env)?, lifecycle).await, None)
        }
    })
}

fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
    env: &Environment,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Fault> {
    let mut sent = HashMap::new();
    for (name, value) in headers {
        let bad = || Fault::NoStart(format!("the header {name} holds characters that HTTP does not allow"));
        let mut value = http::HeaderValue::try_from(env.expand(value)?.trim()).map_err(|_| bad())?;
        value.set_sensitive(true);
        sent.insert(http::HeaderName::try_from(name).map_err(|_| bad())?, value);
    }
    let url = env.expand(url)?;
    let client = model::http::client(&url).map_err(|cause| Fault::NoStart(cause.to_string()))?;
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(sent)
        .max_sse_event_size(MAX_ANSWER_BYTES)
        .max_json_response_size(MAX_ANSWER_BYTES);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// The outer errors name Rust types and the address, which may hold a token.
fn network_cause(error: &DynamicTransportError) -> String {
    let outer: &dyn std::error::Error =
        match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            Some(StreamableHttpError::Client(error)) => error,
            Some(StreamableHttpError::AuthRequired(_)) => {
                return "it wants a token; give one in `headers`".to_owned();
            }
            _ => &*error.error,
        };
    let cause =
        std::iter::successors(Some(outer), |error| error.source()).last().unwrap_or(outer).to_string();
    cause.split(" for url").next().unwrap_or_default().to_owned()
}

/// Drains a server's stderr, so that it never blocks, and keeps the end.
async fn tail(mut stderr: pipe::Receiver) -> String {
    let (mut kept, mut chunk) = (Vec::new(), vec![0; 16384]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(LOG_BYTES));
    }
    String::from_utf8_lossy_owned(kept)
}

fn answer(result: CallToolResult) -> Answer {
    let blocks = result.content.iter().filter_map(|block| serde_json::to_value(block).ok());
    let mut parts: Vec<_> = blocks.map(|block| block_text(&block)).collect();
    if parts.is_empty() {
        parts.extend(result.structured_content.map(|value| value.to_string()));
    }
    Answer { ok: result.is_error != Some(true), text: parts.join("\n") }
}

/// Text as it is, media by kind and size, and links as JSON.
fn block_text(block: &Value) -> String {
    let content = block.get("resource").unwrap_or(block);
    match (content["text"].as_str(), content["data"].as_str().or(content["blob"].as_str())) {
        (Some(text), _) => text.to_owned(),
        (None, Some(base64)) => prompt!(
            "assistants/tools/binary",
            kind = content["mimeType"].as_str().unwrap_or("binary"),
            size = text::size(base64.len() as u64 / 4 * 3),
        ),
        (None, None) => block.to_string(),
    }
}

#[async_trait::async_trait]
impl Plugin for Server {
    fn version(&self) -> String {
        serde_json::to_string(&self.transport).unwrap_or_default()
    }

    async fn list(&mut self, folder: &Path, env: &Environment) -> Result<Vec<Tool>, Fault> {
        let tool = |tool: rmcp::model::Tool| Tool {
            name: tool.name.into_owned(),
            description: tool.description.map(Into::into).or(tool.title).unwrap_or_default(),
            schema: Value::Object((*tool.input_schema).clone()),
        };
        match self.client(folder, env).await?.list_all_tools().await {
            Ok(tools) => Ok(tools.into_iter().map(tool).collect()),
            Err(error) => Err(self.fault(error).await),
        }
    }

    async fn call(
        &mut self,
        tool: &str,
        arguments: Arguments,
        folder: &Path,
        env: &Environment,
    ) -> Result<Answer, Fault> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match self.client(folder, env).await?.call_tool(request).await {
            Ok(result) => Ok(answer(result)),
            Err(error) => Err(self.fault(error).await),
        }
    }

    fn is_running(&self) -> bool {
        self.connection.is_some()
    }

    async fn stop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        _ = connection.client.close_with_timeout(GRACE).await;
        if let Some(local) = connection.local {
            local.last_words().await;
        }
    }
}
