//! An editor, made of the protocol's official client library.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, JsonRpcRequest, Responder, V1, on_receive_notification,
    on_receive_request,
};
use serde_json::{Value, json};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::harness::World;

/// Only a hung test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Default)]
struct Seen {
    updates: Vec<Value>,
    questions: Vec<Value>,
    answers: VecDeque<PermissionOptionKind>,
    /// Questions that had no answer waiting stay open.
    open: Vec<Responder<RequestPermissionResponse, V1>>,
}

pub struct Editor {
    connection: ConnectionTo<Agent>,
    seen: Arc<Mutex<Seen>>,
}

/// Runs `aish acp` for the length of `test`, then closes its stdin and expects it to end well.
pub fn with_editor<T>(world: &World, test: impl AsyncFnOnce(&Editor) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let session = async {
        // Editors start it in any folder, and name the project in each session.
        let command = world.aish(&["acp"]).folder(&world.home).input("").command();
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        let pipes = ByteStreams::new(
            child.stdin.take().unwrap().compat_write(),
            child.stdout.take().unwrap().compat(),
        );
        let seen = Arc::<Mutex<Seen>>::default();
        let (updated, asked) = (seen.clone(), seen.clone());
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    updated.lock().unwrap().updates.push(json!(notification.update));
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    answer(&asked, &request, responder)
                },
                on_receive_request!(),
            )
            .connect_with(pipes, async |connection: ConnectionTo<Agent>| {
                let editor = Editor { connection, seen };
                assert!(
                    editor
                        .request(InitializeRequest::new(ProtocolVersion::V1))
                        .await?
                        .agent_capabilities
                        .load_session
                );
                Ok(test(&editor).await)
            });
        let outcome = client.await.unwrap();
        let ended = child.wait_with_output().await.unwrap();
        assert!(ended.status.success(), "{ended:?}");
        outcome
    };
    runtime.block_on(async { tokio::time::timeout(PATIENCE, session).await.expect("it hung") })
}

fn answer(
    seen: &Mutex<Seen>,
    request: &RequestPermissionRequest,
    responder: Responder<RequestPermissionResponse, V1>,
) -> Result<(), Error> {
    let mut seen = seen.lock().unwrap();
    seen.questions.push(json!(request.tool_call));
    let Some(kind) = seen.answers.pop_front() else {
        seen.open.push(responder);
        return Ok(());
    };
    let option = request.options.iter().find(|option| option.kind == kind).unwrap();
    let selected = SelectedPermissionOutcome::new(option.option_id.clone());
    responder.respond(RequestPermissionResponse::new(RequestPermissionOutcome::Selected(selected)))
}

impl Editor {
    pub async fn request<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Error> {
        self.connection.send_request(request).block_task().await
    }

    pub async fn open(&self, world: &World) -> SessionId {
        self.request(NewSessionRequest::new(&world.project)).await.unwrap().session_id
    }

    /// Forgets earlier updates first.
    pub async fn prompt(&self, session: &SessionId, text: &str) -> StopReason {
        self.seen
            .lock()
            .unwrap()
            .updates
            .retain(|update| update["sessionUpdate"] == "available_commands_update");
        self.request(PromptRequest::new(session.clone(), vec![text.into()])).await.unwrap().stop_reason
    }

    pub fn will_answer(&self, kinds: impl IntoIterator<Item = PermissionOptionKind>) {
        self.seen.lock().unwrap().answers.extend(kinds);
    }

    pub async fn cancel_when(&self, session: &SessionId, ready: impl Fn() -> bool) {
        while !ready() {
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
        self.connection.send_notification(CancelNotification::new(session.clone())).unwrap();
        for responder in self.seen.lock().unwrap().open.drain(..) {
            responder.respond(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)).unwrap();
        }
    }

    pub fn updates(&self, kind: &str) -> Vec<Value> {
        self.seen
            .lock()
            .unwrap()
            .updates
            .iter()
            .filter(|update| update["sessionUpdate"] == kind)
            .cloned()
            .collect()
    }

    pub fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }

    pub fn said(&self) -> String {
        self.text("agent_message_chunk")
    }

    pub fn questions(&self) -> Vec<Value> {
        self.seen.lock().unwrap().questions.clone()
    }
}
