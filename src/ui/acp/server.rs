//! The protocol's requests, carried out on sessions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::schema::{ClientRequest, SessionId, SessionUpdate, StopReason};
use agent_client_protocol::{Client, Error as Failure, Responder, V1};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::editor::Editor;
use super::{modes, offers, prompt};
use crate::agent::{Ending, Error, Launch, Result, Session, Which};
use crate::commands::{self, Line};
use crate::conversation::{Store, Summary};
use crate::settings::Assignment;
use crate::support::home;
use crate::support::user::{Level, User};

/// How many conversations one answer to `session/list` holds.
const PAGE: usize = 50;

type Answer<T = Value> = std::result::Result<T, Failure>;

pub struct Server {
    connection: ConnectionTo<Client>,
    flags: Vec<Assignment>,
    trust_all: bool,
    sessions: RefCell<HashMap<SessionId, Rc<Open>>>,
}

struct Open {
    /// Held for the length of a prompt, so the next one waits its turn.
    session: tokio::sync::Mutex<Session>,
    editor: Arc<Editor>,
    /// Stops every prompt that has arrived so far.
    cancel: RefCell<CancellationToken>,
}

impl Server {
    pub fn new(connection: ConnectionTo<Client>, flags: Vec<Assignment>, trust_all: bool) -> Self {
        Self { connection, flags, trust_all, sessions: RefCell::default() }
    }

    pub async fn answer(&self, request: ClientRequest, responder: Responder<Value, V1>) {
        let answer = match request {
            ClientRequest::InitializeRequest(_) => Ok(json!(offers::capabilities(ProtocolVersion::V1))),
            ClientRequest::NewSessionRequest(new) => {
                return self.start(self.open(new.cwd, new.mcp_servers, None).await, responder);
            }
            ClientRequest::LoadSessionRequest(load) => {
                let opened = self.open(load.cwd, load.mcp_servers, Some(&load.session_id)).await;
                if let Ok((session, editor)) = &opened {
                    // The protocol wants the history before the answer.
                    editor.replay(|| session.recall(usize::MAX));
                }
                return self.start(opened, responder);
            }
            ClientRequest::ResumeSessionRequest(resume) => {
                let opened = self.open(resume.cwd, resume.mcp_servers, Some(&resume.session_id)).await;
                return self.start(opened, responder);
            }
            ClientRequest::ListSessionsRequest(list) => self.list(list),
            ClientRequest::CloseSessionRequest(close) => {
                self.close(&close.session_id).await;
                Ok(json!({}))
            }
            ClientRequest::SetSessionModeRequest(request) => self.set_mode(request).await,
            ClientRequest::PromptRequest(prompt) => self.prompt(prompt).await,
            _ => Err(Failure::method_not_found()),
        };
        // If the editor has gone, stdin is about to say so.
        _ = responder.respond_with_result(answer);
    }

    pub fn cancel(&self, id: &SessionId) {
        if let Ok(open) = self.find(id) {
            open.cancel.take().cancel();
        }
    }

    pub async fn close_all(&self) {
        let ids: Vec<SessionId> = self.sessions.borrow().keys().cloned().collect();
        futures_util::future::join_all(ids.iter().map(|id| self.close(id))).await;
    }

    async fn close(&self, id: &SessionId) {
        self.cancel(id);
        let Some(open) = self.sessions.borrow_mut().remove(id) else { return };
        open.session.lock().await.close().await;
    }

    fn find(&self, id: &SessionId) -> Answer<Rc<Open>> {
        let open = self.sessions.borrow().get(id).cloned();
        open.ok_or_else(|| invalid(format!("session {id} is not open; load it first")))
    }

    fn launch(&self, folder: &Path, editor: Arc<Editor>) -> Answer<Launch> {
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(invalid(format!("{} is not the absolute path of a folder", folder.display())));
        }
        Launch::at(home::resolve(folder), self.flags.clone(), self.trust_all, editor).map_err(failure)
    }

    async fn open(
        &self,
        folder: PathBuf,
        servers: Vec<acp::McpServer>,
        id: Option<&SessionId>,
    ) -> Answer<(Session, Arc<Editor>)> {
        let editor = Editor::new(self.connection.clone());
        let servers = offers::servers(servers, &*editor);
        let launch = Launch { servers, ..self.launch(&folder, editor.clone())? };
        let which = match id {
            None => Which::New,
            Some(id) => {
                self.close(id).await;
                let location = Store::new(&launch.home).by_id(&id.0);
                Which::Resume(location.ok_or_else(|| invalid(format!("there is no conversation {id}")))?)
            }
        };
        let session = Session::open(launch, which).await.map_err(failure)?;
        session.desk.start();
        editor.serve(SessionId::new(session.thread.id().to_owned()), session.projects.top());
        session.mention_unmerged().await.map_err(failure)?;
        if session.awaits_answer() {
            session.inform("The last turn did not finish; /run-recover goes on with it.");
        }
        session.mention_other_work();
        Ok((session, editor))
    }

    /// Answers first, since an editor ignores news of a session that it has not heard of.
    fn start(&self, opened: Answer<(Session, Arc<Editor>)>, responder: Responder<Value, V1>) {
        let (session, editor) = match opened {
            Ok(opened) => opened,
            Err(failure) => return drop(responder.respond_with_error(failure)),
        };
        let id = SessionId::new(session.thread.id().to_owned());
        _ = responder.respond(json!(acp::NewSessionResponse::new(id.clone()).modes(modes::state(&session))));
        editor.update(SessionUpdate::AvailableCommandsUpdate(offers::commands(&session)));
        let open = Open { session: session.into(), editor, cancel: RefCell::default() };
        self.sessions.borrow_mut().insert(id, Rc::new(open));
    }

    fn list(&self, request: acp::ListSessionsRequest) -> Answer {
        let folder = request.cwd.as_deref().unwrap_or(Path::new("/"));
        let launch = self.launch(folder, Editor::new(self.connection.clone()))?;
        let project = request.cwd.is_some().then(|| launch.root()).transpose().map_err(failure)?;
        let skipped: usize = request.cursor.map_or(Ok(0), |cursor| cursor.parse().map_err(invalid))?;
        let end = skipped.saturating_add(PAGE);
        let found =
            Store::new(&launch.home).list(project.as_deref(), end).map_err(|error| failure(error.into()))?;
        let next = (found.len() == end).then(|| end.to_string());
        let describe = |Summary { location, meta, updated, .. }| {
            acp::SessionInfo::new(location.id, request.cwd.clone().unwrap_or(meta.started_in))
                .title(meta.title)
                .updated_at(humantime::format_rfc3339_seconds(updated).to_string())
        };
        let sessions = found.into_iter().skip(skipped).map(describe).collect();
        Ok(json!(acp::ListSessionsResponse::new(sessions).next_cursor(next)))
    }

    async fn set_mode(&self, request: acp::SetSessionModeRequest) -> Answer {
        let open = self.find(&request.session_id)?;
        let options = modes::options(&request.mode_id.0);
        let options = options.ok_or_else(|| invalid(format!("there is no mode {}", request.mode_id)))?;
        open.session.lock().await.set_options(options).await.map_err(failure)?;
        Ok(json!({}))
    }

    async fn prompt(&self, request: acp::PromptRequest) -> Answer {
        let open = self.find(&request.session_id)?;
        let cancel = open.cancel.borrow().child_token();
        let mut session = open.session.lock().await;
        session.cancel = cancel.clone();
        let mode = modes::current(&session);
        let ending = run(&mut session, &open.editor, request.prompt).await;
        if modes::current(&session) != mode {
            open.editor.update(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(
                modes::current(&session),
            )));
        }
        let reason = match ending {
            _ if cancel.is_cancelled() => Ok(StopReason::Cancelled),
            Ok(Ending::Interrupted) | Err(Error::Interrupted) => Ok(StopReason::Cancelled),
            Ok(_) => Ok(StopReason::EndTurn),
            Err(error) if error.exit_status() == Ending::Failed.exit_status() => Err(failure(error)),
            // A mistyped command or a refusal is an answer, and no fault for the editor to report.
            Err(error) => {
                open.editor.notice(Level::Error, &error.to_string());
                Ok(StopReason::EndTurn)
            }
        };
        open.editor.end_prompt(session.projects.top());
        Ok(json!(acp::PromptResponse::new(reason?)))
    }
}

async fn run(session: &mut Session, editor: &Editor, blocks: Vec<acp::ContentBlock>) -> Result<Ending> {
    if editor.begin_prompt() {
        // The project's settings asked for trust while the session was opening, when nobody could be asked.
        let (root, cancel) = (session.root().to_owned(), session.cancel.clone());
        let asked = session.settings.add_project(&root, &session.launch.trust, editor);
        cancel.run_until_cancelled(asked).await.ok_or(Error::Interrupted)??;
    }
    let (line, _images) = prompt::read(blocks, session)?;
    match line {
        Line::Command(command, _) if offers::is_the_editors(command.name) => Err(Error::Usage(format!(
            "{} is for the terminal; here the editor keeps the threads",
            command.name
        ))),
        line => commands::run(session, line).await,
    }
}

fn invalid(message: impl ToString) -> Failure {
    Failure::new(Failure::invalid_params().code, message.to_string())
}

fn failure(error: Error) -> Failure {
    Failure::new(Failure::internal_error().code, error.to_string())
}
