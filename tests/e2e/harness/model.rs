//! A scripted model server on loopback, which keeps every request that it gets.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub raw: String,
    /// `Null` unless the body is JSON.
    pub body: Value,
}

impl Request {
    /// Each message of a Chat Completions request as (role, text), the system prompt first.
    pub fn messages(&self) -> Vec<(String, String)> {
        let text = |content: &Value| match content.as_array() {
            Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            None => content.as_str().unwrap().to_owned(),
        };
        let messages = self.body["messages"].as_array().unwrap();
        messages
            .iter()
            .map(|message| (message["role"].as_str().unwrap().into(), text(&message["content"])))
            .collect()
    }

    pub fn system(&self) -> String {
        self.messages().into_iter().find(|(role, _)| role == "system").unwrap_or_default().1
    }

    pub fn last_message(&self) -> String {
        self.messages().pop().unwrap().1
    }
}

type Handler = dyn FnOnce(&Request, &mut Stream) + Send;

/// What the server does with one request. Text converts into a whole reply.
pub struct Reply(Box<Handler>);

impl Reply {
    /// Runs on the connection's thread, so it may wait, or change files in the middle of a turn.
    pub fn with(handler: impl FnOnce(&Request, &mut Stream) + Send + 'static) -> Self {
        Self(Box::new(handler))
    }

    /// Streams `text` and ends with this finish reason.
    pub fn ending(text: &str, finish: &str) -> Self {
        let (text, finish) = (text.to_owned(), finish.to_owned());
        Self::with(move |_, stream| stream.text(&text).finish(&finish))
    }

    /// Streams `text`, then holds the connection until aish closes it.
    pub fn hanging(text: &str) -> Self {
        let text = text.to_owned();
        Self::with(move |_, stream| _ = stream.text(&text).socket.read(&mut [0]))
    }

    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}}).to_string();
        Self::with(move |_, stream| {
            _ = stream.head(status, &["Content-Type: application/json"]).raw(body.as_bytes())
        })
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::ending(&text, "stop")
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::ending(text, "stop")
    }
}

/// A response being written. Its body ends when the connection closes.
pub struct Stream {
    pub socket: TcpStream,
    started: bool,
}

impl Stream {
    pub fn head(&mut self, status: u16, headers: &[&str]) -> &mut Self {
        self.started = true;
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        self.raw(format!("HTTP/1.1 {status} Scripted\r\nConnection: close\r\n{headers}\r\n").as_bytes())
    }

    /// Body bytes, after an event stream's head if none was sent.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        if !self.started {
            self.head(200, &["Content-Type: text/event-stream"]);
        }
        // aish may hang up early, on purpose.
        _ = self.socket.write_all(bytes);
        self
    }

    pub fn data(&mut self, data: &Value) -> &mut Self {
        self.raw(format!("data: {data}\n\n").as_bytes())
    }

    pub fn delta(&mut self, delta: Value) -> &mut Self {
        self.data(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
    }

    /// In small pieces, as a model sends it.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let characters: Vec<char> = text.chars().collect();
        for piece in characters.chunks(7.max(characters.len() / 2000)) {
            self.delta(json!({"content": String::from_iter(piece)}));
        }
        self.raw(b"")
    }

    /// Every reply counts 100 tokens in, 40 of them cached, and 10 out.
    pub fn finish(&mut self, reason: &str) {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
        self.data(&json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}));
        self.data(&json!({"choices": [], "usage": usage})).raw(b"data: [DONE]\n\n");
    }
}

type Responder = dyn Fn(&Request) -> Reply + Send + Sync;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    otherwise: Option<Arc<Responder>>,
    requests: Vec<Request>,
}

pub struct Model {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::downgrade(&state);
        std::thread::spawn(move || {
            while let (Ok((socket, _)), Some(state)) = (listener.accept(), shared.upgrade()) {
                std::thread::spawn(move || serve(socket, &state));
            }
        });
        Self { url, state }
    }

    /// The next replies, in place of any that are left.
    pub fn script(&self, replies: impl IntoIterator<Item = impl Into<Reply>>) {
        self.state.lock().unwrap().script = replies.into_iter().map(Into::into).collect();
    }

    /// Answers whatever the script does not.
    pub fn otherwise(&self, responder: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().otherwise = Some(Arc::new(responder));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("the model got no request")
    }
}

impl Drop for Model {
    /// Wakes the listener once the state is gone, so that it closes its port.
    fn drop(&mut self) {
        self.state = Arc::default();
        _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn serve(socket: TcpStream, state: &Mutex<State>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let request = read_request(&mut BufReader::new(&socket))?;
    let (scripted, otherwise) = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        (state.script.pop_front(), state.otherwise.clone())
    };
    let reply = scripted.or_else(|| Some(otherwise?(&request)));
    let reply = reply.unwrap_or_else(|| Reply::error(400, "the script has no more replies"));
    reply.0(&request, &mut Stream { socket, started: false });
    Some(())
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, target) = first.split_once(' ')?;
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut bytes = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut bytes).ok()?;
    Some(Request {
        method: method.to_owned(),
        path: target.split(' ').next()?.to_owned(),
        headers,
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        raw: String::from_utf8_lossy(&bytes).into_owned(),
    })
}
