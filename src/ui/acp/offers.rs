//! What aish offers an editor, and the servers that the editor offers aish.

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::schema::McpServer;

use crate::agent::Session;
use crate::assistants::Transport;
use crate::commands::{self, saved};
use crate::support::user::{Level, User};

pub fn capabilities(version: ProtocolVersion) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true).image(true))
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
