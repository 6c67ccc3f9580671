//! `aish acp`: the Agent Client Protocol on stdin and stdout, for editors.
//!
//! Each of the editor's sessions is one conversation, under the conversation's own id. `server`
//! answers requests, `editor` is the front end that a session reports to and asks through.

mod calls;
mod editor;
mod markdown;
mod modes;
mod offers;
mod prompt;
mod server;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Responder, V1, on_receive_notification, on_receive_request,
};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::AsyncRead;
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::io::{ReaderStream, StreamReader};

use self::server::Server;
use super::signals::{GRACE, Signals};
use super::terminal::{Mode, Terminal};
use crate::settings::Assignment;

const MAX_LINE_BYTES: usize = 64 << 20;

enum Incoming {
    Request(Box<ClientRequest>, Responder<serde_json::Value, V1>),
    Cancel(CancelNotification),
}

/// Serves until the editor closes stdin. `trust_all` is `--trust`.
pub async fn run(flags: Vec<Assignment>, trust_all: bool) -> io::Result<u8> {
    let mut signals = Signals::listen(Terminal::new(Mode::OneTurn))?;
    // Handlers only pass messages on: while one runs, no answer to a question of ours can arrive.
    let (requests, incoming) = mpsc::unbounded_channel();
    let cancels = requests.clone();
    let (connected, connection) = oneshot::channel();
    let (finish, finished) = oneshot::channel::<()>();
    let line_bytes = Arc::<AtomicUsize>::default();
    let stdio = ByteStreams::new(tokio::io::stdout().compat_write(), input(line_bytes.clone()).compat());
    let served = Agent
        .v1()
        .name("aish")
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                _ = requests.send(Incoming::Request(Box::new(request), responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                _ = cancels.send(Incoming::Cancel(cancel));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(stdio, async |connection| {
            _ = connected.send(connection);
            _ = finished.await;
            Ok(())
        });
    // Outside the connection's own future, which is dropped if a write fails: sessions must still close.
    let work = async {
        let _finish = finish;
        let Ok(connection): Result<ConnectionTo<Client>, _> = connection.await else { return };
        let stop = async {
            tokio::select! {
                () = connection.incoming_closed() => {}
                _ = connection.terminated() => {}
                () = signals.until_any() => {}
            }
        };
        serve(&Server::new(connection.clone(), flags, trust_all), incoming, stop).await;
    };
    if let (Err(error), ()) = tokio::join!(served, work) {
        // Nearly always an editor that has quit, and there is nobody left to tell.
        tracing::debug!("the connection to the editor ended: {error}");
    }
    if line_bytes.load(Relaxed) > MAX_LINE_BYTES {
        return Err(io::Error::other(format!(
            "a message from the editor passed {} MiB",
            MAX_LINE_BYTES >> 20
        )));
    }
    Ok(signals.exit_status(0))
}

/// Standard input, up to a line that is too long: the protocol's crate would collect it without end.
fn input(line_bytes: Arc<AtomicUsize>) -> impl AsyncRead {
    let chunks = ReaderStream::with_capacity(tokio::io::stdin(), 64 << 10).map(move |chunk| {
        let chunk = chunk?;
        let length = match memchr::memrchr(b'\n', &chunk) {
            Some(at) => chunk.len() - at - 1,
            None => line_bytes.load(Relaxed) + chunk.len(),
        };
        line_bytes.store(length, Relaxed);
        if length > MAX_LINE_BYTES { Err(io::Error::from(io::ErrorKind::InvalidData)) } else { Ok(chunk) }
    });
    StreamReader::new(chunks)
}

/// Works on every request at once, so that a cancel, or another session, need not wait for a turn.
async fn serve(
    server: &Server,
    mut incoming: mpsc::UnboundedReceiver<Incoming>,
    stop: impl Future<Output = ()>,
) {
    let mut running = FuturesUnordered::new();
    tokio::pin!(stop);
    loop {
        tokio::select! {
            // In this order, a prompt has begun before the cancel that follows it is seen.
            biased;
            Some(()) = running.next() => {}
            Some(message) = incoming.recv() => running.push(async move {
                match message {
                    Incoming::Request(request, responder) => server.answer(*request, responder).await,
                    Incoming::Cancel(cancel) => server.cancel(&cancel.session_id),
                }
            }),
            () = &mut stop => break,
        }
    }
    _ = tokio::time::timeout(GRACE, async { tokio::join!(server.close_all(), running.count()) }).await;
}
