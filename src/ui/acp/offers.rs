//! What aish offers an editor, and what the editor sends, in aish's own terms.

use std::path::Path;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};

use super::markdown;
use crate::agent::{Error, Result, Session};
use crate::assistants::Transport;
use crate::commands::{self, Line, saved};
use crate::prompt;
use crate::support::home;
use crate::support::user::{Level, User};

pub fn capabilities(version: ProtocolVersion) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    acp::InitializeResponse::new(version)
        .agent_capabilities(capabilities)
        .agent_info(acp::Implementation::new("aish", env!("CARGO_PKG_VERSION")))
}

/// Whether a command would leave the conversation that the editor believes it is showing.
pub fn is_the_editors(command: &str) -> bool {
    ["/thread-new", "/thread-switch", "/thread-fork", "/thread-delete"].contains(&command)
}

pub fn commands(session: &Session) -> acp::AvailableCommandsUpdate {
    let describe = |name: &str, help: &str, usage: &str| {
        let input = acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(usage));
        let name = name.trim_start_matches('/').to_lowercase();
        acp::AvailableCommand::new(name, help).input((!usage.is_empty()).then_some(input))
    };
    // A key typed into an editor stays in the editor's history.
    let offered =
        commands::all().filter(|command| !is_the_editors(command.name) && command.name != "/set-key");
    let mut all: Vec<_> =
        offered.map(|command| describe(command.name, command.help, command.usage)).collect();
    all.push(describe("model", "show or change the model", "[PROVIDER:NAME]"));
    let prompts = saved::all(&session.launch.home);
    all.extend(prompts.iter().map(|(name, prompt)| describe(name, &prompt.description(), "[WORDS]")));
    acp::AvailableCommandsUpdate::new(all)
}

pub fn servers(servers: Vec<McpServer>, user: &dyn User) -> Vec<(String, Transport)> {
    let convert = |server| match server {
        McpServer::Stdio(server) => {
            let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            let command = server.command.to_string_lossy().into_owned();
            Some((server.name, Transport::Stdio { command, args: server.args, env }))
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some((server.name, Transport::Http { url: server.url, headers }))
        }
        _ => {
            user.notice(
                Level::Warning,
                "One of the editor's MCP servers is left out: aish speaks stdio and HTTP.",
            );
            None
        }
    };
    servers.into_iter().filter_map(convert).collect()
}

/// A prompt as the line that a user would have typed, with what the editor attached after it.
pub fn line(prompt: Vec<ContentBlock>, session: &Session) -> Result<Line> {
    let (mut text, mut attached) = (String::new(), Vec::new());
    for block in prompt {
        let name = match block {
            ContentBlock::Text(part) => {
                text += &part.text;
                continue;
            }
            ContentBlock::ResourceLink(link) => name(&link.uri, session),
            ContentBlock::Resource(acp::EmbeddedResource {
                resource: EmbeddedResourceResource::TextResourceContents(resource),
                ..
            }) => {
                let name = name(&resource.uri, session);
                attached.push(prompt!(
                    "acp/attached",
                    name = name,
                    text = markdown::fenced("", &resource.text)
                ));
                name
            }
            _ => {
                return Err(Error::Usage(
                    "only text can be attached here; name a file with @PATH".to_owned(),
                ));
            }
        };
        if !text.is_empty() && !text.ends_with(char::is_whitespace) {
            text.push(' ');
        }
        text += &shell_words::quote(&name);
    }
    let with_attached = |text| [vec![text], attached].concat().join("\n\n");
    Ok(match commands::parse(&text, false, &session.launch) {
        Line::Message(text) => Line::Message(with_attached(text)),
        Line::Saved(saved, words) => Line::Saved(saved, with_attached(words)),
        line => line,
    })
}

/// A file in the project goes by its relative path, which holds in the worktree too.
fn name(uri: &str, session: &Session) -> String {
    let Ok(url) = reqwest::Url::parse(uri) else { return uri.to_owned() };
    let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") else {
        return uri.to_owned();
    };
    let path = home::resolve(&path);
    let path = path.strip_prefix(&session.projects.start).unwrap_or(&path);
    let path = if path == Path::new("") { ".".into() } else { path.to_string_lossy() };
    url.fragment().map_or_else(|| path.to_string(), |lines| format!("{path}#{lines}"))
}
