//! Real servers with a very small model: it proves the protocol, not the prompts.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aish::model::{Fault, Finish, Flow, Message, Models, Request};
use aish::support::home::Home;
use aish::support::user::Nobody;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::runtime::{Builder, Runtime};

use super::{choosing, configure, done, local, streamed};
use crate::harness::{Call, World, eventually, has, test_tools};

/// The model's file, and this test's turn at the processor. `None` only if the download was refused.
fn weights() -> Option<(PathBuf, MutexGuard<'static, ()>)> {
    static TURN: Mutex<()> = Mutex::new(());
    let file = test_tools().join("smol/smol-q8_0.gguf");
    if !file.exists() && test_tools().join("smol/refused").exists() {
        // Past the test runner's capture, so that it is seen.
        std::io::stderr().write_all(b"SKIPPED: the model's download was refused\n").unwrap();
        return None;
    }
    assert!(file.exists(), "run .ci/setup.d/models.sh first");
    Some((file, TURN.lock().unwrap_or_else(PoisonError::into_inner)))
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn status(address: &str, path: &str) -> Option<u16> {
    let (mut socket, mut head) = (TcpStream::connect(address).ok()?, [0; 12]);
    write!(socket, "GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").ok()?;
    socket.read_exact(&mut head).ok()?;
    str::from_utf8(&head[9..]).ok()?.parse().ok()
}

/// Ended, with its children, when dropped.
struct Server(Child);

impl Server {
    fn start(call: Call, world: &World, address: &str, health: &str) -> Self {
        let log = File::create(world.root.join("server.log")).unwrap();
        let server = Self(call.command().stdout(Stdio::null()).stderr(log).spawn().unwrap());
        eventually("the server is ready", || status(address, health) == Some(200));
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.wait();
    }
}

fn llama_server(world: &World, weights: &Path, options: &str) -> (Server, String) {
    let address = free_address();
    let options = format!("{options} -np 1 -t 1 --host {}", address.replace(':', " --port "));
    let args: Vec<&str> = options.split(' ').chain(["-m", weights.to_str().unwrap()]).collect();
    let call = world.program(test_tools().join("llama/bin/llama-server"), &args);
    (Server::start(call, world, &address, "/health"), format!("http://{address}/v1"))
}

/// The library, with a provider called `real`.
fn library(world: &World, api: &str, url: &str) -> (Models, Runtime) {
    let config = format!("[providers.real]\napi = '{api}'\nurl = '{url}'\nwindow = 2048");
    let models = Models::new(&Home::under(&world.data), toml::from_str(&config).unwrap());
    (models, Builder::new_current_thread().enable_all().build().unwrap())
}

/// A finished reply, one cut by the limit, a second turn and an overflow, with prompts short enough to be quick.
fn converse(world: &World, api: &str, url: &str) {
    let (models, runtime) = library(world, api, url);
    let model = models.resolve("real:smol").unwrap();
    let ask = |messages: &[Message], most| {
        let (temperature, max_output_tokens) = (Some(0.0), Some(most));
        let request =
            Request { system: "Answer briefly.", messages, temperature, max_output_tokens, effort: None };
        runtime.block_on(model.complete(&request, None, &Nobody, &mut |_| Flow::Continue(())))
    };
    let question = Message::user("What is the capital of France?");
    let whole = ask(std::slice::from_ref(&question), 200).unwrap();
    has(&whole.text, "Paris");
    assert_eq!(whole.finish, Finish::Stop, "{api}");

    let cut =
        ask(&[question, Message::assistant(whole.text), Message::user("Tell a long story about it.")], 16)
            .unwrap();
    assert_eq!((cut.finish, cut.usage.output), (Finish::Length, 16), "{api}");
    assert!(
        cut.usage.input > whole.usage.input && (api == "ollama" || cut.usage.cached > 0),
        "{api}: {cut:?}"
    );

    let long = [Message::user("word ".repeat(3000)), Message::assistant("Yes."), Message::user("Hello")];
    let error = ask(&long, 16).unwrap_err();
    assert!(matches!(error.fault(), Some(Fault::Overflow { .. })), "{api}: {error}");
}

/// One turn through the binary. What so small a model says is chance, so its blocks are only shown.
fn answers(call: impl Fn(&[&str]) -> Call) {
    let output =
        call(&["--json", "-x", "--max-steps", "1", "--max-completion-tokens", "8", "Say hello."]).run();
    assert!(matches!(output.status, 0 | 3), "{output:?}");
    assert!(!streamed(&output, "text").is_empty() || output.stdout.contains("\"draft\""), "{output:?}");
    assert!(done(&output)["usage"]["input"].as_u64().unwrap() > 100);
}

#[test]
#[ignore = "needs llama-server and a model"]
fn llama_server_speaks_three_formats_and_is_found() {
    let Some((weights, _turn)) = weights() else { return };
    let world = choosing::newcomer();
    let (_server, url) = llama_server(&world, &weights, "-c 2048");

    for api in ["chat", "responses", "anthropic"] {
        converse(&world, api, &url);
    }
    answers(|args| world.aish(args).env("LLAMA_SERVER_BASE_URL", &url));
    for api in ["chat", "responses", "anthropic"] {
        configure(&world, &format!("[providers.real]\napi = '{api}'\nurl = '{url}'"));
        answers(|args| world.aish(args).env("AISH_MODEL", "real:smol"));
    }
}

#[test]
#[ignore = "needs llama-server and a model"]
fn llama_server_gives_one_embedding_for_each_text_in_order() {
    let Some((weights, _turn)) = weights() else { return };
    let world = World::plain();
    let (_server, url) = llama_server(&world, &weights, "-c 512 --embeddings --pooling mean");
    let (models, runtime) = library(&world, "chat", &url);
    let texts = ["a cat", "tax law", "a cat"].map(str::to_owned);
    let vectors = runtime.block_on(models.endpoint("real:smol").unwrap().embed(&texts)).unwrap();
    let likeness = |other: usize| vectors[0].iter().zip(&vectors[other]).map(|(a, b)| a * b).sum::<f32>();
    assert!(likeness(2) > 0.999 && likeness(1) < 0.99, "{} {}", likeness(2), likeness(1));
}

#[test]
#[ignore = "needs Ollama and a model"]
fn ollama_is_found_and_never_drops_messages() {
    let Some((weights, _turn)) = weights() else { return };
    let (mut world, address) = (choosing::newcomer(), free_address());
    world
        .env
        .extend([("OLLAMA_HOST".into(), address.clone().into()), ("OLLAMA_NO_CLOUD".into(), "1".into())]);
    let ollama = |args: &[&str]| world.program(test_tools().join("ollama/bin/ollama"), args);
    let _server = Server::start(ollama(&["serve"]), &world, &address, "/api/version");
    world.write("../Modelfile", format!("FROM {}\nPARAMETER num_thread 1\n", weights.display()));
    ollama(&["create", "smol", "-f", "../Modelfile"]).run().success();

    converse(&world, "ollama", &address);
    answers(|args| world.aish(args));
    world.aish(&["-m", "ollama:absent", "hello"]).run().exits(1).says("ollama pull absent");
}

/// Puts llama-server on the PATH, behind a script that notes its arguments.
fn noting_server(world: &World, bin: &Path) -> impl Fn() -> String {
    let (notes, program) = (world.root.join("arguments"), test_tools().join("llama/bin/llama-server"));
    let script =
        format!("#!/bin/sh\necho \"$@\" > '{}'\nexec '{}' \"$@\" -t 1\n", notes.display(), program.display());
    local::install(bin.join("llama-server"), &script);
    move || {
        let arguments = std::fs::read_to_string(&notes).unwrap_or_default();
        format!(
            "127.0.0.1:{}",
            arguments.split(' ').skip_while(|word| *word != "--port").nth(1).unwrap_or("0")
        )
    }
}

#[test]
#[ignore = "needs llama-server and a model"]
fn local_downloads_starts_answers_and_stops() {
    let Some((weights, _turn)) = weights() else { return };
    let (world, bin) = local::bare_machine();
    let address = noting_server(&world, &bin);
    let content = std::fs::read(weights).unwrap();
    world.model.script([local::listing(&["smol-Q8_0.gguf"], &content), local::bytes(200, content)]);

    answers(|args| world.aish(args).env("AISH_MODEL", "local:maker/smol"));
    eventually("the server has stopped", || TcpStream::connect(address()).is_err());
}

#[test]
#[ignore = "needs llama-server and a model"]
fn a_local_server_wants_its_key_and_ends_when_aish_is_killed() {
    let Some((weights, _turn)) = weights() else { return };
    let (world, bin) = local::bare_machine();
    let address = noting_server(&world, &bin);
    let mut terminal =
        world.aish(&["-i", "-x", "-m", &format!("local:{}", weights.display()), "hello"]).terminal();
    eventually("the server refuses a stranger", || status(&address(), "/props") == Some(401));

    terminal.child.kill().unwrap();
    eventually("the server has stopped", || TcpStream::connect(address()).is_err());
}
