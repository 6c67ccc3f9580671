//! What the server knows, its routes, and how a failure becomes an answer.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use http::{StatusCode, header};

use super::guard::{self, Guard};
use super::messages::Messages;
use super::render::Document;
use super::render::html::{Html, html};
use super::{changes, conversations, export, generate, prompts};
use crate::agent::{self, Launch};
use crate::batch::{self, Batch, Services, Source};
use crate::conversation::{self, Location, Store};
use crate::workspace;

/// A save carries the text twice: as it was, and as it is.
const MAX_REQUEST_BYTES: usize = 32 << 20;

pub type Shared = State<Arc<Site>>;
pub type Answer<T = Html> = Result<T, Refusal>;

pub struct Site {
    pub launch: Launch,
    pub store: Store,
    /// What `services` has had to say.
    pub messages: Arc<Messages>,
    services: Services,
    /// The project that holds the folder.
    project: PathBuf,
}

impl Site {
    pub async fn new(launch: Launch) -> Answer<Self> {
        let messages = Arc::new(Messages::default());
        let Launch { home, flags, trust, folder, .. } = &launch;
        let services = Services::load(home, flags, trust.clone(), messages.clone(), folder).await?;
        let project = launch.root()?;
        Ok(Self { store: Store::new(home), launch, messages, services, project })
    }

    pub fn router(self, guard: Guard) -> Router {
        Router::new()
            .route("/", get(page))
            .route("/list/prompts", get(prompts::list))
            .route("/list/conversations", get(conversations::list))
            .route("/view/prompt", get(prompts::view))
            .route("/view/conversation", get(conversations::view))
            .route("/view/checkpoints", get(conversations::checkpoints))
            .route("/view/changes", get(changes::view))
            .route("/export/folder", get(export::of_folder))
            .route("/export/conversation", get(export::of_conversation))
            .route("/save", post(prompts::save))
            .route("/plan", post(generate::plan))
            .route("/generate", post(generate::run))
            .route("/merge", post(changes::merge))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
            .with_state(Arc::new(self))
    }

    /// The whole folder, or one prompt to generate again.
    pub async fn batch(&self, only: Option<&Path>) -> Answer<Batch> {
        let root = self.launch.folder.clone();
        let only = only.map(inside).transpose()?.map(|path| root.join(path)).into_iter().collect();
        let read = Batch::read(Source { root, only, ..Source::default() }, None, self.services.clone()).await;
        read.map_err(|error| self.refusal(error))
    }

    /// Names files as the tree does.
    pub fn refusal(&self, error: batch::Error) -> Refusal {
        let refusal = Refusal::from(error).after(&self.messages);
        let root = format!("{}/", self.launch.folder.display());
        Refusal { text: refusal.text.replace(&root, ""), ..refusal }
    }

    /// The project's conversations, the latest first.
    pub fn conversations(&self) -> Answer<Vec<String>> {
        Ok(self.store.ids(Some(&self.project))?)
    }

    pub fn conversation(&self, id: &str) -> Answer<Location> {
        let is_here = self.conversations()?.iter().any(|own| own == id);
        let found = is_here.then(|| self.store.by_id(id)).flatten();
        found.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "This project has no such conversation."))
    }
}

/// Refuses a path that names anything but what is below the folder. The tree itself refuses links that lead out.
pub fn inside(path: &Path) -> Answer<&Path> {
    match path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_))) {
        true => Ok(path),
        false => Err(Refusal::new(StatusCode::NOT_FOUND, "That is not a file in this folder.")),
    }
}

async fn page(State(site): Shared) -> Answer<Response> {
    let folder = &site.launch.folder;
    let name = folder.file_name().unwrap_or(folder.as_os_str()).display();
    // In a code project, every source file would pass for a prompt.
    let for_prompts = folder.join(conversation::SYSTEM).exists() || site.conversations()?.is_empty();
    let body = html!(
        "<div class='app'><aside><div class='brand'><b>❯ aish</b><span class='name aside' title='{}'>{}</span>\
         <button class='quiet push' data-action='keys' data-key='?' aria-label='Keys'>?</button></div>\
         <div class='tabs'><a href='#prompts' data-key='1'>Prompts</a><a href='#conversations' data-key='2'>Conversations</a></div>\
         <nav id='list' data-start='{}'></nav></aside><main></main></div>{}",
        folder.display(),
        name,
        if for_prompts { "prompts" } else { "conversations" },
        Html::trusted(include_str!("assets/page.html").to_owned()),
    );
    let Document { html, policy } =
        Document::new(&format!("{name} · aish"), &body, Some(include_str!("assets/page.js")));
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], html).into_response())
}

impl IntoResponse for Html {
    fn into_response(self) -> Response {
        axum::response::Html(self.into_string()).into_response()
    }
}

/// A failure, for the page or for the command line.
pub struct Refusal {
    status: StatusCode,
    pub exit_status: u8,
    pub text: String,
}

impl Refusal {
    pub fn new(status: StatusCode, text: &str) -> Self {
        Self { status, exit_status: 1, text: text.to_owned() }
    }

    fn of(exit_status: u8, error: &dyn std::error::Error) -> Self {
        let status = match exit_status {
            2 => StatusCode::BAD_REQUEST,
            3 => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, exit_status, text: error.to_string() }
    }

    /// Puts what was said on the way, which often holds the reason, before the failure.
    pub fn after(self, messages: &Messages) -> Self {
        Self { text: format!("{}\n{}", messages.take(), self.text).trim().to_owned(), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, self.text).into_response()
    }
}

impl From<agent::Error> for Refusal {
    fn from(error: agent::Error) -> Self {
        Self::of(error.exit_status(), &error)
    }
}

impl From<batch::Error> for Refusal {
    fn from(error: batch::Error) -> Self {
        Self::of(if matches!(error, batch::Error::Changed { .. }) { 3 } else { error.exit_status() }, &error)
    }
}

impl From<conversation::Error> for Refusal {
    fn from(error: conversation::Error) -> Self {
        agent::Error::from(error).into()
    }
}

impl From<workspace::Error> for Refusal {
    fn from(error: workspace::Error) -> Self {
        agent::Error::from(error).into()
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::of(1, &error)
    }
}
