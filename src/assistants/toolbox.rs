//! An assistant's tools: what the prompt says of them, who may call them, and the calls.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::definition::Assistant;
use super::executable::Executable;
use super::mcp::Server;
use super::plugin::{Answer, Arguments, Fault, Plugin, Tool};
use super::process::Environment;
use super::server::Transport;
use super::{listing, schema};
use crate::prompt;
use crate::support::home::{Home, fingerprint};
use crate::support::user::{Level, Progress, User};
use crate::support::{files, text};

/// Long enough for `npx` or `uvx` to fetch a server.
const LISTING_TIME: Duration = Duration::from_secs(60);

/// A list is renewed whenever its server runs, and after this long if it never does.
const CACHE_TIME: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Toolbox {
    sources: Vec<Source>,
    env: Environment,
    offered: Option<Vec<String>>,
    allowed: Vec<String>,
}

struct Source {
    name: String,
    plugin: Box<dyn Plugin>,
    /// The assistant's `tools` and `allow` say nothing about an editor's servers.
    from_editor: bool,
    /// Where its list is kept between runs.
    cache: PathBuf,
    /// `None` until it is listed.
    tools: Option<Vec<Tool>>,
}

/// A call whose arguments fit the tool's schema.
pub struct Call {
    /// Whether the user has said that this tool needs no question.
    pub allowed: bool,
    source: usize,
    tool: String,
    arguments: Arguments,
}

/// A tool as the model sees it.
struct Offer<'a> {
    name: String,
    source: usize,
    tool: &'a Tool,
}

impl Toolbox {
    /// Starts nothing. `hidden` names the environment variables that hold model keys.
    pub fn new(
        assistant: &Assistant,
        editor: &[(String, Transport)],
        home: &Home,
        project: &Path,
        hidden: Vec<String>,
    ) -> Self {
        let saved = assistant.file.as_deref().and_then(modified);
        let source = |name: &str, plugin: Box<dyn Plugin>, from_editor| {
            let key = format!("{:?}", (plugin.version(), &assistant.file, saved));
            let cache = home.cache.join("tools").join(format!("{}.json", fingerprint(key.as_bytes())));
            let tools = cached(&cache);
            Source { name: name.to_owned(), plugin, from_editor, cache, tools }
        };
        let server = |transport: &Transport| Box::new(Server::new(transport.clone()));
        let programs = assistant.executables.iter().cloned().map(Executable);
        let sources = programs
            .map(|program| source(&program.name(), Box::new(program), false))
            .chain(assistant.servers.iter().map(|(name, own)| source(name, server(&own.transport), false)))
            .chain(editor.iter().map(|(name, transport)| source(name, server(transport), true)));
        let folder = assistant.file.as_deref().and_then(Path::parent).map(Path::to_owned);
        Self {
            sources: sources.collect(),
            env: Environment { hidden, added: assistant.env.clone(), folder, project: project.to_owned() },
            offered: assistant.offered.clone(),
            allowed: assistant.allowed.clone(),
        }
    }

    /// Whether every plugin's tools are known, so that [`Self::list`] has nothing to do.
    pub fn is_listed(&self) -> bool {
        self.sources.iter().all(|source| source.tools.is_some())
    }

    /// Asks the plugins that have not been listed before, all at once. One that fails is left out, with a notice.
    pub async fn list(&mut self, folder: &Path, user: &dyn User, cancel: &CancellationToken) {
        user.progress(Some(Progress { label: "Listing tools".to_owned(), fraction: None }));
        let env = &self.env;
        let unlisted = self.sources.iter_mut().filter(|source| source.tools.is_none());
        let faults = join_all(unlisted.map(|source| async move {
            match bounded(source.list(folder, env), LISTING_TIME, cancel).await {
                None | Some(Ok(())) => None,
                Some(Err(fault)) => {
                    source.tools = Some(Vec::new());
                    source.plugin.stop().await;
                    Some(fault.explain(&source.name))
                }
            }
        }))
        .await;
        user.progress(None);
        for fault in faults.into_iter().flatten() {
            let fault = &fault[..fault.floor_char_boundary(2500)];
            user.notice(Level::Warning, &format!("{}\nGoing on without its tools.", fault.trim_end()));
        }
    }

    /// The system prompt's part about tools; empty when there are none.
    pub fn section(&self) -> String {
        let offers = self.offers();
        if offers.is_empty() {
            return String::new();
        }
        let lines = listing::lines(offers.iter().map(|offer| (&*offer.name, offer.tool)));
        prompt!("assistants/tools/section", tools = lines)
    }

    /// Everything that can be settled without running anything: a wrong name, wrong arguments, or `?`.
    pub fn check(&self, name: &str, body: &str) -> Result<Call, Answer> {
        let offers = self.offers();
        let is_named =
            |offer: &&Offer| offer.name == name || self.sources[offer.source].qualify(offer.tool) == name;
        let Some(&Offer { source, tool, .. }) = offers.iter().find(is_named) else {
            let names = || offers.iter().map(|offer| &*offer.name);
            let names = text::closest(name, names()).into_iter().chain(names());
            return Err(Answer::failed(match offers.len() {
                0 => prompt!("assistants/tools/none", name = name),
                _ => prompt!("assistants/tools/unknown", name = name, names = text::list(unique(names), 20)),
            }));
        };
        if body.trim() == "?" {
            let text =
                prompt!("assistants/tools/schema", description = tool.description, schema = tool.schema);
            return Err(Answer { ok: true, text });
        }
        let arguments = schema::arguments(body, &tool.schema).map_err(|problem| {
            Answer::failed(prompt!("assistants/tools/invalid", problem = problem, schema = tool.schema))
        })?;
        let own = &self.sources[source];
        let allowed = !own.from_editor && own.matches(tool, &self.allowed);
        Ok(Call { allowed, source, tool: tool.name.clone(), arguments })
    }

    /// Runs outside the sandbox, in `folder`. `None` when it is cancelled.
    pub async fn call(
        &mut self,
        call: Call,
        folder: &Path,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Option<Answer> {
        let (source, env) = (&mut self.sources[call.source], &self.env);
        let was_running = source.plugin.is_running();
        let outcome =
            bounded(source.plugin.call(&call.tool, call.arguments, folder, env), timeout, cancel).await;
        match &outcome {
            None | Some(Err(Fault::Timeout(_))) => source.plugin.stop().await,
            // It may have been updated since its list was cached.
            _ if !was_running && source.plugin.is_running() => {
                _ = bounded(source.list(folder, env), timeout.min(LISTING_TIME), cancel).await;
            }
            _ => {}
        }
        Some(outcome?.unwrap_or_else(|fault| Answer::failed(fault.explain(&source.name))))
    }

    /// Lets servers end in good order. Dropping the toolbox kills them.
    pub async fn shutdown(&mut self) {
        join_all(self.sources.iter_mut().map(|source| source.plugin.stop())).await;
    }

    /// A tool goes by its own name, or by `server.name` when an earlier one has that.
    fn offers(&self) -> Vec<Offer<'_>> {
        let (mut offers, mut taken) = (Vec::new(), std::collections::HashSet::new());
        for (index, source) in self.sources.iter().enumerate() {
            let offered = self.offered.as_ref().filter(|_| !source.from_editor);
            for tool in source.tools.iter().flatten() {
                if offered.is_none_or(|patterns| source.matches(tool, patterns)) {
                    let name =
                        if taken.insert(&tool.name) { tool.name.clone() } else { source.qualify(tool) };
                    offers.push(Offer { name, source: index, tool });
                }
            }
        }
        offers
    }
}

impl Source {
    async fn list(&mut self, folder: &Path, env: &Environment) -> Result<(), Fault> {
        let tools = self.plugin.list(folder, env).await?;
        let saved = files::private_dir(self.cache.parent().unwrap_or(folder)).and_then(|()| {
            files::write_private(&self.cache, &serde_json::to_vec(&tools).unwrap_or_default())
        });
        if let Err(error) = saved {
            tracing::debug!("{error}");
        }
        self.tools = Some(tools);
        Ok(())
    }

    fn qualify(&self, tool: &Tool) -> String {
        format!("{}.{}", self.name, tool.name)
    }

    /// A pattern is a tool's name or `server.name`, and may end in `*`.
    fn matches(&self, tool: &Tool, patterns: &[String]) -> bool {
        let qualified = self.qualify(tool);
        patterns.iter().any(|pattern| {
            // A server chooses its tools' names, so a name with a dot must not pass for another server's.
            let name = if pattern.contains('.') { &qualified } else { &tool.name };
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        })
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn cached(file: &Path) -> Option<Vec<Tool>> {
    modified(file).filter(|time| time.elapsed().unwrap_or_default() < CACHE_TIME)?;
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

fn unique<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(move |name| seen.insert(*name))
}

async fn bounded<T>(
    work: impl Future<Output = Result<T, Fault>>,
    limit: Duration,
    cancel: &CancellationToken,
) -> Option<Result<T, Fault>> {
    let finished = cancel.run_until_cancelled(tokio::time::timeout(limit, work)).await?;
    Some(finished.unwrap_or(Err(Fault::Timeout(limit))))
}
